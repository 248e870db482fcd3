"""Run a profile's experiments, and write a record of each. Finished records are skipped."""

import argparse
import time
import warnings
from pathlib import Path

from oodlib import _checks, _files
from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, "demo")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="N seeds, from --seed up")
    parser.add_argument(
        "--only", action="append", metavar="EXPERIMENT", help="an experiment or a study; repeatable"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("results"), metavar="DIR", help="(results)"
    )
    parser.add_argument("--force", action="store_true", help="write finished records again")
    options.add_computing(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib.data import loading
    from oodlib.experiments import profiles, records, running
    from oodlib.experiments.lab import open_lab

    studies = profiles.load(arguments.profile).studies
    known = list(dict.fromkeys([*running.EXPERIMENTS, *studies]))
    for name in set(arguments.only or ()) - set(known):
        raise _checks.unknown("experiment", name, known)
    only = set(arguments.only or known)
    _files.check_writable(arguments.out)

    absent: list[str] = []
    jobs = []  # every lab is opened before the first is used, so that mistakes show at once
    for seed in range(arguments.seed, arguments.seed + _checks.whole("--seeds", arguments.seeds)):
        for study, tasks in studies.items():
            wanted = [
                name
                for name, experiment in running.EXPERIMENTS.items()
                if study in experiment.studies and only & {name, study}
            ]
            for task in tasks if wanted else ():
                if study != "moons" and not loading.available(loading.or_stand_in(task)):
                    absent.append(task)
                    continue
                parameters = {"task": task, "seed": seed, "device": arguments.device}
                lab = open_lab(study, arguments.profile, parameters)
                listed = [name for name in lab.settings.only if running.find(name)] or wanted
                jobs.append((lab, [name for name in wanted if name in listed]))

    for task in dict.fromkeys(absent):
        if not jobs:
            loading.splits(task)  # raises, and says where to put it
        warnings.warn(f"{task} is missing, so its experiments are left out.", stacklevel=1)

    done = []
    while jobs:
        lab, wanted = jobs.pop(0)  # and so the previous lab's data is freed
        for name in wanted:
            path, status = records.path_of(name, lab, arguments.out), "kept"
            if arguments.force or not records.is_done(name, lab, arguments.out):
                note(f"Running {name} on {lab.task_name}, seed {lab.settings.seed}")
                started, status = time.monotonic(), "written"
                table = running.compute(name, lab) if arguments.force else running.run(name, lab)
                records.write(name, lab, table, time.monotonic() - started, arguments.out)
            about = {"experiment": name, "task": lab.task_name, "seed": lab.settings.seed}
            done.append(about | {"status": status, "record": str(path)})
    print_table(done, as_json=arguments.json)

"""Run a profile's experiments, and write a record of each. Finished records are skipped."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from oodlib import _checks, _files
from oodlib.cli import memory, options
from oodlib.cli.output import note, print_table

if TYPE_CHECKING:
    from oodlib.experiments.jobs import Job, Labs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, "demo")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="N seeds, from --seed up")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAME",
        help="an experiment, a study, or a paper's result such as song-table3; repeatable",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("results"), metavar="DIR", help="(results)"
    )
    parser.add_argument("--force", action="store_true", help="write finished records again")
    parser.add_argument("--dry-run", action="store_true", help="only show what is left to do")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    options.add_computing(parser)
    options.add_json(parser)


def _duration(minutes: float) -> str:
    if minutes < 100:
        return f"{max(1, round(minutes))} min"
    return f"{minutes / 60:.1f} hours" if minutes < 72 * 60 else f"{minutes / 1440:.0f} days"


def _survey(planned: list["Job"], labs: "Labs", arguments: argparse.Namespace) -> dict["Job", dict]:
    """For each job: whether it is done and, if not, its downloads and its likely minutes."""
    from oodlib.experiments import estimates, jobs, records

    forecast, found, out, checked = estimates.Forecast(), {}, arguments.out, set()
    for job, lab in jobs.by_task(planned, labs):
        path = records.path_of(job.experiment, lab, out)
        if path.exists() and not arguments.force and lab.task_name not in checked:
            checked.add(lab.task_name)  # loading real data can take minutes
            note(f"Checking the records of {lab.task_name} against its settings and data")
        done = not arguments.force and jobs.is_done(job, lab, out)
        minutes = forecast.seconds(job.experiment, lab, done=done) / 60
        found[job] = {
            "experiment": job.experiment,
            "task": lab.task_name,
            "seed": job.seed,
            "status": "kept" if done else "to do",
            "minutes": round(minutes, 1),
            "downloads": jobs.to_download(job, lab),
            "record": str(path),
        }
    return {job: found[job] for job in planned}


def _announce(survey: list[dict]) -> list[str]:
    """Say what is left, and return the sets to download."""
    from oodlib.data.sources import DOWNLOADS

    left = [row for row in survey if row["status"] == "to do"]
    names = ", ".join(dict.fromkeys(row["experiment"] for row in left))
    note(f"{len(left)} of {len(survey)} records are left to do{': ' * bool(left)}{names}.")
    sets = list(dict.fromkeys(name for row in left for name in row["downloads"]))
    if left:
        sizes = ", ".join(f"{name} ({DOWNLOADS[name].size})" for name in sets)
        note(f"Downloads: {sizes or 'none'}.")
        time = _duration(sum(row["minutes"] for row in left))
        note(f"Time: roughly {time} on this machine alone, less whatever is in the store.")
    return sets


def run(arguments: argparse.Namespace) -> None:
    from oodlib.data import downloads
    from oodlib.experiments import cluster, jobs, paper_results

    first, out, force = _checks.whole("--seed", arguments.seed, 0), arguments.out, arguments.force
    seeds = range(first, first + _checks.whole("--seeds", arguments.seeds))
    labs = jobs.Labs(None if arguments.scheduler else arguments.device)  # a login node has no GPU
    _files.check_writable(out)
    survey = _survey(jobs.plan(arguments.profile, seeds, arguments.only, labs), labs, arguments)
    to_fetch = _announce(list(survey.values()))
    columns = ["experiment", "task", "seed", "status", "minutes" if arguments.dry_run else "record"]

    left = [job for job, row in survey.items() if row["status"] == "to do"]
    if left and not arguments.dry_run:
        with ExitStack() as stack:
            if arguments.scheduler:
                client = stack.enter_context(cluster.connect(arguments.scheduler))
            # Download first: a failure should come early, and a worker may be offline.
            for name in to_fetch:
                downloads.fetch(name)
            for job in [job for job in left if survey[job]["downloads"] and not force]:
                if jobs.is_done(job, labs.of(job), out):
                    survey[job]["status"] = "kept"
                    left.remove(job)
            if arguments.scheduler:
                finished = cluster.run_there(client, left, labs, out, force, arguments.device, note)
            else:
                finished = jobs.run_here(left, labs, out, force, note)
            for job in finished:
                survey[job]["status"] = "written"
                memory.release_freed_blocks()

    named = [name for name in dict.fromkeys(arguments.only) if name in paper_results.RESULTS]
    if named and not arguments.dry_run:
        from oodlib.cli.results import print_results

        written = {job: Path(row["record"]) for job, row in survey.items()}
        return print_results(named, written, as_json=arguments.json)
    columns += ["downloads"] * (arguments.dry_run and arguments.json)
    print_table([{c: row[c] for c in columns} for row in survey.values()], as_json=arguments.json)

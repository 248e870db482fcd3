"""What ``oodlib reproduce`` has to do: a job for each experiment, task and seed."""

import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from oodlib import _checks
from oodlib.data import catalogue, downloads, loading
from oodlib.experiments import paper_results, profiles, records, running
from oodlib.experiments.lab import Lab, open_lab
from oodlib.experiments.registry import EXPERIMENTS, find


@dataclass(frozen=True)
class Job:
    """One record's worth of work, in plain values that can be sent to another machine."""

    experiment: str
    profile: str
    study: str
    task: str
    seed: int


class Labs:
    """Opens the lab of each job. It keeps the last one, with its data, and frees the one before."""

    def __init__(self, device: str | None) -> None:
        self.device = device
        self.last: tuple[tuple, Lab] | None = None

    def open(self, profile: str, study: str, task: str, seed: int) -> Lab:
        if self.last is None or self.last[0] != (profile, study, task, seed):
            given = {"task": task, "seed": seed, "device": self.device}
            self.last = (profile, study, task, seed), open_lab(study, profile, given)
        return self.last[1]

    def of(self, job: Job) -> Lab:
        return self.open(job.profile, job.study, job.task, job.seed)


def plan(profile: str, seeds: Sequence[int], only: Collection[str], labs: Labs) -> list[Job]:
    """The jobs, seed by seed. Every lab is opened here, so that a mistake shows at once.

    `only` names experiments, studies or results of the papers; if it is empty, all are wanted.
    """
    studies = profiles.load(profile).studies
    known = list(dict.fromkeys([*EXPERIMENTS, *studies, *paper_results.RESULTS]))
    for name in set(only) - set(known):
        raise _checks.unknown("experiment", name, known)
    results = [paper_results.RESULTS[name] for name in only if name in paper_results.RESULTS]

    def wanted(name: str, study: str, task: str) -> bool:
        for_result = any(result.needs(name, task, list(studies[study])) for result in results)
        return study in find(name).studies and (
            not only or for_result or bool({name, study} & {*only})
        )

    jobs, absent = [], []
    for seed in seeds:
        for study, task in [(name, task) for name, tasks in studies.items() for task in tasks]:
            names = [name for name in EXPERIMENTS if wanted(name, study, task)]
            if names and study != "moons" and not loading.available(loading.or_stand_in(task)):
                absent.append(task)
            elif names:
                listed = labs.open(profile, study, task, seed).settings.only or names
                names = [name for name in names if find(name) in map(find, listed)]
                names = [name for name in names if seed == 0 or not find(name).once]
                jobs += [Job(name, profile, study, task, seed) for name in names]
    for task in dict.fromkeys(absent):
        if not jobs:
            loading.splits(task)  # raises, and says where to put it
        warnings.warn(f"{task} is missing, so its experiments are left out.", stacklevel=1)
    if not jobs:
        raise ValueError(f"The profile {profile} has nothing to run for {', '.join(only)}.")
    return jobs


def by_task(jobs: Sequence[Job], labs: Labs) -> Iterator[tuple[Job, Lab]]:
    """Each job with its lab, task by task, so that a task's seeds load its data once."""
    for study, task in dict.fromkeys((job.study, job.task) for job in jobs):
        own = [job for job in jobs if (job.study, job.task) == (study, task)]
        first = labs.of(own[0])
        for job in own:
            yield job, first.replace(seed=job.seed)


def to_download(job: Job, lab: Lab) -> list[str]:
    """The sets that the job needs, and that are not here yet."""
    if job.study == "moons":
        return []
    s, reads = lab.settings, find(job.experiment).settings(lab)
    wanted = [*s.outliers, *s.test_sets, *s.validation_sets, *reads.get("judge_sets", ())]
    names = lab.present(filter(None, [*wanted, reads.get("resize_set")]))
    files = dict.fromkeys(catalogue.entry(n).files_of or n for n in (lab.task_name, *names))
    return [name for name in files if downloads.on_first_use(name) and not downloads.locate(name)]


def is_done(job: Job, lab: Lab, out: Path) -> bool:
    """Whether its record is there. Data that would have to be downloaded cannot be compared."""
    return not to_download(job, lab) and records.is_done(job.experiment, lab, out)


def run_here(
    jobs: Sequence[Job], labs: Labs, out: Path, force: bool, say: Callable[[str], None]
) -> Iterator[Job]:
    """Run the jobs one after another, yielding each once its record is written."""
    for job in jobs:
        name, lab, started = job.experiment, labs.of(job), time.monotonic()
        say(f"Running {name} on {lab.task_name}, seed {job.seed}")
        with running.sharing(name):
            parts = [running.compute_part(name, lab, p, force=force) for p in find(name).parts(lab)]
        records.write(name, lab, running.joined(lab, parts), time.monotonic() - started, out)
        yield job

"""What ``oodlib reproduce`` has to do: a job for each experiment, task and seed."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from oodlib.arguments import validate
from oodlib.data import loading
from oodlib.data.named import catalogue, downloads
from oodlib.experiments.running import profiles
from oodlib.experiments.running.bindings import EXPERIMENTS, find
from oodlib.experiments.running.bindings.experiment import Part
from oodlib.experiments.running.lab import Lab, parsed
from oodlib.results.paper_results import RESULTS


@dataclass(frozen=True)
class Job:
    """One record's worth of work, in plain values that can be sent to another machine.

    With the setting `record_parts` a job is one part of an experiment, and `part` is its label.
    """

    experiment: str
    profile: str
    study: str
    task: str
    seed: int
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.experiment} ({self.part})" if self.part else self.experiment

    def own_parts(self, parts: list[Part]) -> list[Part]:
        """Those of its experiment's parts that this job makes."""
        return [part for part in parts if self.part in ("", part.label)]


class Labs:
    """Opens the lab of each job. Jobs on one task share its data, until another task's turn."""

    def __init__(self, device: str | None) -> None:
        self.device = device
        self._opened_for: tuple[str, str, str] | None = None
        self._lab: Lab

    def of(self, job: Job) -> Lab:
        if self._opened_for != (job.profile, job.study, job.task):
            given = parsed({"task": job.task, "device": self.device})
            self._lab = Lab(job.study, profiles.load(job.profile), given)
            self._opened_for = (job.profile, job.study, job.task)
        return self._lab.replace(seed=job.seed)


def plan(profile: str, seeds: Sequence[int], only: Collection[str], labs: Labs) -> list[Job]:
    """The jobs, seed by seed. Every task's lab is opened here, so that a mistake shows at once.

    `only` names experiments, studies or results of the papers; if it is empty, all are wanted.
    """
    studies = profiles.load(profile).studies
    validate.all_known("experiment", only, dict.fromkeys([*EXPERIMENTS, *studies, *RESULTS]))

    jobs, absent_tasks = [], []
    for study, tasks in studies.items():
        for task in tasks:
            names = [name for name in EXPERIMENTS if _is_wanted(name, study, task, [*tasks], only)]
            if not names:
                continue
            if study != "moons" and not loading.available(loading.or_stand_in(task)):
                absent_tasks.append(task)
                continue
            lab = labs.of(Job(names[0], profile, study, task, seeds[-1]))
            for name, part in _experiments_and_parts(lab, names, only):
                limit = 1 if find(name).first_seed_only else lab.settings.max_seeds
                own_seeds = [seed for seed in seeds if limit is None or seed < limit]
                jobs += [Job(name, profile, study, task, seed, part) for seed in own_seeds]

    for task in dict.fromkeys(absent_tasks):
        if not jobs:
            loading.splits(task)  # raises, and says where to put it
        warnings.warn(f"{task} is missing, so its experiments are left out.", stacklevel=1)
    if not jobs:
        raise ValueError(f"The profile {profile} has nothing to run for {', '.join(only)}.")
    for name in dict.fromkeys(only):
        if not any(
            _is_wanted(job.experiment, job.study, job.task, [*studies[job.study]], [name])
            for job in jobs
        ):
            warnings.warn(f"The profile {profile} has nothing to run for {name}.", stacklevel=1)
    return sorted(jobs, key=lambda job: job.seed)


def _experiments_and_parts(
    lab: Lab, names: list[str], only: Collection[str]
) -> list[tuple[str, str]]:
    """Those of the named experiments that a task runs, each with the label of a part or with "".

    The parts that read one network come together, so that its rows are made before the store, and
    with it the network, can be lost.
    """
    listed = lab.settings.only
    validate.all_known("experiment", listed, EXPERIMENTS)
    if listed:
        names = [name for name in names if name in listed]
    else:
        names = [name for name in names if name in only or not find(name).on_request]
    if not lab.settings.record_parts:
        return [(name, "") for name in names]
    by_network = defaultdict(list)
    for name in names:
        for part in find(name).parts(lab):
            by_network[part.network].append((name, part.label))
    return [job for group in by_network.values() for job in group]


def _is_wanted(name: str, study: str, task: str, tasks: list[str], only: Collection[str]) -> bool:
    """Whether `only` asks for an experiment on `task`, one of the `tasks` of a study."""
    if study not in find(name).studies:
        return False
    if not only or name in only or study in only:
        return True
    return any(RESULTS[result].needs(name, task, tasks) for result in only if result in RESULTS)


def by_task(jobs: Iterable[Job]) -> list[Job]:
    """The jobs of each task together, so that its data is loaded once for all the seeds."""
    groups: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        groups.setdefault((job.study, job.task), []).append(job)
    return [job for group in groups.values() for job in group]


def to_download(job: Job, lab: Lab) -> list[str]:
    """The sets that the job needs, and that are not here yet."""
    if job.study == "moons":
        return []
    settings = lab.settings
    wanted = [*settings.outliers, *settings.test_sets, *settings.validation_sets]
    names = [lab.task_name, *lab.present(wanted + find(job.experiment).extra_names(lab))]
    files = dict.fromkeys(catalogue.entry(name).files_of or name for name in names)
    return [name for name in files if downloads.on_first_use(name) and not downloads.locate(name)]

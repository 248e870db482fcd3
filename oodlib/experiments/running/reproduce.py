"""``oodlib reproduce``: find which records are left to make, and make them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from oodlib.arguments import validate
from oodlib.data.named import downloads
from oodlib.data.named.sources import DOWNLOADS
from oodlib.experiments.running import cluster, estimates, jobs, profiles, recording, runs
from oodlib.experiments.running.bindings import find
from oodlib.hardware import malloc
from oodlib.results import pooling, published, records
from oodlib.results.paper_results import RESULTS, View
from oodlib.results.records import OWN_NETWORK
from oodlib.system import filesystem

Say = Callable[[str], None]


@dataclass
class Progress:
    """Where one job stands.

    Attributes:
        job: The job.
        task: The set that it really uses, which may be a stand-in.
        record: The path of its record.
        downloads: The sets that it needs, and that were not here at the start.
        status: Whether its record is still to do, was there already, or has now been written.
        minutes: A forecast of its time.
        other_code: Whether its record is kept though it names other code than today's.
    """

    job: jobs.Job
    task: str
    record: Path
    downloads: list[str]
    status: Literal["to do", "kept", "written"] = "to do"
    minutes: float = 0.0
    other_code: bool = False


def reproduce(
    profile: str,
    *,
    first_seed: int,
    seed_count: int,
    only: Collection[str],
    out: Path,
    force: bool,
    dry_run: bool,
    scheduler: str | None,
    device: str | None,
    say: Say,
) -> list[Progress]:
    """Write the records of a profile that are not in `out` yet. The flags' help has the rest."""
    first_seed = validate.whole("--seed", first_seed, 0)
    seeds = range(first_seed, first_seed + validate.whole("--seeds", seed_count))
    filesystem.check_writable(out)
    labs = jobs.Labs(None if scheduler else device)  # a cluster's login node may have no GPU
    survey = _survey(jobs.plan(profile, seeds, only, labs), labs, out, force, say)
    _announce(list(survey.values()), say)
    left = [job for job, progress in survey.items() if progress.status == "to do"]
    if dry_run or not left:
        return list(survey.values())

    with ExitStack() as stack:
        client = stack.enter_context(cluster.connect(scheduler)) if scheduler else None
        # Download first: a failure should come early, and a worker may be offline.
        for job in jobs.by_task(left):
            _download(survey[job], labs)
            if survey[job].downloads and not force:  # only now can its data be compared
                _look_for_record(survey[job], labs, out)
        left = [job for job in left if survey[job].status == "to do"]

        if client:
            finished = cluster.run_there(client, left, labs, out, force, device, say)
        else:
            finished = _run_here(left, labs, out, force, say)
        for job in finished:
            survey[job].status = "written"
            malloc.release_freed_blocks()
    return list(survey.values())


def _survey(
    planned: Sequence[jobs.Job], labs: jobs.Labs, out: Path, force: bool, say: Say
) -> dict[jobs.Job, Progress]:
    """For each job: whether it is done and, if not, its downloads and its likely minutes."""
    forecast = estimates.Forecast()
    survey = {}
    checked_tasks = set()
    for job in jobs.by_task(planned):
        lab = labs.of(job)
        path = recording.path_of(job, lab, out)
        survey[job] = progress = Progress(job, lab.task_name, path, jobs.to_download(job, lab))
        if path.exists() and not force and not progress.downloads:
            if lab.task_name not in checked_tasks:  # loading real data can take minutes
                say(f"Checking the records of {lab.task_name} against its settings and data")
                checked_tasks.add(lab.task_name)
            _look_for_record(progress, labs, out)
        parts = job.own_parts(find(job.experiment).parts(lab))
        seconds = forecast.seconds(job.experiment, lab, parts, done=progress.status == "kept")
        progress.minutes = round(seconds / 60, 1)
    return {job: survey[job] for job in planned}


def _download(progress: Progress, labs: jobs.Labs) -> None:
    """Fetch what a job needs. It can do without any set but its task."""
    lab = labs.of(progress.job)
    if lab.task_name in progress.downloads:
        downloads.fetch(lab.task_name)
    lab._downloaded(progress.downloads)


def _look_for_record(progress: Progress, labs: jobs.Labs, out: Path) -> None:
    """Mark a job as kept if a record with its settings and data is there."""
    name = progress.job.experiment
    record = recording.matching_record(progress.job, labs.of(progress.job), out)
    if record:
        progress.status = "kept"
        progress.other_code = record.provenance.get("code") != recording.code_digest(name)


def _announce(survey: list[Progress], say: Say) -> None:
    left = [progress for progress in survey if progress.status == "to do"]
    summary = f"{len(left)} of {len(survey)} records are left to do"
    names = dict.fromkeys(progress.job.experiment for progress in left)
    say(f"{summary}: {', '.join(names)}." if left else f"{summary}.")
    other_code = sum(progress.other_code for progress in survey)
    if other_code:
        say(
            f"{other_code} of the finished records were made by other code than this. They are "
            "kept; if a change of yours affects them, use --force."
        )
    if left:
        sets = dict.fromkeys(name for progress in left for name in progress.downloads)
        sizes = [f"{name} ({DOWNLOADS[name].size})" for name in sets]
        say(f"Downloads: {', '.join(sizes) or 'none'}.")
        duration = _duration(sum(progress.minutes for progress in left))
        say(f"Time: roughly {duration} on this machine alone, less whatever is in the store.")


def _duration(minutes: float) -> str:
    if minutes < 100:
        return f"{max(1, round(minutes))} min"
    hours = minutes / 60
    return f"{hours:.1f} hours" if hours < 72 else f"{hours / 24:.0f} days"


def _run_here(
    left: Sequence[jobs.Job], labs: jobs.Labs, out: Path, force: bool, say: Say
) -> Iterator[jobs.Job]:
    """Run the jobs one after another, yielding each once its record is written."""
    for job in left:
        lab = labs.of(job)
        parts = job.own_parts(runs.parts(job.experiment, lab))
        if not parts:  # its candidate could not be downloaded
            continue
        say(f"Running {job.name} on {lab.task_name}, seed {job.seed}")
        finished = [recording.finish_part(job.experiment, lab, part, force=force) for part in parts]
        recording.write(job, lab, finished, out)
        yield job


def views(only: Collection[str], survey: Sequence[Progress]) -> Iterator[View]:
    """For each of the papers' results that `only` names: our tables of it, and the paper's."""
    studies = profiles.load(survey[0].job.profile).studies
    for name in [name for name in dict.fromkeys(only) if name in RESULTS]:
        result = RESULTS[name]
        by_task = defaultdict(list)
        for progress in survey:
            job = progress.job
            is_needed = result.needs(job.experiment, job.task, list(studies[job.study]))
            if is_needed and progress.status != "to do":
                by_task[job.study, job.task].append(records.read(progress.record))
        for (study, task), seeds in by_task.items():
            for group in pooling.like_groups(seeds):
                count = len({record.seed for record in group})
                remark = f" (mean of {count} seeds)" if count > 1 else " (one seed)"
                table = pd.concat([record.table for record in group])
                source = f"this run ({study})" if study in OWN_NETWORK else "this run"
                if "resize" not in table:
                    yield View(name, source, table, remark)
                    continue
                for resize, own in table.groupby("resize", sort=False):
                    yield View(name, f"{source}, {resize}", own, remark)
            paper = published.published(result.experiment, study)
            if not paper.empty and (result.task or task) in set(paper["task"]):
                yield View(name, "paper", paper[paper["task"] == (result.task or task)])

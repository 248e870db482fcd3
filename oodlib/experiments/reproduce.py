"""``oodlib reproduce``: find which of a profile's records are left to make, and make them."""

import ast
import hashlib
import json
import os
import shutil
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Literal

import pandas as pd

from oodlib import models
from oodlib.arguments import validate
from oodlib.data import loading
from oodlib.data.named import catalogue, downloads
from oodlib.data.named.sources import DOWNLOADS
from oodlib.experiments import profiles, recorded
from oodlib.experiments.lab import recording
from oodlib.experiments.lab.lab import Lab
from oodlib.experiments.lab.sets import LARGE
from oodlib.models.published import NETWORKS
from oodlib.publishing import cells, runner
from oodlib.results import comparison, pooling, published, records
from oodlib.results.paper_results import RESULTS, View
from oodlib.system import filesystem, own_code


@dataclass
class Job:
    """One record: the run that makes it, the lab that this run will have, and where it goes."""

    run: runner.Run
    lab: Lab
    record: Path
    status: Literal["to do", "kept", "written"] = "to do"

    @property
    def table(self) -> str:
        return self.run.tables[0]

    @cached_property
    def cells(self) -> list[cells.Cell]:
        """Those that its run executes."""
        return cells.needed(cells.read(self.run.notebook), self.run.tables)

    @property
    def shrinks_images(self) -> bool:
        """Whether those cells may read the `resize_set`."""
        return any("large_sets" in cell.source for cell in self.cells)


def plan(
    profile_name: str, seeds: Sequence[int], only: Collection[str], out: Path, device: str | None
) -> list[Job]:
    """The jobs, seed by seed. `only` names tables, studies or results of the papers."""
    profile = profiles.load(profile_name)
    chapters = recorded.chapters()
    validate.all_known("table", only, dict.fromkeys([*chapters, *profile.studies, *RESULTS]))
    listed = {
        (study, task): list(values.get("only", ()))
        for study, tasks in profile.studies.items()
        for task, values in tasks.items()
    }
    for name in only:  # a table that the profile does not record runs as its chapter would run it
        if name in chapters and not any(name in tables for tables in listed.values()):
            study = next(iter(chapters[name]))
            listed[study, next(iter(profile.studies[study]))].append(name)

    jobs, absent, unused = [], [], set(only)
    for (study, task), tables in listed.items():
        validate.all_known("table", tables, chapters)
        asking = {table: _asking(only, table, study, task, profile) for table in tables}
        wanted = [table for table in tables if asking[table] or not only]
        limit = profile.studies[study][task].get("max_seeds")
        own_seeds = [seed for seed in seeds if limit is None or seed < limit]
        if not (wanted and own_seeds):
            continue
        unused.difference_update(*asking.values())
        if study != "moons" and not loading.available(loading.or_stand_in(task)):
            absent.append(task)
            continue
        first = Lab(study, profile, {"task": task})
        for seed in own_seeds:
            lab = first.replace(seed=seed)
            values = lab.parameters | ({"device": device} if device else {})
            for table in wanted:
                run = runner.Run(recorded.chapter_for(study, chapters[table]), values, (table,))
                jobs.append(Job(run, lab, out / lab.profile / f"{recording.stem(table, lab)}.csv"))
    for task in dict.fromkeys(absent):
        if not jobs:
            loading.splits(task)  # raises, and says where to put it
        warnings.warn(f"{task} is missing, so its tables are left out.", stacklevel=1)
    if unused or not jobs:
        names = ", ".join(sorted(unused)) or "these seeds"
        raise ValueError(f"The profile {profile_name} has nothing to run for {names}.")
    return sorted(jobs, key=lambda job: job.lab.settings.seed)


def _asking(
    only: Collection[str], table: str, study: str, task: str, profile: profiles.Profile
) -> list[str]:
    """Those names in `only` that ask for a table on one task."""

    def asks(name: str) -> bool:
        if name in RESULTS:
            experiment = comparison.shown_under(table, study)
            return RESULTS[name].needs(experiment, task, list(profile.studies[study]))
        if name in profile.studies:  # even where a table has that name too
            return name == study
        return name == table

    return list(filter(asks, only))


def _sets(job: Job) -> list[str]:
    """The sets that a job's chapter can read, by the names under which they are downloaded."""
    settings = job.lab.settings
    names = [*job.lab.wanted_sets(), *settings.judge_sets]
    if job.shrinks_images:
        names.append(settings.resize_set)
    used = [loading.or_stand_in(name) for name in names if name]
    return [catalogue.files_of(name) for name in used]


def needs(jobs: Sequence[Job]) -> tuple[list[str], list[str]]:
    """The sets that the jobs will download, and those that they lack."""
    names = dict.fromkeys(name for job in jobs for name in _sets(job))
    absent = [name for name in names if not loading.available(name)]
    coming = [name for name in names if downloads.on_first_use(name) and not downloads.locate(name)]
    return coming, absent


def prepare(jobs: Sequence[Job]) -> None:
    """Fetch or refuse all that is missing before any work: a worker may be offline."""
    coming, absent = needs(jobs)
    tested = {name for job in jobs for name in job.lab.settings.test_sets}
    if tested.intersection(absent) and not os.environ.get("OODLIB_DATA"):  # or that is all there is
        raise ValueError("The tables would lack test sets. Fetch those first, or leave them out.")
    backbones = {name for job in jobs for name in job.lab.settings.backbones}
    if backbones and not (find_spec("timm") and find_spec("transformers")):
        raise ValueError('The table backbones needs an extra: in the clone, pip install ".[hub]".')
    jobs[0].lab.download(coming)
    for job in jobs:
        if job.shrinks_images:
            job.lab.check_resize_set()
    networks = {str(job.lab.settings.network) for job in jobs}
    networks |= {job.lab.settings.robust_network for job in jobs}
    for name in backbones | (networks & set(NETWORKS)):
        models.pretrained(name)


def _cells_digest(job: Job) -> str:
    """A hash of the code in the cells that make a job's table, whatever their comments."""
    code = [ast.unparse(ast.parse(cell.source)) for cell in job.cells]
    return hashlib.sha256(repr(code).encode()).hexdigest()[:16]


def is_done(job: Job) -> bool:
    """Whether its record is whole, and is from the same settings, data, cells and own modules."""
    try:
        about = records.read(job.record).provenance
    except (OSError, ValueError):
        return False
    return (
        about["settings"] == recording.settings_of(job.lab, about["settings"])
        and about.get("cells") == _cells_digest(job)
        and own_code.is_unchanged(about.get("own_code", {}))
        and about["data"] == job.lab.fingerprints(with_large=LARGE in about["data"])
    )


def reproduce(
    jobs: Sequence[Job], *, force: bool, dry_run: bool, scheduler: str | None, say: runner.Say
) -> None:
    """Write the records that are not done yet, and update each job's `status`."""
    filesystem.check_writable(jobs[0].record.parent)
    coming, absent = needs(jobs)
    sizes = [f"{name} ({DOWNLOADS[name].size})" for name in coming]
    say(f"Downloads: {', '.join(sizes) or 'none'}.")
    if absent:
        advice = " ".join(f"{name}: {downloads.advice(name)}" for name in absent)
        say(f"Missing, and left blank: {', '.join(absent)}. {advice}")
    if not dry_run:
        prepare(jobs)

    if not force and not (dry_run and coming):
        for _, group in groupby(sorted(jobs, key=_task_of), key=_task_of):
            for job in group:
                job.status = "kept" if is_done(job) else "to do"
            job.lab.memory.clear()  # a task's sets may take gigabytes
    left = [job for job in jobs if job.status == "to do"]
    say(f"{len(left)} of {len(jobs)} records are left to do.")
    kept = [records.read(job.record) for job in jobs if job.status == "kept"]
    if older := sum(record.provenance["code"] != own_code.LIBRARY_DIGEST for record in kept):
        say(f"{older} of the others are from another version of oodlib. --force makes them again.")
    if dry_run:
        return

    for run, folder in runner.execute_all([job.run for job in left], scheduler=scheduler, say=say):
        job = next(job for job in left if job.run is run)
        _keep(job, folder)
        job.status = "written"


def _task_of(job: Job) -> tuple[str, str]:
    return job.lab.study, job.lab.settings.task


def _keep(job: Job, folder: Path) -> None:
    """Make the table that a job has left in `folder` its record, in place of any earlier one."""
    made = folder / job.record.name
    if not made.exists():
        raise ValueError(f"{job.run.notebook} does not save {job.table} for {job.lab}.")
    about = json.loads(made.with_suffix(".json").read_bytes()) | {"cells": _cells_digest(job)}
    with filesystem.atomically(job.record.with_suffix(".json")) as json_file:
        json_file.write_bytes(json.dumps(about, indent=1).encode() + b"\n")
        with filesystem.atomically(job.record) as csv_file:
            shutil.copyfile(made, csv_file)
    for part in job.record.parent.glob(f"{job.record.stem}-*"):  # of version 2, with the same rows
        part.unlink()


def views(only: Collection[str], jobs: Sequence[Job]) -> Iterator[View]:
    """For each of the papers' results that `only` names: our tables of it, and the paper's."""
    profile = profiles.load(jobs[0].run.parameters["profile"])
    for name in [name for name in dict.fromkeys(only) if name in RESULTS]:
        result = RESULTS[name]
        by_task = defaultdict(list)
        for job in jobs:
            if _asking([name], job.table, *_task_of(job), profile):
                by_task[_task_of(job)].append(records.read(job.record))
        for (study, task), seeds in by_task.items():
            source = f"this run ({study})" if study in records.OWN_NETWORK else "this run"
            for group in pooling.like_groups(seeds):
                remark = f" (mean of {len(group)} seeds)" if len(group) > 1 else " (one seed)"
                table = pd.concat([record.table for record in group])
                if "resize" not in table:
                    yield View(name, source, table, remark)
                    continue
                for resize, own in table.groupby("resize", sort=False):
                    yield View(name, f"{source}, {resize}", own, remark)
            paper = published.published(result.experiment, study)
            if not paper.empty and (result.task or task) in set(paper["task"]):
                yield View(name, "paper", paper[paper["task"] == (result.task or task)])

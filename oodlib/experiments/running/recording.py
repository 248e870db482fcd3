"""The record of one experiment in one lab: where it goes, what it says, and whether it is done."""

import hashlib
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oodlib.detectors import methods
from oodlib.experiments.running import pipelines, runs
from oodlib.experiments.running.bindings import find
from oodlib.experiments.running.bindings.experiment import Part
from oodlib.experiments.running.jobs import Job
from oodlib.experiments.running.lab import Lab
from oodlib.experiments.running.parsing import FIELDS, as_plain
from oodlib.hardware import devices
from oodlib.results import provenance, records, rows
from oodlib.results.records import OWN_NETWORK
from oodlib.store import code

RECORDED_APART = ("task", "device")  # as the set and the hardware that were really used
#: For each study, what a version 1 record always did, where there is a setting for it since.
AS_IN_VERSION_1: dict[str, dict[str, Any]] = {
    "abbasi": {"equal_candidates": True, "tune_calibrated": False},
    "sound": {"equal_candidates": True, "tune_calibrated": False},
    "song": {"test_resizes": [], "baselines": [], "match_accuracy": False},
}


@dataclass(frozen=True)
class FinishedPart:
    """The rows of one part, the settings that were read to make them, and where and how fast."""

    rows: list[rows.Row]
    settings_read: set[str]
    seconds: float
    machine: dict[str, Any]


def finish_part(name: str, lab: Lab, part: Part, *, force: bool) -> FinishedPart:
    """Compute one part, and watch which settings it depends on."""
    started = time.monotonic()
    settings_read: set[str] = set()
    measured = runs.compute_part(name, lab._watched(settings_read), part, force=force)
    machine = provenance.machine(devices.choose(lab.settings.device))
    return FinishedPart(measured, settings_read, time.monotonic() - started, machine)


def write(job: Job, lab: Lab, parts: Sequence[FinishedPart], folder: Path) -> Path:
    """Write the record of a job whose parts are all finished."""
    name = job.experiment
    labels = [part.label for part in find(name).parts(lab)]
    settings_read = {"seed"}.union(*(part.settings_read for part in parts))
    if not job.part:  # the list of parts has its settings too; no one part depends on them
        find(name).parts(lab._watched(settings_read))
    about = {
        "experiment": name,
        "profile": lab.profile,
        "study": lab.study,
        "task": lab.task_name,
        "part": job.part,
        "parts": labels if job.part else [],
        "stand_ins": lab.stand_ins,
        "missing": lab.missing,
        "settings": _settings(lab, settings_read),
        "data": _fingerprints(name, lab),
        "code": code_digest(name),
        **parts[0].machine,
        "seconds": round(sum(part.seconds for part in parts), 1),
    }
    path = path_of(job, lab, folder)
    table = runs.joined(lab, [part.rows for part in parts])
    if job.part and job.part != labels[0]:
        table = table[: sum(len(part.rows) for part in parts)]  # the first part marks missing sets
    records.write(path, table, about)

    # A whole record and its parts hold the same rows, so the newer kind replaces the older.
    whole = path_of(replace(job, part=""), lab, folder)
    for older in path.parent.glob(f"{whole.stem}.*" if job.part else f"{whole.stem}-*"):
        older.unlink()
    return path


def path_of(job: Job, lab: Lab, folder: Path) -> Path:
    """Where a record belongs: PROFILE/EXPERIMENT-[STUDY-]TASK-seedN[-PART].csv."""
    words = [job.experiment, _plain(lab.task_name), f"seed{job.seed}"]
    if job.study in OWN_NETWORK:  # these share their experiments and their tasks
        words.insert(1, job.study)
    if job.part:
        words.append(_plain(job.part))
    return folder / lab.profile / f"{'-'.join(words)}.csv"


def _plain(name: str) -> str:
    """A name that is fit for a file. Any other, such as a path, is shortened and kept unique."""
    if re.fullmatch(r"[a-z0-9-]+", name):
        return name
    stem = re.sub(r"[^a-z0-9]+", "-", Path(name).name.lower())[:40]
    return f"{stem}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def matching_record(job: Job, lab: Lab, folder: Path) -> records.Record | None:
    """The record in `folder`, if it is whole and was made from this lab's settings and data.

    A record lists the settings that its run read. While those keep their values, a new run would
    read the same ones, so no other setting can matter.
    """
    try:
        record = records.read(path_of(job, lab, folder))
    except (OSError, ValueError):
        return None
    recorded = record.provenance["settings"]
    if record.provenance["version"] == 1:
        recorded = recorded | AS_IN_VERSION_1.get(lab.study, {})
    if not job.part and _has_rows_for_objectives(job.experiment, lab):
        recorded = {"objective": []} | recorded  # a record from before that setting has none
    if recorded != _settings(lab, recorded):
        return None
    return record if record.provenance["data"] == _fingerprints(job.experiment, lab) else None


def _has_rows_for_objectives(name: str, lab: Lab) -> bool:
    if not lab.settings.objective:
        return False
    return any(methods.as_variant(part.method).objective for part in find(name).parts(lab))


def code_digest(name: str) -> str:
    """A hash of the code behind an experiment: its binding, its tables and the library."""
    return code.digest([find(name).calls.__module__, pipelines.__name__])[:16]


def _settings(lab: Lab, names: Collection[str]) -> dict[str, Any]:
    """The values of the named settings, as a record's JSON holds them."""
    kept = [name for name in FIELDS if name in names and name not in RECORDED_APART]
    return {name: as_plain(getattr(lab.settings, name)) for name in kept}


def _fingerprints(name: str, lab: Lab) -> dict[str, list[str]]:
    """A hash of each split of each set that the experiment can read."""
    hashes = lab.fingerprints()
    for set_name, samples in find(name).extra_sets(lab).items():
        hashes.setdefault(set_name, []).append(samples.fingerprint())
    return hashes

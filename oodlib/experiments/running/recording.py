"""The record of one experiment in one lab: where it goes, what it says, and whether it is done."""

import hashlib
import json
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oodlib import _devices
from oodlib.experiments.running import pipelines, runs
from oodlib.experiments.running.bindings import find
from oodlib.experiments.running.bindings.experiment import Part
from oodlib.experiments.running.lab import Lab
from oodlib.experiments.running.parsing import FIELDS
from oodlib.results import provenance, records, rows
from oodlib.store import code

RECORDED_APART = ("task", "device")  # as the set and the hardware that were really used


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
    machine = provenance.machine(_devices.choose(lab.settings.device))
    return FinishedPart(measured, settings_read, time.monotonic() - started, machine)


def write(name: str, lab: Lab, parts: Sequence[FinishedPart], folder: Path) -> Path:
    """Write the record of an experiment whose parts are all finished."""
    settings_read = {"seed"}.union(*(part.settings_read for part in parts))
    find(name).parts(lab._watched(settings_read))  # the list of parts has its settings too
    about = {
        "experiment": name,
        "profile": lab.profile,
        "study": lab.study,
        "task": lab.task_name,
        "stand_ins": lab.stand_ins,
        "missing": lab.missing,
        "settings": _settings(lab, settings_read),
        "data": _fingerprints(name, lab),
        "code": code_digest(name),
        **parts[0].machine,
        "seconds": round(sum(part.seconds for part in parts), 1),
    }
    path = path_of(name, lab, folder)
    records.write(path, runs.joined(lab, [part.rows for part in parts]), about)
    return path


def path_of(name: str, lab: Lab, folder: Path) -> Path:
    """Where a record belongs. A task that is a path gets a plain, unique name."""
    task = lab.task_name
    if not re.fullmatch(r"[a-z0-9-]+", task):
        stem = re.sub(r"[^a-z0-9]+", "-", Path(task).name.lower())[:40]
        task = f"{stem}-{hashlib.sha256(task.encode()).hexdigest()[:6]}"
    return folder / lab.profile / f"{name}-{task}-seed{lab.settings.seed}.csv"


def matching_record(name: str, lab: Lab, folder: Path) -> records.Record | None:
    """The record in `folder`, if it is whole and was made from this lab's settings and data.

    A record lists the settings that its run read. While those keep their values, a new run would
    read the same ones, so no other setting can matter.
    """
    try:
        record = records.read(path_of(name, lab, folder))
    except (OSError, ValueError):
        return None
    recorded = record.provenance["settings"]
    if recorded != _settings(lab, recorded):
        return None
    return record if record.provenance["data"] == _fingerprints(name, lab) else None


def code_digest(name: str) -> str:
    """A hash of the code behind an experiment: its binding, its tables and the library."""
    return code.digest([find(name).calls.__module__, pipelines.__name__])[:16]


def _settings(lab: Lab, names: Collection[str]) -> dict[str, Any]:
    """The values of the named settings, as a record's JSON holds them."""
    kept = [name for name in FIELDS if name in names and name not in RECORDED_APART]
    values = {name: getattr(lab.settings, name) for name in kept}
    return json.loads(json.dumps(values, default=lambda detector: detector.__name__))


def _fingerprints(name: str, lab: Lab) -> dict[str, list[str]]:
    """A hash of each split of each set that the experiment can read."""
    hashes = lab.fingerprints()
    for set_name, samples in find(name).extra_sets(lab).items():
        hashes.setdefault(set_name, []).append(samples.fingerprint())
    return hashes

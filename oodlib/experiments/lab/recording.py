"""Writing a table as a record: what it is called, and what it says of how it was made."""

import hashlib
import re
import time
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from oodlib.experiments.lab.parsing import FIELDS, as_plain
from oodlib.experiments.lab.sets import LARGE, LabData
from oodlib.hardware import devices
from oodlib.results import provenance, records
from oodlib.system import filesystem, own_code

NAME = re.compile(r"[a-z0-9-]+")
#: Every row has the first three anyway, and the JSON has the hardware.
NO_COLUMN = ("task", "seed", "network", "device")


@dataclass
class Log:
    """What one run was given, and what it has done so far.

    Attributes:
        parameters: Those that do not have the profile's value, and any that the reader has added.
        networks: The name of each network that it has trained or loaded, by its checksum.
        started: When the work on its next table began.
    """

    parameters: dict[str, Any]
    networks: dict[str, str] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)


def stem(name: str, lab: LabData) -> str:
    """The name of a record's files: TABLE-[STUDY-]TASK-seedN."""
    task = lab.task_name
    if not NAME.fullmatch(task):  # a path is shortened, and kept unique
        short = re.sub(r"[^a-z0-9]+", "-", Path(task).name.lower())[:40]
        task = f"{short}-{hashlib.sha256(task.encode()).hexdigest()[:6]}"
    study = f"{lab.study}-" if lab.study in records.OWN_NETWORK else ""  # these share their tables
    return f"{name}-{study}{task}-seed{lab.settings.seed}"


def settings_of(lab: LabData, names: Collection[str]) -> dict[str, Any]:
    """The named settings, as JSON holds them. The task and the device are recorded as used."""
    kept = [name for name in FIELDS if name in names and name not in ("task", "device")]
    return {name: as_plain(getattr(lab.settings, name)) for name in kept}


def write(
    name: str, table: pd.DataFrame, lab: LabData, settings: Collection[str], profile: str, log: Log
) -> None:
    """Write a record into the folder of runs, beside any earlier ones."""
    if not NAME.fullmatch(name):
        raise ValueError(f"Name a table with lower-case letters, digits and -; got {name!r}.")
    columns = {"profile": profile}
    for parameter, value in log.parameters.items():
        if parameter not in NO_COLUMN:
            column = f"run_{parameter}" if parameter in table else parameter
            columns[column] = (
                ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            )
    table = pd.concat([pd.DataFrame(columns, index=table.index), table], axis="columns")

    about = {
        "experiment": name,
        "profile": profile,
        "study": lab.study,
        "task": lab.task_name,
        "stand_ins": lab.stand_ins,
        "missing": lab.missing,
        "parameters": log.parameters,
        "settings": settings_of(lab, ["seed", *settings]),
        "data": lab.fingerprints(with_large=LARGE in lab.extras_read),
        "networks": log.networks,
        "code": own_code.LIBRARY_DIGEST,
        "own_code": own_code.imported(),
        **provenance.machine(devices.choose(lab.settings.device)),
        "seconds": round(time.monotonic() - log.started, 1),
    }
    log.started = time.monotonic()

    folder = filesystem.runs_folder()
    try:
        with filesystem.locked(folder):
            records.write(filesystem.unused(folder, stem(name, lab), ".csv"), table, about)
    except OSError as error:  # the caller still gets the table
        warnings.warn(f"Could not write the table {name} in {folder}: {error}", stacklevel=3)

"""Records: the table of one experiment, task and seed as a CSV, with its provenance as JSON."""

import hashlib
import io
import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import oodlib
from oodlib import _devices, _files
from oodlib._spreadsheets import as_text, from_text
from oodlib.experiments.lab import Lab
from oodlib.experiments.registry import find

FORMAT, VERSION = "oodlib-record", 1


@dataclass(frozen=True, eq=False)
class Record:
    """A results table, and where it came from."""

    table: pd.DataFrame
    provenance: dict[str, Any]


def path_of(name: str, lab: Lab, folder: Path) -> Path:
    """Where a record belongs. A task that is a path gets a plain, unique name."""
    task = lab.task_name
    if not re.fullmatch(r"[a-z0-9-]+", task):
        stem = re.sub(r"[^a-z0-9]+", "-", Path(task).name.lower())[:40]
        task = f"{stem}-{hashlib.sha256(task.encode()).hexdigest()[:6]}"
    return folder / lab.profile / f"{name}-{task}-seed{lab.settings.seed}.csv"


def identity(name: str, lab: Lab) -> dict[str, Any]:
    """What must match for a record to count as done."""
    values = {"settings": find(name).settings(lab), "data": find(name).fingerprints(lab)}
    return json.loads(json.dumps(values, default=lambda detector: detector.__name__))


def is_done(name: str, lab: Lab, folder: Path) -> bool:
    """Whether there is a whole record with this lab's settings and data."""
    try:
        provenance = read(path_of(name, lab, folder)).provenance
    except (OSError, ValueError):
        return False
    return all(provenance[key] == value for key, value in identity(name, lab).items())


def _commit() -> str | None:
    """The commit of the running code, where it is a checkout or was installed from git."""
    root = Path(oodlib.__file__).parents[1]
    try:
        if not (root / ".git").exists():
            origin = metadata.distribution("oodlib").read_text("direct_url.json")
            return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
        head, changes = (
            subprocess.check_output(["git", *command.split()], cwd=root, text=True).strip()
            for command in ("rev-parse HEAD", "status --porcelain oodlib")
        )
    except (OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        return None
    return head + "-modified" * bool(changes)


def _hardware(device: torch.device) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text(encoding="utf-8") if cpuinfo.exists() else ""
    named = re.search(r"model name\s*: (.*)", text)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": named[1] if named else platform.processor(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "bfloat16": _devices.has_fast_bfloat16(device),
    }


def machine(lab: Lab) -> dict[str, Any]:
    """The code, the versions and the hardware that this process computes with."""
    return {
        "commit": _commit(),
        "versions": {"oodlib": oodlib.__version__, "python": platform.python_version()}
        | {package: metadata.version(package) for package in ("torch", "numpy", "pillow")},
        "hardware": _hardware(_devices.choose(lab.settings.device)),
    }


def _checksum(text: str) -> str:
    return hashlib.sha256("\n".join(text.strip().splitlines()).encode()).hexdigest()


def write(
    name: str,
    lab: Lab,
    table: pd.DataFrame,
    seconds: float,
    folder: Path,
    made_on: dict | None = None,
) -> Path:
    """Write a record, as only ``oodlib reproduce`` should. `made_on` is a worker's `machine`."""
    text_columns = list(table.select_dtypes(exclude="number").columns)
    safe = table.assign(**{column: table[column].map(as_text) for column in text_columns})
    text = safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    provenance = {
        "format": FORMAT,
        "version": VERSION,
        "experiment": name,
        "profile": lab.profile,
        "study": lab.study,
        "task": lab.task_name,
        "stand_ins": lab.stand_ins,
        "missing": lab.missing,
        **identity(name, lab),
        **(made_on or machine(lab)),
        "date": datetime.now(UTC).date().isoformat(),
        "seconds": round(seconds, 1),
        "text_columns": text_columns,
        "sha256": _checksum(text),
    }
    path = path_of(name, lab, folder)
    with _files.atomically(path.with_suffix(".json")) as about, _files.atomically(path) as rows:
        rows.write_bytes(text.encode())
        about.write_bytes(json.dumps(provenance, indent=1).encode() + b"\n")
    return path


def read(path: Path) -> Record:
    """Read a record, given the path of its CSV."""
    try:
        provenance = json.loads(path.with_suffix(".json").read_text(encoding="utf-8-sig"))
        text = path.read_text(encoding="utf-8-sig")
        if provenance["format"] != FORMAT or provenance["version"] > VERSION:
            raise ValueError("this version of oodlib does not know its format")
        if provenance["sha256"] != _checksum(text):
            raise ValueError("it has changed since it was written")
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise ValueError(
            f"Cannot use the record {path}: {error}. Move it away, or run oodlib reproduce again."
        ) from error
    cells = pd.read_csv(io.StringIO(text), dtype=str, na_filter=False)  # "" and "NA" are names
    columns = {
        name: column.map(from_text) if name in provenance["text_columns"] else pd.to_numeric(column)
        for name, column in cells.items()
    }
    return Record(pd.DataFrame(columns), provenance)


def paper_task(record: Record) -> str:
    """The task that was asked for, where the record's own stands in for it."""
    about = record.provenance
    replaced = {used: wanted for wanted, used in about["stand_ins"].items()}
    return replaced.get(about["task"], about["task"])


def in_folder(folder: Path, name: str = "*") -> list[Record]:
    """The records of one profile's folder: all of them, or those whose file starts with `name`."""
    return [read(path.with_suffix(".csv")) for path in sorted(folder.glob(f"{name}-*-seed*.json"))]


def collect(name: str, study: str, folder: Path) -> list[Record]:
    """Every record of one experiment and study under `folder`, whatever its profile."""
    found = [record for own in sorted(folder.glob("*/")) for record in in_folder(own, name)]
    return [
        r for r in found if (r.provenance["experiment"], r.provenance["study"]) == (name, study)
    ]

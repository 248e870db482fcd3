"""Records: the table of one experiment, task and seed as a CSV, with its provenance as JSON.

Version 2 of the format adds `code`, a hash of the code that made the record, and `part` and `parts`
for an experiment that is recorded in parts. Version 1 is read too.
"""

import hashlib
import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text, from_text

FORMAT = "oodlib-record"
VERSION = 2

#: The studies that can repeat Song's experiments on a network of their own.
OWN_NETWORK = ("densenet", "robust", "resize", "recent", "pretrained", "hardened")
SONG_STUDIES = ("song", *OWN_NETWORK)


@dataclass(frozen=True, eq=False)
class Record:
    """A results table, and where it came from."""

    table: pd.DataFrame
    provenance: dict[str, Any]

    @property
    def seed(self) -> int:
        return self.provenance["settings"]["seed"]

    @property
    def paper_task(self) -> str:
        """The task that was asked for, where the record's own stands in for it."""
        task = self.provenance["task"]
        replaced = {used: wanted for wanted, used in self.provenance["stand_ins"].items()}
        return replaced.get(task, task)


def _checksum(text: str) -> str:
    """A hash of a CSV that ignores its line ends, which git may change."""
    return hashlib.sha256("\n".join(text.strip().splitlines()).encode()).hexdigest()


def write(path: Path, table: pd.DataFrame, about: dict[str, Any]) -> None:
    """Write the CSV at `path`, and its JSON beside it. Only ``oodlib reproduce`` should do so."""
    text_columns = list(table.select_dtypes(exclude="number").columns)
    safe = table.assign(**{column: table[column].map(as_text) for column in text_columns})
    text = safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    provenance = {
        "format": FORMAT,
        "version": VERSION,
        **about,
        "date": datetime.now(UTC).date().isoformat(),
        "text_columns": text_columns,
        "sha256": _checksum(text),
    }
    with filesystem.atomically(path.with_suffix(".json")) as json_file:
        json_file.write_bytes(json.dumps(provenance, indent=1).encode() + b"\n")
        with filesystem.atomically(path) as csv_file:
            csv_file.write_bytes(text.encode())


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


def in_folder(folder: Path, name: str = "*") -> list[Record]:
    """The records of one profile's folder: all of them, or those whose file starts with `name`."""
    return [read(path.with_suffix(".csv")) for path in sorted(folder.glob(f"{name}-*-seed*.json"))]

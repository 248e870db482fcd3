"""Records: the table of one experiment, task and seed as a CSV, with its provenance as JSON.

Version 3 holds a whole table with every digit, and says which networks, parameters and code of the
user's made it. Version 2 could be one `part` of a table, and version 1 lacks `code`. All are read.
"""

import csv
import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text, from_text

FORMAT = "oodlib-record"
VERSION = 3

LIKE_SONG = (
    "densenet",
    "robust",
    "resize",
    "recent",
    "tuned",
    "pretrained",
    "hardened",
    "fastnet",
    "harder",
)
SONG_STUDIES = ("song", *LIKE_SONG)
#: The studies that can repeat a paper's experiments on networks of their own.
OWN_NETWORK = (*LIKE_SONG, "antialiased", "vgg")


@dataclass(frozen=True, eq=False)
class Record:
    """The path of a results table, and where that came from."""

    path: Path
    provenance: dict[str, Any]

    @cached_property
    def columns(self) -> dict[str, list]:
        """The cells of each column, which are read when first asked for."""
        with _naming(self.path):
            text = self.path.read_text(encoding="utf-8-sig")
            if self.provenance["sha256"] != _checksum(text):
                raise ValueError("it has changed since it was written")
        texts = self.provenance["text_columns"]
        return {
            name: list(map(from_text, cells)) if name in texts else _numbers(cells)
            for name, *cells in zip(*csv.reader(io.StringIO(text.strip("\n"))), strict=True)
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `columns`, as a table."""
        return pd.DataFrame(self.columns)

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
    """Write the CSV at `path`, and its JSON beside it."""
    text_columns = list(table.select_dtypes(exclude="number").columns)
    safe = table.assign(
        **{column: table[column].fillna("").map(str).map(as_text) for column in text_columns}
    )
    text = safe.to_csv(index=False, lineterminator="\n")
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


def _numbers(cells: list[str]) -> list[float]:
    """Whole numbers if they all are, and otherwise floats with every digit."""
    try:
        return [int(cell) for cell in cells]
    except ValueError:
        return [float(cell or "nan") for cell in cells]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise ValueError(
            f"Cannot use the record {path}: {error}. Move it away, or run oodlib reproduce again."
        ) from error


def _opened(path: Path) -> Record:
    with _naming(path):
        provenance = json.loads(path.with_suffix(".json").read_text(encoding="utf-8-sig"))
        if provenance["format"] != FORMAT or provenance["version"] > VERSION:
            raise ValueError("this version of oodlib does not know its format")
    return Record(path, provenance)


def read(path: Path) -> Record:
    """Read a record and check it, given the path of its CSV."""
    record = _opened(path)
    _ = record.columns
    return record


def in_folder(folder: Path, name: str = "*") -> list[Record]:
    """The records of one profile's folder: all of them, or those whose file starts with `name`."""
    files = sorted(folder.glob(f"{name}-*-seed*.json"))
    return [_opened(file.with_suffix(".csv")) for file in files]

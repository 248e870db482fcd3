"""The verdicts of `scoring`, and writing them one by one as CSV or as JSON."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO, TypedDict

from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text

Verdict = TypedDict(
    "Verdict",
    {
        "file": str,
        "score": float | None,
        "p_value": float | None,
        "accepted": bool | None,
        "class": str | None,
        "error": str | None,
    },
)
COLUMNS = tuple(Verdict.__annotations__)


def partial_file(path: Path) -> Path:
    """Where the rows for `path` go until all are there."""
    return path.with_suffix(f".partial{path.suffix}")


def check_replaceable(path: Path) -> None:
    """Refuse to write over anything but earlier verdicts."""
    filesystem.check_writable(path.parent)
    if path.is_dir():
        raise ValueError(f"--out needs a file name, but {path} is a folder.")
    for file in (path, partial_file(path)):
        if file.exists() and file.stat().st_size:
            with file.open(encoding="utf-8-sig", errors="replace") as text:
                header = text.readline(100).strip()
            if header != ",".join(COLUMNS):
                raise ValueError(f"{file} exists and is not from a scoring. Choose another --out.")


def saved(verdicts: Iterable[Verdict], path: Path) -> Iterator[Verdict]:
    """The same verdicts, each written to a CSV file as it passes.

    If they stop early, an earlier file is untouched, and the new rows are in `partial_file`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = partial_file(path)
    # Excel needs the byte-order mark.
    with (
        filesystem.naming_a_full_disk(path),
        unfinished.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        yield from as_csv(verdicts, file)
    unfinished.replace(path)


def as_csv(verdicts: Iterable[Verdict], file: TextIO) -> Iterator[Verdict]:
    """The same verdicts, each written as it passes. No text in them can become a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    for verdict in verdicts:
        writer.writerow(as_text(v) if isinstance(v, str) else v for v in verdict.values())
        yield verdict


def as_json(verdicts: Iterable[Verdict], file: TextIO) -> Iterator[Verdict]:
    """The same verdicts, each written as it passes, as the items of one JSON list."""
    file.write("[")
    for index, verdict in enumerate(verdicts):
        file.write(",\n" if index else "\n")
        file.write(json.dumps(verdict, allow_nan=False))
        yield verdict
    file.write("\n]\n")


def summary(verdicts: Iterable[Verdict]) -> str:
    """A sentence that counts the verdicts."""
    counts = Counter(verdict["accepted"] for verdict in verdicts)
    return f"{counts[True]:,} accepted, {counts[False]:,} rejected, {counts[None]:,} not read."

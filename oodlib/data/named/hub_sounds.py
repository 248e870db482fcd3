"""UrbanSound8K and ESC-50 as the Hugging Face hub has them.

There, every clip is in "train", and columns give its fold and the recording that it was cut from.
A random split would put clips of one recording on both sides, so we split by the official folds.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from oodlib.data.formats import parquet
from oodlib.data.formats.listing import Listing, Parts
from oodlib.data.named import catalogue

SET_WITH_COLUMN = {"fsID": "urbansound8k", "src_file": "esc50"}


def recognise(path: Path) -> str:
    """The name of the set that a Parquet file or folder holds, if it is one of these; else ""."""
    files = list(chain(*parquet.shards(path).values()))
    if not files or not parquet.first_column(files[0], ["fold"]):
        return ""
    name = SET_WITH_COLUMN.get(parquet.first_column(files[0], SET_WITH_COLUMN) or "", "")
    return name if _folds(files) <= set(chain(*catalogue.entry(name).folds.values())) else ""


def parts(path: Path) -> Parts:
    """The official splits, or nothing if `path` is another set or is split into whole folds."""
    name = recognise(path)
    if not name:
        return {}
    entry = catalogue.entry(name)
    shards = parquet.shards(path).values()
    files = list(chain(*shards))
    present = _folds(files)
    if len(shards) > 1 and sum(len(_folds(split)) for split in shards) == len(present):
        return {}
    return {
        split: partial(_read, files, folds, entry.classes)
        for split, folds in entry.folds.items()
        if present.intersection(folds)
    }


def _folds(files: list[Path]) -> set[int]:
    return set(parquet.values(files, "fold"))


def _read(files: list[Path], folds: Sequence[int], official_classes: Sequence[str]) -> Listing:
    """The clips in these folds, with their classes numbered as in the official files."""
    listing = parquet.read(files)
    if set(listing.classes) <= set(official_classes):
        listing = replace(listing, classes=official_classes)
    return listing.keep([fold in folds for fold in parquet.values(files, "fold")])

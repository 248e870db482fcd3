"""UrbanSound8K and ESC-50 as the Hugging Face hub has them.

There, every clip is in "train", and columns give its fold and the recording that it was cut from.
A random split would put clips of one recording on both sides, so we split by the official folds.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from oodlib.data.formats import parquet
from oodlib.data.formats.listing import Listing, Parts
from oodlib.data.named import catalogue


def recognise(path: Path) -> str | None:
    """The name of the set that a Parquet file or folder holds, if it is one of these two."""
    files = _files(parquet.shards(path))
    columns = parquet.shared_columns(files)
    if not {"audio", "fold"} <= columns:
        return None
    for name, entry in catalogue.ENTRIES.items():
        official_folds = {fold for folds in entry.folds.values() for fold in folds}
        if entry.recording_column in columns and set(_folds(files)) <= official_folds:
            return name
    return None


def parts(path: Path) -> Parts:
    """The splits of one of these sets, or nothing if `path` holds something else."""
    name = recognise(path)
    if name is None:
        return {}
    shards = parquet.shards(path)
    if len(shards) > 1:
        if _keeps_folds_whole(shards):
            return parquet.parts(path)
        message = f"The splits of {path} cut across its folds: using the official folds instead."
        warnings.warn(message, stacklevel=2)

    entry = catalogue.ENTRIES[name]
    files = _files(shards)
    present = set(_folds(files))
    return {
        split: partial(_read, files, folds, entry.classes)
        for split, folds in entry.folds.items()
        if present.intersection(folds)
    }


def _files(shards: parquet.Shards) -> list[Path]:
    return [file for files in shards.values() for file in files]


def _folds(files: list[Path]) -> list[int]:
    """The fold of each row."""
    return [fold for file in files for fold in parquet.values(file, "fold")]


def _keeps_folds_whole(shards: parquet.Shards) -> bool:
    """Whether no fold has clips in two of the splits that the files come in."""
    folds_of_splits = [fold for files in shards.values() for fold in set(_folds(files))]
    return len(folds_of_splits) == len(set(folds_of_splits))


def _read(files: list[Path], folds: Sequence[int], official_classes: Sequence[str]) -> Listing:
    """The clips in these folds, with their classes numbered as in the official files."""
    listing = parquet.read(files, training_files=files)
    if listing.labels and set(listing.labels) <= set(official_classes):
        listing = replace(listing, classes=official_classes)
    return listing.keep([fold in folds for fold in _folds(files)])

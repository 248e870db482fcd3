"""From a name or a path to `Samples`."""

import os
from dataclasses import replace
from pathlib import Path

from oodlib import _checks, _files
from oodlib.data import builtin, catalogue, folders, parquet
from oodlib.data.samples import Samples

Source = str | Path


def data_folder() -> Path:
    """Where named sets live: ``OODLIB_DATA``, or else ``data`` in the cache folder."""
    if not (named := os.environ.get("OODLIB_DATA")):
        return _files.cache_folder() / "data"
    folder = Path(named).expanduser()
    if not folder.is_dir():
        raise ValueError(f"The data folder {named} (from --data or OODLIB_DATA) does not exist.")
    return folder


def is_named(source: Source) -> bool:
    """Whether `source` names one of our sets. A name wins over a folder: write ./name for that."""
    return isinstance(source, str) and (source in builtin.SETS or source in catalogue.ENTRIES)


def _folder_of(source: Source) -> Path:
    if is_named(source):
        return data_folder() / (catalogue.ENTRIES[str(source)].files_of or source)
    path = Path(source).expanduser()
    if source and path.is_dir():
        return path
    if path.is_file():
        raise ValueError(f"{source} is a file. Give the folder that holds the data.")
    if isinstance(source, Path) or path.name != source:
        raise ValueError(f"The folder {source} does not exist.")
    raise _checks.unknown("data set or folder", source, [*builtin.SETS, *catalogue.ENTRIES])


def available(source: Source) -> bool:
    """Whether a set can be loaded. A name that we do not know is an error, not a missing set."""
    return source in builtin.SETS or _folder_of(source).is_dir()


def or_stand_in(source: str) -> str:
    """`source`, or its stand-in's name if only the stand-in is available."""
    if not available(source):
        stand_in = catalogue.ENTRIES[source].stand_in
        if stand_in and available(stand_in):
            return stand_in
    return source


def splits(source: Source) -> tuple[str, ...]:
    """The splits that a source comes with; none for a plain folder."""
    if source in builtin.SETS:
        return builtin.SPLITS
    folder = _folder_of(source)
    if not folder.is_dir():
        raise ValueError(
            f"The data set {source} is not in {folder.parent}. Put it in {folder}, "
            "or name the folder that holds it with --data or OODLIB_DATA."
        )
    return tuple(parquet.splits(folder) or folders.splits(folder))


def load(source: Source, split: str | None = None, *, size: int = 32) -> Samples:
    """Load a named set, or a folder of images or Parquet files, into memory.

    Args:
        source: A name from the book's Data page, or a path.
        split: "train" or "test"; optional where the source has one split or none.
        size: Images are cropped to their central square and resized to this side.
    """
    _checks.whole("size", size)
    present = splits(source)
    if split is None and len(present) == 1:
        split = present[0]
    if split not in (present or (None,)):
        choices = f"Choose from: {', '.join(present)}." if present else "It has none: omit split."
        problem = "needs a split" if split is None else f"has no split {split!r}"
        raise ValueError(f"{source} {problem}. {choices}")
    if source in builtin.SETS:
        return builtin.make(str(source), str(split), size)

    entry = catalogue.ENTRIES[str(source)] if is_named(source) else catalogue.Entry("")
    folder = _folder_of(source)
    if shards := parquet.splits(folder):
        group_fields = entry.group_fields if split == "train" else 0
        samples = parquet.read(shards[str(split)], size, group_fields=group_fields)
    else:
        samples = folders.read(folder, split, size)
    if entry.apart_from:
        samples = samples.without(catalogue.overlapping_classes(entry.apart_from, str(source)))
    return replace(samples, mirror=entry.mirror)

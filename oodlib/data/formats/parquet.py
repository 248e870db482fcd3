"""Parquet files as the Hugging Face hub has them: ``train-00000-of-00001.parquet`` and its kin."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from oodlib.data.formats import folders
from oodlib.data.formats.listing import (
    SPLIT_NAMES,
    Listing,
    Parts,
    class_key,
    group_id,
    reading,
    some,
)
from oodlib.data.samples import Kind, Split

CONTENT_COLUMNS: dict[str, Kind] = {"image": "images", "img": "images", "audio": "sounds"}
LABEL_COLUMNS = ("label", "fine_label", "labels", "category", "class", "target")
RECORDING_COLUMNS = ("fsID", "src_file")  # of UrbanSound8K and of ESC-50
NO_LABEL = (None, -1)  # -1 is the hub's label for a row whose class is secret
# A shard's path is its configuration (one version of the set), its split, and anything else.
SHARD = re.compile(rf"(.*[/_.-]|)({'|'.join(SPLIT_NAMES)})[/_.-]", re.IGNORECASE)


def parts(path: Path, group_fields: int = 0) -> Parts:
    """The splits of one file or of a folder, or nothing if it has no Parquet files.

    With `group_fields`, training rows whose file names share that many leading fields (separated
    by underscores) form one group.
    """
    files_of = shards(path)
    return {
        split: partial(read, files, files_of.get("train"), group_fields if split == "train" else 0)
        for split, files in files_of.items()
    }


def shards(path: Path) -> dict[Split | None, list[Path]]:
    """The files of each split. They must all be of one configuration."""
    root = path if path.is_dir() else path.parent
    files_of = defaultdict(list)
    configurations = set()
    for file in folders.files(path, {".parquet"}):
        if file.stem == "metadata" and file != path:
            continue
        name = file.relative_to(root).as_posix()
        match = SHARD.match(name)
        configuration, word = match.groups() if match else (name.removesuffix(file.name), "")
        # Neither train/train-0.parquet nor partial-train/0.parquet is another configuration.
        configurations.add(configuration.removesuffix(f"{word}/").removesuffix("partial-"))
        files_of[SPLIT_NAMES.get(word.lower())].append(file)
    choices = sorted({str(root / name) for name in configurations})
    if len(choices) > 1:
        raise ValueError(f"{path} holds several configurations. Give one: {', '.join(choices)}.")
    if len(files_of) > 1:
        files_of.pop(None, None)  # splits that we have no use for, such as "extra"
    return files_of


def read(files: list[Path], training: list[Path] | None = None, group_fields: int = 0) -> Listing:
    """One split. Classes are matched by name, because two splits may number them differently."""
    column = first_column(files[0], CONTENT_COLUMNS)
    if not column:
        raise ValueError(f"{files[0]} needs a column named {' or '.join(CONTENT_COLUMNS)}.")
    kind = CONTENT_COLUMNS[column]
    count = sum(_open(file).metadata.num_rows for file in files)

    labels = [str(label) for label in _labels(files)]
    if 0 < len(labels) < count:
        raise ValueError(f"{count - len(labels):,} of {count:,} rows have no label: {some(files)}.")
    training = training or files
    classes = _declared_classes(training[0]) or sorted(set(_labels(training)))

    groups = []
    if group_fields:
        names = values(files, column, "path")
        prefixes = ["_".join(name.split("_")[:group_fields]) for name in names]
        groups = np.unique(prefixes, return_inverse=True)[1].tolist()
    elif group_column := first_column(files[0], ("group", *RECORDING_COLUMNS)):
        groups = list(map(group_id, values(files, group_column)))
    contents = values(files, column, "bytes")
    return Listing(kind, count, contents, labels, list(map(str, classes)), groups)


def first_column(file: Path, wanted: Iterable[str]) -> str | None:
    """The first of the `wanted` columns that a file has."""
    names = _open(file).schema_arrow.names
    return next((column for column in wanted if column in names), None)


def values(files: list[Path], column: str, field: str = "") -> Iterator[Any]:
    """One column, a few rows at a time. With a `field`, a cell that has fields gives that one."""
    for file in files:
        with _open(file) as opened, reading(file):
            for batch in opened.iter_batches(256, columns=[column], use_threads=False):
                for cell in batch[column].to_pylist():
                    yield cell[field] if isinstance(cell, dict) else cell


def _open(file: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    with reading(file):
        return ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)


def _declared_classes(file: Path) -> list[str]:
    """The class names that the file's metadata gives, if any."""
    metadata = _open(file).schema_arrow.metadata
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        names = features[first_column(file, LABEL_COLUMNS)]["names"]
    except (KeyError, TypeError):
        return []
    uses = Counter(map(class_key, names))  # ImageNet has two classes called "crane"
    return [f"{name} ({i})" if uses[class_key(name)] > 1 else name for i, name in enumerate(names)]


def _labels(files: list[Path]) -> Iterator[Any]:
    """The class of each row that has one: its declared name, or else the value in the column."""
    for file in files:
        column = first_column(file, LABEL_COLUMNS)
        names = _declared_classes(file)
        for value in values([file], column) if column else ():
            if value in NO_LABEL:
                continue
            if isinstance(value, list) or (names and value not in range(len(names))):
                raise ValueError(f"{value!r:.40} in the column {column} of {file} is not a class.")
            yield names[value] if names else value

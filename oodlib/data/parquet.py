"""Parquet files as the Hugging Face hub has them: ``train-00000-of-00001.parquet`` and its kin."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from oodlib.data import folders
from oodlib.data.listing import SPLIT_NAMES, Listing, Parts, group_id, reading

CONTENT_COLUMNS = {"image": "images", "img": "images", "audio": "sounds"}
LABEL_COLUMNS = ("label", "fine_label", "labels", "category", "class", "target")
SPLIT_WORD = re.compile(rf"(?:^|[/_.-])({'|'.join(SPLIT_NAMES)})(?=[/_.-])", re.IGNORECASE)


def parts(path: Path, group_fields: int = 0) -> Parts:
    """The splits of one file or of a folder, or nothing if the folder has no Parquet files.

    With `group_fields`, training rows whose file names share that many leading fields (separated
    by underscores) form one group.
    """
    root, files = (path.parent, [path]) if path.is_file() else (path, _files(path))
    # What comes before the split in a file's path names its configuration.
    found: dict[str, dict[str | None, list[Path]]] = {}
    for file in files:
        name = file.relative_to(root).as_posix()
        word = [None, *SPLIT_WORD.finditer(name)][-1]
        configuration = name[: word.start()] if word else name.rpartition("/")[0]
        if word and Path(configuration).name == word[1]:  # train/train-00000.parquet
            configuration = configuration.rpartition("/")[0]
        if Path(configuration).name == "partial":  # the hub's conversion of a large set
            configuration = configuration.rpartition("/")[0]
        split = SPLIT_NAMES[word[1].lower()] if word else None
        found.setdefault(configuration, {}).setdefault(split, []).append(file)
    if len(found) > 1:
        choices = ", ".join(str(root / name) for name in found)
        raise ValueError(f"{path} holds several configurations. Give one of them: {choices}.")
    shards = next(iter(found.values()), {})
    if len(shards) > 1:
        shards.pop(None, None)  # splits that we have no use for, such as "extra"
    return {
        split: partial(_read, own, shards.get("train", own), group_fields * (split == "train"))
        for split, own in shards.items()
    }


def _files(folder: Path) -> list[Path]:
    return [file for file in folders.files(folder, {".parquet"}) if file.stem != "metadata"]


def _schema(file: Path) -> Any:
    import pyarrow.parquet as pq

    with reading(file):
        return pq.read_schema(file)


def _values(file: Path, column: str) -> Iterator[Any]:
    """One column, a few rows at a time. "image.bytes" means that field of the column."""
    import pyarrow.parquet as pq

    field = column.partition(".")[2]
    with reading(file), pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False) as opened:
        for batch in opened.iter_batches(256, columns=[column], use_threads=False):
            for value in batch.column(0).to_pylist():
                yield value[field] if field and value else value


def _content_column(file: Path) -> str:
    names = _schema(file).names
    if column := next((name for name in CONTENT_COLUMNS if name in names), None):
        return column
    raise ValueError(f"{file} needs a column named {' or '.join(CONTENT_COLUMNS)}; it has {names}.")


def _contents(file: Path) -> Iterator[bytes]:
    for row, value in enumerate(_values(file, _content_column(file))):
        content = value.get("bytes") if isinstance(value, dict) else value
        if not isinstance(content, bytes):
            raise ValueError(f"Row {row} of {file} holds no encoded file, but {value!r:.60}.")
        yield content


def _labels(file: Path) -> tuple[list[Any], list[str]]:
    """Each row's class (None where it has none), and the class names that the file declares."""
    schema = _schema(file)
    column = next((name for name in LABEL_COLUMNS if name in schema.names), None)
    if column is None:
        return [], []
    values = [None if value == -1 else value for value in _values(file, column)]
    with reading(file):
        info = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {})
        names = info.get("features", {}).get(column, {}).get("names", [])
        uses = Counter(names)  # ImageNet has two classes called "crane"
        names = [f"{name} ({i})" if uses[name] > 1 else name for i, name in enumerate(names)]
    for value in values:
        numbered = isinstance(value, int) and 0 <= value < len(names)
        if isinstance(value, list | dict) or (names and value is not None and not numbered):
            raise ValueError(f"{value!r:.40} in the column {column!r} of {file} is not a class.")
    return [names[v] if names and v is not None else v for v in values], names


def _read(files: list[Path], training: list[Path], group_fields: int) -> Listing:
    """One split. Classes are matched by name, because two splits may number them differently."""
    import pyarrow.parquet as pq

    origin = files[0] if len(files) == 1 else f"{files[0]} and the shards after it"
    column = _content_column(files[0])
    count = 0
    for file in files:
        with reading(file):
            count += pq.read_metadata(file).num_rows

    known = [label for file in files for label in _labels(file)[0] if label is not None]
    if 0 < len(known) < count:
        raise ValueError(f"{count - len(known):,} of the {count:,} rows of {origin} have no label.")
    classes = _labels(training[0])[1] or sorted(
        {label for file in training for label in _labels(file)[0]} - {None}
    )

    groups = None
    if group_fields:
        names = (name for file in files for name in _values(file, f"{column}.path"))
        keys = ["_".join(name.split("_")[:group_fields]) for name in names]
        groups = np.unique(keys, return_inverse=True)[1].tolist()
    elif all("group" in _schema(file).names for file in files):
        groups = [group_id(group) for file in files for group in _values(file, "group")]

    contents = (content for file in files for content in _contents(file))
    labels, classes = list(map(str, known)) or None, list(map(str, classes))
    return Listing(CONTENT_COLUMNS[column], origin, count, contents, labels, classes, groups)

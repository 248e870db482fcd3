"""Parquet files as the Hugging Face hub has them: ``train-00000-of-00001.parquet`` and its kin."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from oodlib.data.formats import folders
from oodlib.data.formats.listing import SPLIT_NAMES, Listing, Parts, group_id, reading
from oodlib.data.named import catalogue
from oodlib.data.samples import Kind, Split

Shards = dict[Split | None, list[Path]]  # the files of each split

CONTENT_COLUMNS: dict[str, Kind] = {"image": "images", "img": "images", "audio": "sounds"}
LABEL_COLUMNS = ("label", "fine_label", "labels", "category", "class", "target")
RECORDING_COLUMNS = [
    entry.recording_column for entry in catalogue.ENTRIES.values() if entry.recording_column
]
HIDDEN_LABEL = -1  # the hub's label for a row whose class is secret
SPLIT_WORD = re.compile(rf"(?:^|[/_.-])({'|'.join(SPLIT_NAMES)})(?=[/_.-])", re.IGNORECASE)


def parts(path: Path, group_fields: int = 0) -> Parts:
    """The splits of one file or of a folder, or nothing if the folder has no Parquet files.

    With `group_fields`, training rows whose file names share that many leading fields (separated
    by underscores) form one group.
    """
    files_of_split = shards(path)
    splits: Parts = {}
    for split, files in files_of_split.items():
        training_files = files_of_split.get("train", files)
        fields = group_fields if split == "train" else 0
        splits[split] = partial(read, files, training_files, fields)
    return splits


def shards(path: Path) -> Shards:
    """The files of each split. They must all be of one configuration (one version of the set)."""
    if path.is_file():
        root = path.parent
        files = [path] if path.suffix.lower() == ".parquet" else []
    else:
        root = path
        files = [file for file in folders.files(path, {".parquet"}) if file.stem != "metadata"]

    by_configuration: dict[str, Shards] = {}
    for file in files:
        configuration, split = _configuration_and_split(file.relative_to(root).as_posix())
        files_of_split = by_configuration.setdefault(configuration, {})
        files_of_split.setdefault(split, []).append(file)
    if len(by_configuration) > 1:
        choices = ", ".join(str(root / name) for name in by_configuration)
        raise ValueError(f"{path} holds several configurations. Give one of them: {choices}.")

    files_of_split = next(iter(by_configuration.values()), {})
    if len(files_of_split) > 1:
        files_of_split.pop(None, None)  # splits that we have no use for, such as "extra"
    return files_of_split


def _configuration_and_split(name: str) -> tuple[str, Split | None]:
    """What a file's path says. All that comes before the split names the configuration."""
    matches = list(SPLIT_WORD.finditer(name))
    if matches:
        word = matches[-1][1]
        split = SPLIT_NAMES[word.lower()]
        configuration = name[: matches[-1].start()]
        if Path(configuration).name == word:  # train/train-00000.parquet
            configuration = _parent(configuration)
    else:
        split = None
        configuration = _parent(name)
    if Path(configuration).name == "partial":  # the hub's conversion of a large set
        configuration = _parent(configuration)
    return configuration, split


def _parent(name: str) -> str:
    return name.rpartition("/")[0]


def read(files: list[Path], training_files: list[Path], group_fields: int = 0) -> Listing:
    """One split. Classes are matched by name, because two splits may number them differently."""
    origin = files[0] if len(files) == 1 else f"{files[0]} and the shards after it"
    kind = CONTENT_COLUMNS[_content_column(files[0])]
    count = sum(_count_rows(file) for file in files)

    labels = [str(label) for file in files for label in _labels(file)]
    if 0 < len(labels) < count:
        unlabelled = count - len(labels)
        raise ValueError(f"{unlabelled:,} of the {count:,} rows of {origin} have no label.")
    classes = _classes(training_files)
    groups = _groups_by_name(files, group_fields) if group_fields else _groups_by_column(files)

    contents = (content for file in files for content in _contents(file))
    return Listing(kind, origin, count, contents, labels or None, classes, groups)


def _schema(file: Path) -> Any:
    import pyarrow.parquet as pq

    with reading(file):
        return pq.read_schema(file)


def shared_columns(files: list[Path]) -> set[str]:
    """The columns that every one of these files has."""
    columns = [set(_schema(file).names) for file in files]
    return set.intersection(*columns) if columns else set()


def _count_rows(file: Path) -> int:
    import pyarrow.parquet as pq

    with reading(file):
        return pq.read_metadata(file).num_rows


def values(file: Path, column: str, field: str | None = None) -> Iterator[Any]:
    """One column, or one `field` of it, read a few rows at a time."""
    import pyarrow.parquet as pq

    wanted = f"{column}.{field}" if field else column
    with reading(file), pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False) as opened:
        for batch in opened.iter_batches(256, columns=[wanted], use_threads=False):
            for value in batch.column(0).to_pylist():
                yield value[field] if field and value else value


def _content_column(file: Path) -> str:
    names = _schema(file).names
    for column in CONTENT_COLUMNS:
        if column in names:
            return column
    raise ValueError(f"{file} needs a column named {' or '.join(CONTENT_COLUMNS)}; it has {names}.")


def _contents(file: Path) -> Iterator[bytes]:
    """Each row's encoded image or sound."""
    for row, value in enumerate(values(file, _content_column(file))):
        content = value.get("bytes") if isinstance(value, dict) else value
        if not isinstance(content, bytes):
            raise ValueError(f"Row {row} of {file} holds no encoded file, but {value!r:.60}.")
        yield content


def _label_column(file: Path) -> str | None:
    names = _schema(file).names
    return next((column for column in LABEL_COLUMNS if column in names), None)


def _declared_classes(file: Path) -> list[str]:
    """The class names that the file's metadata gives, if any."""
    metadata = _schema(file).metadata or {}
    column = _label_column(file)
    if column is None:
        return []
    with reading(file):
        info = json.loads(metadata.get(b"huggingface", "{}")).get("info", {})
        names = info.get("features", {}).get(column, {}).get("names", [])
        uses = Counter(names)  # ImageNet has two classes called "crane"
        return [f"{name} ({i})" if uses[name] > 1 else name for i, name in enumerate(names)]


def _labels(file: Path) -> list[Any]:
    """The class of each row that has one: its declared name, or else the value in the column."""
    column = _label_column(file)
    if column is None:
        return []
    names = _declared_classes(file)
    labels = []
    for value in values(file, column):
        if value is None or value == HIDDEN_LABEL:
            continue
        has_a_name = isinstance(value, int) and 0 <= value < len(names)
        if isinstance(value, list | dict) or (names and not has_a_name):
            raise ValueError(f"{value!r:.40} in the column {column!r} of {file} is not a class.")
        labels.append(names[value] if names else value)
    return labels


def _classes(files: list[Path]) -> list[str]:
    """The classes that these files declare, or else their labels in order."""
    classes = _declared_classes(files[0])
    if not classes:
        classes = sorted({label for file in files for label in _labels(file)})
    return [str(name) for name in classes]


def _groups_by_name(files: list[Path], fields: int) -> list[int]:
    """A number for each row, which is shared by rows whose file names start with equal fields."""
    prefixes = []
    for file in files:
        for name in values(file, _content_column(file), "path"):
            prefixes.append("_".join(name.split("_")[:fields]))
    return np.unique(prefixes, return_inverse=True)[1].tolist()


def _groups_by_column(files: list[Path]) -> list[int] | None:
    """Each row's group or recording, if every file has a column for it."""
    columns = shared_columns(files)
    candidates = ["group", *RECORDING_COLUMNS] if "audio" in columns else ["group"]
    for column in candidates:
        if column in columns:
            return [group_id(group) for file in files for group in values(file, column)]
    return None

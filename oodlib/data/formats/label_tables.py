"""Folders of files whose labels are in a table, such as ``labels.csv`` or ``metadata.csv``."""

import unicodedata
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from oodlib.data.formats import folders, spreadsheets
from oodlib.data.formats.listing import SPLIT_NAMES, Listing, Parts, group_id, some, split_named_in
from oodlib.data.formats.spreadsheets import Row
from oodlib.data.samples import Split

SUFFIXES = (".csv", ".tsv")
NAME_WORDS = {"labels", "label", "metadata", *SPLIT_NAMES}  # as in labels.csv or train_labels.csv

SplitFolders = dict[Split | None, Path]


def parts(folder: Path) -> Parts:
    """The splits of a folder, or nothing if no table labels its files."""
    split_folders = folders.split_folders(folder)
    tables = _tables(folder, split_folders)
    if not tables:
        inner = folders.wrapped(folder)
        return parts(inner) if inner else {}
    labelled = next(iter(split_folders.values()), folder)
    if len(folders.subfolders(split_folders.get("train", labelled))) > 1:
        warnings.warn(
            f"The subfolders of {folder} are its classes, so {next(iter(tables))} is not read. "
            "To use the table, move those subfolders into one, such as images/.",
            stacklevel=2,
        )
        return {}

    row_of: dict[Path, Row] = {}
    for table, described in tables.items():
        row_of |= _rows_by_file(table, described)
    if not row_of:
        return {}
    files_of_split = _files_by_split(folder, split_folders, row_of)
    training_files = files_of_split.get("train") or list(row_of)
    classes = _in_order({row_of[file].label for file in training_files if file in row_of})
    return {
        split: partial(_read, files, split_folders.get(split, folder), row_of, classes)
        for split, files in files_of_split.items()
    }


def _tables_in(folder: Path) -> list[Path]:
    named = [file for file in folders.own_files(folder) if _is_named_like_a_table(file)]
    tables = [file for file in named if file.suffix.lower() in SUFFIXES]
    if named and not tables:
        warnings.warn(f'{named[0]} is not read. To use it, save it as "CSV UTF-8".', stacklevel=2)
    return tables


def _is_named_like_a_table(file: Path) -> bool:
    words = set(folders.words(file.stem))
    is_a_table = file.suffix.lower() in (*SUFFIXES, ".xlsx", ".xls", ".ods", ".jsonl")
    return is_a_table and bool(words) and words <= NAME_WORDS


def _tables(folder: Path, split_folders: SplitFolders) -> dict[Path, Path]:
    """Each table, and the folder whose files it describes: train.csv describes any train/."""
    tables = {}
    for table in _tables_in(folder):
        tables[table] = split_folders.get(split_named_in(folders.words(table.stem)), folder)
    for split_folder in split_folders.values():
        tables |= dict.fromkeys(_tables_in(split_folder), split_folder)
    return tables


def _rows_by_file(table: Path, folder: Path) -> dict[Path, Row]:
    """The row of each file in `folder` that the table gives a label."""
    rows = spreadsheets.read(table)
    if not any(row.label for row in rows):
        warnings.warn(
            f"{table} gives no labels. For that it needs a column of files' names, and one "
            f"headed {' or '.join(spreadsheets.LABEL_COLUMNS)}.",
            stacklevel=2,
        )
    finder = _Finder(folder)
    split_of_table = split_named_in(folders.words(table.stem)) or ""
    row_of: dict[Path, Row] = {}
    absent = []
    for row in rows:
        where = f"Line {row.line} of {table}"
        files = finder.find(row.file)
        if len(files) > 1:
            raise ValueError(f"{where} could mean {some(files)}. Give the file's whole path.")
        if not files:
            absent.append(f"line {row.line} ({row.file!r})")
        elif row.label:
            first = row_of.setdefault(files[0], replace(row, split=row.split or split_of_table))
            if first.label != row.label:
                raise ValueError(
                    f"{where} labels {row.file} {row.label!r}, and line {first.line} "
                    f"{first.label!r}. A file can have only one class."
                )
    if absent:
        warnings.warn(f"{table} names no file of {folder} in {some(absent)}.", stacklevel=2)
    _warn_of_spellings({row.label for row in row_of.values()}, table)
    return row_of


class _Finder:
    """Finds the files of a folder that a cell may mean."""

    def __init__(self, folder: Path) -> None:
        self.by_path: dict[str, list[Path]] = defaultdict(list)
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        for file in folders.files(folder):
            self.by_path[_plain(file.relative_to(folder).as_posix())].append(file)
            # A table may leave out the suffix, and a spreadsheet then turns 007 into 7.
            for name in {file.name, file.stem, file.stem.lstrip("0") or "0"}:
                self.by_name[_plain(name)].append(file)

    def find(self, cell: str) -> list[Path]:
        """A path may start anywhere above the folder, even on another machine."""
        steps = _plain(cell).removeprefix("./").split("/")
        for start in range(len(steps)):
            files = self.by_path.get("/".join(steps[start:]))
            if files:
                return files
        return self.by_name.get("/".join(steps), [])


def _plain(name: str) -> str:
    """A name without what differs between Windows, macOS and Linux."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _warn_of_spellings(labels: set[str], table: Path) -> None:
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[" ".join(label.casefold().split())].append(repr(label))
    alike = [" and ".join(names) for names in spellings.values() if len(names) > 1]
    if alike:
        warnings.warn(f"{table} has {some(alike)}, which are different classes.", stacklevel=2)


def _files_by_split(
    folder: Path, split_folders: SplitFolders, row_of: dict[Path, Row]
) -> dict[Split | None, list[Path]]:
    """Folders decide the splits. Without them a column does, or else the tables' names."""
    if split_folders:
        return {split: list(folders.files(path)) for split, path in split_folders.items()}
    if not any(row.split for row in row_of.values()):
        return {None: list(folders.files(folder))}

    files_of_split: dict[Split | None, list[Path]] = defaultdict(list)
    for file in _with_a_label(list(folders.files(folder)), row_of):
        split = row_of[file].split
        if split.lower() not in SPLIT_NAMES:
            raise ValueError(f"The split of {file} is {split!r}, not train, validation or test.")
        files_of_split[SPLIT_NAMES[split.lower()]].append(file)
    return files_of_split


def _with_a_label(files: list[Path], row_of: dict[Path, Row]) -> list[Path]:
    others = [file for file in files if file not in row_of]
    if others:
        warnings.warn(f"Left out, as no table gives their label: {some(others)}.", stacklevel=2)
    return [file for file in files if file in row_of]


def _in_order(labels: set[str]) -> list[str]:
    """Names in sorted order, and numbers by their value, as a model's outputs would be."""
    if all(label.isdecimal() for label in labels):
        return sorted(labels, key=int)
    return sorted(labels)


def _read(files: list[Path], origin: Path, row_of: dict[Path, Row], classes: list[str]) -> Listing:
    """One split. If no table has any of its files, it has no labels."""
    if not any(file in row_of for file in files):
        return folders.of_files(files, origin)
    files = _with_a_label(files, row_of)
    labels = [row_of[file].label for file in files]
    groups = None
    if any(row_of[file].group for file in files):
        groups = [group_id(row_of[file].group or file.name) for file in files]
    return folders.of_files(files, origin, labels, classes, groups)

"""A table of files and their labels, such as ``labels.csv``, as people really save it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from oodlib.data.formats import images, sounds
from oodlib.data.formats.listing import (
    class_key,
    left_out,
    read_text,
    reading,
    some,
    split_named_in,
    without_split,
    words,
)
from oodlib.data.samples import Split

MEDIA = images.SUFFIXES | sounds.SUFFIXES
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")  # of which we read the first two
NAMES = ("labels", "label", "metadata", "")  # with or without a split, as in train_labels.csv
DELIMITERS = "\t;|,"
# The headings of each column, best first. Files' names without a suffix need one of ID_COLUMNS.
ID_COLUMNS = ("filename", "file", "path", "image", "imagename", "imageid", "img", "id", "name")
LABEL_COLUMNS = ("label", "labels", "class", "classname", "category", "target")
NO_VALUE = ("#N/A", "N/A", "NA", "NaN", "nan", "NULL", "null")

Cells = dict[int | None, str]  # the cells of a line that are not empty, by their column
Lines = dict[int, Cells]  # by their number


class Row(NamedTuple):
    """What is known of one file."""

    label: str = ""
    split: Split | None = None
    group: str = ""


def find(folder: Path) -> list[Path]:
    """The files in a folder that are named like tables of labels."""
    tables = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in SUFFIXES]
    tables = [path for path in tables if words(path.stem) and without_split(path.stem) in NAMES]
    readable = [path for path in tables if path.suffix.lower() in SUFFIXES[:2]]
    if tables and not readable:
        raise ValueError(f'We cannot read {tables[0]}. Save it as "CSV UTF-8", or move it out.')
    return readable


def read(table: Path, files: list[Path], folder: Path, has_classes: bool) -> dict[Path, Row]:
    """The row of each of the `files` in `folder` that a table names.

    Where the folder `has_classes` (several subfolders), metadata.csv may be about anything else,
    so it gives labels only under one of their usual headings.
    """
    is_metadata = "metadata" in words(table.stem)
    own_split = split_named_in(table.stem)
    body = _body(table, may_guess=not (is_metadata and has_classes))
    index = _index(files, folder)
    rows: dict[Path, Row] = {}
    absent = []
    for line, (name, label, split, group) in body.items():
        where = f"Line {line} of {table}"
        found = _find(name, index)
        if not found:
            absent.append(f"line {line} ({name!r})")
            continue
        if len(found) > 1:
            raise ValueError(f"{where} could mean {some(found)}. Give the file's whole path.")
        if split and not split_named_in(split):
            raise ValueError(f"{where} has the split {split!r}, not train, validation or test.")
        row = Row(label, split_named_in(split) or own_split, group)
        first = rows.setdefault(found[0], row)
        if (class_key(first.label), first.split) != (class_key(label), row.split):
            raise ValueError(f"{where} gives {name} a second label or split. It can have one.")

    # If we passed over such a table, batch1/ and batch2/ would be taken for the classes.
    is_about_files = rows or any(_is_media(name) for name, *_ in body.values())
    says_nothing = set(rows.values()) <= {Row(split=own_split)}
    if is_about_files and says_nothing and not is_metadata and own_split != "test":
        raise ValueError(
            f"{table} gives no labels to the files of {folder}. Check their names, and head the "
            "column of classes 'label'; or move the table out."
        )
    left_out(absent, f"{table} names them, but {folder} lacks them")
    return rows


def _index(files: list[Path], folder: Path) -> dict[str, list[Path]]:
    """The files that a cell may mean: by their paths, which start with a slash, and by name."""
    index = defaultdict(list)
    for file in files:
        # A table may leave out the suffix, and a spreadsheet then turns 007 into 7.
        path = f"/{file.relative_to(folder).as_posix()}"
        for name in {path, file.name, file.stem, file.stem.lstrip("0") or "0"}:
            index[unicodedata.normalize("NFC", name).casefold()].append(file)
    return index


def _find(cell: str, index: dict[str, list[Path]]) -> list[Path]:
    """A path may start anywhere above the folder, even on another machine."""
    name = cell.casefold().removeprefix("./")
    paths = [f"/{name}"[slash.start() :] for slash in re.finditer("/", f"/{name}")]
    return next((index[key] for key in [*paths, name] if key in index), [])


def _body(table: Path, may_guess: bool) -> dict[int, list[str]]:
    """The file, label, split and group in each line below the header; "" for what is missing."""
    text = read_text(table)
    with reading(table):
        lines = max((_cut(text, delimiter) for delimiter in DELIMITERS), key=_count_wide)
    if len(lines) < 2:
        raise ValueError(f"{table} has no rows. Save it again, or move it out.")
    start, file_column = _start(lines)
    if file_column is None:
        return {}
    header = lines.get(start, {})
    # Tables that were joined repeat their header.
    body = {number: cells for number, cells in lines.items() if number > start and cells != header}
    label = _column(header, *LABEL_COLUMNS)
    split = _column(header, "split")
    group = _column(header, "group")
    if label is None and may_guess:  # the only other column, unless it is an index with no heading
        others = set().union(*body.values()) - {file_column, split, group}
        others = {column for column in others if not header or words(header.get(column, ""))}
        label = others.pop() if len(others) == 1 else None
    columns = (file_column, label, split, group)
    return {n: [_value(cells.get(column, "")) for column in columns] for n, cells in body.items()}


def _cut(text: str, delimiter: str) -> Lines:
    """The lines that have any text, cut at a delimiter."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    lines: Lines = defaultdict(dict)
    for cells in reader:
        for column, cell in enumerate(map(_tidy, cells)):
            if cell:
                lines[reader.line_num][column] = cell
    return lines


def _count_wide(lines: Lines) -> int:
    return sum(len(cells) > 1 for cells in lines.values())


def _tidy(cell: str) -> str:
    """A cell without what nobody sees in it, and with 3.0 written as 3. 1,000 stays as it is."""
    visible = re.sub("[\0\ufeff\u200b]", "", cell).replace("\N{NO-BREAK SPACE}", " ").strip()
    return re.sub(r"^(-?\d+)[.,](?!000$)0+$", r"\1", unicodedata.normalize("NFC", visible))


def _start(lines: Lines) -> tuple[int, int | None]:
    """The header's line, or 0 if there is none, and the column that names the files.

    The header is the last line of several cells above the first file. Any before it are titles.
    """
    wide = {number: cells for number, cells in lines.items() if len(cells) > 1} or lines
    header = 0
    for number, cells in wide.items():
        for column, cell in cells.items():
            if _is_media(cell):
                return header, column
        if _column(wide.get(header, {}), *LABEL_COLUMNS) is None:
            header = number
    for number, cells in wide.items():
        if (id_column := _column(cells, *ID_COLUMNS)) is not None:
            return number, id_column
    return 0, None


def _is_media(cell: str) -> bool:
    return Path(cell).suffix.lower() in MEDIA


def _column(header: Cells, *wanted: str) -> int | None:
    """Where the first of the `wanted` headings is. "File name" and "file_name" are "filename"."""
    for heading in wanted:
        for column, cell in header.items():
            if "".join(words(cell)) == heading:
                return column
    return None


def _value(cell: str) -> str:
    return "" if cell in NO_VALUE else cell

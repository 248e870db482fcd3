"""A table of files and their labels, as a spreadsheet or a script saves it."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from oodlib.data.formats import folders
from oodlib.data.formats.listing import reading

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's "CSV UTF-8", "Unicode Text" and "CSV"
DELIMITERS = "\t;|,"
# The headings of each column, best first. Files' names without a suffix need one of ID_COLUMNS.
ID_COLUMNS = ("filename", "file", "path", "image", "imagename", "imageid", "img", "id", "name")
LABEL_COLUMNS = ("label", "labels", "class", "classname", "category", "target")
SPLIT_COLUMNS = ("split",)
GROUP_COLUMNS = ("group",)
NO_VALUE = ("#N/A", "N/A", "NA", "NaN", "nan", "NULL", "null")

Lines = dict[int, list[str]]  # the cells of each line that has any, by the line's number


@dataclass(frozen=True)
class Row:
    """What one line says about one file. An empty or a missing cell is ""."""

    line: int
    file: str
    label: str
    split: str
    group: str


def read(table: Path) -> list[Row]:
    """The rows below the header, or none if the table has no column of files or of labels."""
    with reading(table):
        lines = _lines(table)
    start = _start(lines)
    if start is None:
        return []
    header_line, file_column = start
    headings = _headings(lines.get(header_line, []))
    body = {number: cells for number, cells in lines.items() if number > header_line}
    split_column = _column(headings, SPLIT_COLUMNS)
    group_column = _column(headings, GROUP_COLUMNS)

    label_column = _column(headings, LABEL_COLUMNS)
    if label_column is None:
        label_column = _only_other(headings, body, {file_column, split_column, group_column})
    if label_column is None:
        return []
    columns = (file_column, label_column, split_column, group_column)
    return [
        Row(number, *(_cell(cells, column) for column in columns))
        for number, cells in body.items()
        if _headings(cells) != headings  # tables that were joined repeat their header
    ]


def _lines(table: Path) -> Lines:
    """The table's cells, cut at the delimiter that divides the most lines."""
    from charset_normalizer import from_path

    decoded = from_path(table, cp_isolation=ENCODINGS, threshold=100).best()
    if decoded is None:
        raise ValueError('its text is in no encoding that we read. Save it as "CSV UTF-8".')
    cuts = [_cut(str(decoded), delimiter) for delimiter in DELIMITERS]
    return max(cuts, key=lambda lines: sum(len(cells) > 1 for cells in lines.values()))


def _cut(text: str, delimiter: str) -> Lines:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    lines = {}
    for cells in reader:
        tidy = [_tidy(cell) for cell in cells]
        if any(tidy):
            lines[reader.line_num] = tidy
    return lines


def _tidy(cell: str) -> str:
    """A cell without what nobody sees in it, and with 3.0 written as 3."""
    visible = re.sub("[\ufeff\u200b]", "", cell).replace("\N{NO-BREAK SPACE}", " ").strip()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", visible))


def _headings(cells: list[str]) -> list[str]:
    """Cells as bare words, so that "File name" and "file_name" are the same heading."""
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _column(headings: list[str], wanted: tuple[str, ...]) -> int | None:
    return next((headings.index(heading) for heading in wanted if heading in headings), None)


def _start(lines: Lines) -> tuple[int, int] | None:
    """The header's line, or 0 if there is none, and the column that names the files.

    The header is the last line of several cells above the first file. Any before it are titles.
    """
    wide = {number: cells for number, cells in lines.items() if sum(map(bool, cells)) > 1}
    header_line = 0
    for number, cells in wide.items():
        for column, cell in enumerate(cells):
            if folders.suffix_of(cell) in folders.SUFFIXES:
                return header_line, column
        if _column(_headings(wide.get(header_line, [])), LABEL_COLUMNS) is None:
            header_line = number
    for number, cells in wide.items():
        id_column = _column(_headings(cells), ID_COLUMNS)
        if id_column is not None:
            return number, id_column
    return None


def _only_other(headings: list[str], body: Lines, taken: set[int | None]) -> int | None:
    """The one column that is not `taken`, if there is just one. An index has no heading."""
    filled = {column for cells in body.values() for column, cell in enumerate(cells) if cell}
    others = [column for column in filled - taken if not headings or _cell(headings, column)]
    return others[0] if len(others) == 1 else None


def _cell(cells: list[str], column: int | None) -> str:
    if column is None or column >= len(cells) or cells[column] in NO_VALUE:
        return ""
    return cells[column]

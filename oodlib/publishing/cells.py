"""A notebook's code cells, read and run with no Jupyter.

A chapter's cell tagged "table:NAME" makes that table. It needs only those tagged "setup".
"""

import ast
import json
import linecache
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oodlib.arguments import validate

MARK = re.compile(r"^# %%(.*)\n", re.MULTILINE)  # starts a cell in jupytext's percent format
TAGS = re.compile(r"tags=(\[.*?\])")
TABLE = "table:"


@dataclass(frozen=True)
class Cell:
    """The source of a code cell, and its tags."""

    source: str
    tags: list[str]

    @property
    def tables(self) -> list[str]:
        """The names of the tables that it makes."""
        return [tag.removeprefix(TABLE) for tag in self.tags if tag.startswith(TABLE)]


def read(path: Path) -> list[Cell]:
    """The code cells of a .py or an .ipynb notebook."""
    cells = []
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".ipynb":
            for cell in json.loads(text)["cells"]:
                if cell["cell_type"] == "code":
                    tags = cell["metadata"].get("tags", [])
                    cells.append(Cell("".join(cell["source"]).strip(), tags))
            return cells
        _, *pieces = MARK.split(text)
        for mark, source in zip(pieces[::2], pieces[1::2], strict=True):
            if not re.search(r"\[(markdown|md|raw)\]", mark):
                found = TAGS.search(mark)
                cells.append(Cell(source.strip(), json.loads(found[1]) if found else []))
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a readable notebook: {error}") from error
    return cells


def tables(cells: list[Cell]) -> list[str]:
    """The names of the tables that a notebook makes, in its order."""
    return [name for cell in cells for name in cell.tables]


def parameters(cells: list[Cell]) -> dict[str, str]:
    """The names in the cell tagged "parameters", each with its default and its comment."""
    sources = [cell.source for cell in cells if "parameters" in cell.tags]
    return dict(re.findall(r"^(\w+) *(?::[^=\n]*)?= *(.*)", "\n".join(sources), re.MULTILINE))


def default(line: str) -> Any:
    """The value in a line from `parameters`; None if it is no literal."""
    try:
        return ast.literal_eval(line)
    except (ValueError, SyntaxError):
        return None


def needed(cells: list[Cell], names: Collection[str]) -> list[Cell]:
    """The cells that make these tables, with the parameters and the set-up above the last."""
    validate.all_known("table", names, tables(cells))
    places = [place for place, cell in enumerate(cells) if set(cell.tables) & set(names)]
    return [
        cell
        for place, cell in enumerate(cells[: places[-1] + 1])
        if place in places or {"parameters", "setup"} & set(cell.tags)
    ]


def execute(cells: list[Cell], values: Mapping[str, Any]) -> dict[str, Any]:
    """Run cells in this process, with `values` for their parameters. Returns their variables."""
    variables: dict[str, Any] = {"__name__": "__main__"}
    for cell in cells:
        name = f"<cell {hash(cell.source):x}>"
        linecache.cache[name] = (0, None, cell.source.splitlines(True), name)  # for a traceback
        exec(compile(cell.source, name, "exec"), variables)
        if "parameters" in cell.tags:
            variables.update(values)
    return variables

"""The tables of an executed notebook as CSV files, with the run's parameters as columns."""

import ast
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from oodlib import _handover
from oodlib.publishing.notebooks import Notebook, parameters_of
from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text

HEADING = re.compile(r"^#+ +(.+)$", re.MULTILINE)
CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)
LONGEST_NAME = 40


def take_out(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Remove what the notebook has handed over, and return each table under its section's name.

    A table that is handed over twice, for a figure and then for a page's table, is returned once.
    """
    parameters = _defaults(notebook) | dict(given)
    section = "table"
    seen = set()
    tables: dict[str, pd.DataFrame] = {}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            headings = HEADING.findall(CODE_BLOCK.sub("", cell.source))
            section = _file_name(headings[-1]) if headings else section
        for output in list(cell.get("outputs", [])):
            content = output.get("data", {})
            if _handover.PARAMETERS in content:  # the values in use, where None meant the profile's
                parameters |= content[_handover.PARAMETERS]
                cell.outputs.remove(output)
            elif _handover.TABLE in content:
                text = content[_handover.TABLE]
                if text not in seen:
                    tables[_unused(section, tables)] = _with_parameters(text, parameters)
                seen.add(text)
                cell.outputs.remove(output)
    return tables


def write(tables: Mapping[str, pd.DataFrame], notebook: Path) -> list[Path]:
    """Write each table beside the notebook, as NOTEBOOK.SECTION.csv."""
    paths = []
    for name, table in tables.items():
        path = notebook.with_suffix(f".{name}.csv")
        with filesystem.atomically(path) as scratch:
            table.to_csv(scratch, index=False, encoding="utf-8", lineterminator="\n")
        paths.append(path)
    return paths


def _defaults(notebook: Notebook) -> dict[str, Any]:
    """Each parameter's default. One that is computed is given as it is written."""
    defaults = {}
    for cell in notebook.cells:
        for name, assignment in parameters_of(cell).items():
            written = ast.unparse(assignment.value) if assignment.value else "None"
            try:
                defaults[name] = ast.literal_eval(written)
            except ValueError:
                defaults[name] = written
    return defaults


def _file_name(heading: str) -> str:
    return "-".join(re.findall(r"\w+", heading.lower()))[:LONGEST_NAME].rstrip("-") or "table"


def _unused(name: str, taken: Mapping[str, object]) -> str:
    unused = name
    number = 1
    while unused in taken:
        number += 1
        unused = f"{name}-{number}"
    return unused


def _with_parameters(csv: str, parameters: Mapping[str, Any]) -> pd.DataFrame:
    """The table after a column for each parameter: "run_NAME" where it has a NAME of its own."""
    table = pd.read_csv(io.StringIO(csv), dtype=str, na_filter=False)  # every cell stays as it is
    columns = {
        f"run_{name}" if name in table else name: _cell(value) for name, value in parameters.items()
    }
    return pd.concat([pd.DataFrame(columns, index=table.index), table], axis="columns")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple):
        return as_text(", ".join(map(str, value)))
    return as_text(str(value))

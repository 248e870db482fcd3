"""A table by its fixed name: the chapter that makes it, and running its cell."""

import tempfile
from pathlib import Path

import pandas as pd

from oodlib.arguments import validate
from oodlib.experiments.lab.lab import Lab
from oodlib.publishing import cells, notebooks
from oodlib.results import records
from oodlib.system import environ


def chapters() -> dict[str, dict[str, Path]]:
    """For each table: the notebook that makes it, by the study that the notebook is about."""
    found: dict[str, dict[str, Path]] = {}
    for path in map(notebooks.find, notebooks.names()):
        code = cells.read(path)
        study = cells.default(cells.parameters(code).get("study", ""))
        for table in cells.tables(code):
            found.setdefault(table, {}).setdefault(study, path)
    return found


def chapter_for(study: str, by_study: dict[str, Path]) -> Path:
    """Of the notebooks that make a table, that of this study, or else the first."""
    return by_study.get(study) or next(iter(by_study.values()))


def run(name: str, lab: Lab) -> pd.DataFrame:
    """Make a table by running its chapter's own cell, with the parameters of this lab.

    The table has one row for each measurement: `task`, `seed`, `network`, columns that say what
    was measured, then `metric`, `value` (rates are fractions), `n`, and the 95% bootstrap interval
    `low` to `high` where there is one. A set that is missing gets one row, "missing".
    """
    known = chapters()
    validate.all_known("table", [name], known)
    with tempfile.TemporaryDirectory() as folder:
        notebook = chapter_for(lab.study, known[name])
        with environ.variables({"OODLIB_RUNS": folder}):
            needed = cells.needed(cells.read(notebook), [name])
            cells.execute(needed, lab.parameters | {"_memory": lab.memory})
        [record] = records.in_folder(Path(folder))
        return record.table

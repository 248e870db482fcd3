"""Running an experiment by its name, and finding its recorded runs."""

from collections.abc import Iterable

import pandas as pd

from oodlib import store
from oodlib.experiments.running.bindings import find
from oodlib.experiments.running.bindings.experiment import Part
from oodlib.experiments.running.lab import Lab
from oodlib.results import comparison, rows


def run(name: str, lab: Lab) -> pd.DataFrame:
    """Call an experiment's table functions with the lab's arguments, through the store.

    The table has one row for each measurement: `task`, `seed`, columns that say what was
    measured, then `metric`, `value` (rates are fractions), `n`, and the 95% bootstrap interval
    `low` to `high` where there is one. A set that is missing gets one row, "missing".
    """
    experiment = find(name)
    if lab.study not in experiment.studies:
        raise ValueError(f"{name} needs a lab from configure({experiment.studies[0]!r}).")
    return joined(lab, [compute_part(name, lab, part) for part in parts(name, lab)])


def parts(name: str, lab: Lab) -> list[Part]:
    """An experiment's parts, without those of a candidate that cannot be downloaded."""
    lab._downloaded(lab.settings.outliers)
    return find(name).parts(lab)


def compute_part(name: str, lab: Lab, part: Part, *, force: bool = False) -> list[rows.Row]:
    """The rows of one part of an experiment: from the store if they are there, unless `force`."""
    measured: list = []
    for call in find(name).calls(lab, part):
        function = call.func if force else store.cached(call.func)
        measured += function(*call.args, **call.keywords).to_dict("records")
    return rows.about(measured, **part.columns)


def joined(lab: Lab, parts: Iterable[list[rows.Row]]) -> pd.DataFrame:
    """The rows of all the parts, as one labelled table."""
    return lab.labelled(rows.table([row for part in parts for row in part]))


def against_paper(name: str, *, study: str | None = None, strongest: bool = False) -> pd.DataFrame:
    """One experiment's published numbers and every record of it, in one table.

    It has the columns of `run`, and five more: `source` ("Paper", "Ours (laptop)" or
    "Yours (...)"), `paper_task` (the task that a stand-in takes the place of), `note`, and each
    record's `profile` and `study`, which are empty in the paper's rows.
    Each resize gets a source of its own, and so do seeds with other settings, data or devices.
    Song's tables include the records on the published DenseNet and on the small robust network.
    With `strongest`, our rows for each task are only those of the strongest profile that has it.
    """
    return comparison.against_paper(name, study or find(name).studies[0], strongest=strongest)

"""Running an experiment: settings in, a tidy table out."""

import ast
import math
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pandas as pd

from oodlib import _checks, _devices, models
from oodlib.experiments import rows, store
from oodlib.experiments.lab import Lab, open_lab
from oodlib.experiments.registry import find


def _injected_parameters() -> list[str]:
    """The names that papermill has set in this kernel. By itself, it only warns of a wrong one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cells = shell.user_ns.get("In", []) if shell else []
    injected = [cell for cell in cells if cell.startswith("# Parameters\n")]
    nodes = ast.walk(ast.parse(injected[-1] if injected else ""))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def configure(study: str, *, profile: str = "demo", **parameters: Any) -> Lab:
    """Check a notebook's parameters, and return the lab that they describe.

    Args:
        study: "moons", "abbasi", "sound" or "song".
        profile: "demo", "laptop", "paper", or the path of a TOML file.
        **parameters: Settings to change. None means the profile's value. Text is parsed to the
            setting's type, so "8/255", "false" and "[1, 2]" all work.
    """
    known = ["profile", *parameters]
    for name in _injected_parameters() if parameters else ():
        if name not in known:
            raise _checks.unknown("parameter", name, known)
    return open_lab(study, "demo" if profile is None else str(profile), parameters)


def compute_part(name: str, lab: Lab, part: tuple, *, force: bool = False) -> pd.DataFrame:
    """One part of an experiment: from the store if it is there, unless `force`."""
    experiment = find(name)

    def compute() -> pd.DataFrame:
        return pd.DataFrame(experiment.function(lab, *part))

    if force:
        return compute()
    device = _devices.choose(lab.settings.device).type
    ingredients = (part, experiment.settings(lab), experiment.fingerprints(lab), device)
    return store.table(name, ingredients, experiment.function.__module__, compute)


def joined(lab: Lab, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The parts as one table, with the task, the seed and a row for each missing set."""
    measured: list[dict] = [row for part in parts for row in part.to_dict("records")]
    blank = {column: "" for column, value in measured[0].items() if isinstance(value, str)}
    for absent in lab.missing:
        column = "outliers" if absent in lab.settings.outliers else "ood_set"
        if column in blank and absent in (*lab.settings.outliers, *lab.settings.test_sets):
            measured.append(blank | {column: absent} | rows.row("missing", math.nan, 0))
    table = pd.DataFrame(rows.about(measured, task=lab.task_name, seed=lab.settings.seed))
    return table[[c for c in table.columns if c not in rows.MEASURES] + rows.MEASURES]


def sharing(name: str) -> AbstractContextManager:
    """The block in which to compute an experiment's parts one after another."""
    return models.shared_passes() if find(name).shares_passes else nullcontext()


def run(name: str, lab: Lab) -> pd.DataFrame:
    """Run an experiment, or fetch its table from the store.

    The table has one row for each measurement: `task`, `seed`, columns that say what was
    measured, then `metric`, `value` (rates are fractions), `n`, and the 95% bootstrap interval
    `low` to `high` where there is one. A set that is missing gets one row, "missing".
    """
    experiment = find(name)
    if lab.study not in experiment.studies:
        raise ValueError(f"{name} needs a lab from configure({experiment.studies[0]!r}).")
    with sharing(name):
        return joined(lab, [compute_part(name, lab, part) for part in experiment.parts(lab)])

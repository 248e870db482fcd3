"""The list of experiments, and running one: settings in, a tidy table out."""

import ast
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from oodlib import _checks, _devices
from oodlib.experiments import (
    attack,
    calibration,
    corruption,
    detection,
    fgs,
    moons,
    protection,
    rejection,
    robustness,
    rows,
    store,
)
from oodlib.experiments.lab import Lab, open_lab


@dataclass(frozen=True)
class Experiment:
    """A function from a lab to rows, the studies that it belongs to, and the settings it reads."""

    function: Callable[[Lab], list[rows.Row]]
    studies: tuple[str, ...]
    uses: str

    def settings(self, lab: Lab) -> dict[str, Any]:
        """The values of the settings that the result depends on."""
        return {name: getattr(lab.settings, name) for name in ["seed", *self.uses.split()]}


_DATA = "network recipe size paper_sound epochs outliers test_sets outlier_samples test_samples"
_METRICS = f"{_DATA} reference_samples k standardize"
_RETRAIN = "from_scratch tuning_steps outlier_weight outlier_ratio"
_DETECT = (
    f"{_DATA} {_RETRAIN} resamples methods validation_sets fit_samples tuning_samples "
    "objectosphere svdd_width paper_detectors"
)
_ATTACK = "attack_sets attack_samples epsilon steps attack_lambdas"
_ROBUST = "epsilon training_steps robust_steps"
ABBASI, SONG = ("abbasi", "sound"), ("song",)

EXPERIMENTS = {
    "moons": Experiment(moons.moons, ("moons",), "noise epochs outlier_samples outlier_weight"),
    "protection": Experiment(protection.protection, ABBASI, _METRICS),
    "sensitivity": Experiment(protection.sensitivity, ABBASI, f"{_METRICS} k_values"),
    "rejection": Experiment(
        rejection.rejection, ABBASI, f"{_DATA} {_RETRAIN} gap_weight resamples"
    ),
    "calibration": Experiment(calibration.calibration, ABBASI, f"{_DATA} {_RETRAIN} resamples"),
    "fgs": Experiment(
        fgs.fgs, ("abbasi",), f"{_METRICS} {_RETRAIN} epsilon alpha_count attack_samples"
    ),
    "detection": Experiment(detection.detection, SONG, _DETECT),
    "architecture": Experiment(
        detection.architecture, SONG, f"{_DETECT} second_network second_epochs"
    ),
    "corruption": Experiment(
        corruption.corruption, SONG, f"{_DETECT} severities corruption_samples"
    ),
    "attack": Experiment(attack.attack, SONG, f"{_DETECT} {_ATTACK}"),
    "strength": Experiment(attack.strength, SONG, f"{_DETECT} {_ATTACK} sweep_samples"),
    "robust": Experiment(robustness.robust, SONG, f"{_DETECT} {_ROBUST} pgd_samples"),
    "robust-attack": Experiment(robustness.robust_attack, SONG, f"{_DETECT} {_ATTACK} {_ROBUST}"),
    "tradeoff": Experiment(
        robustness.tradeoff, SONG, f"{_DETECT} {_ATTACK} {_ROBUST} pgd_samples training_shares"
    ),
    "mixing": Experiment(robustness.mixing, SONG, f"{_DATA} from_scratch {_ROBUST}"),
}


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


def find(name: str) -> Experiment:
    """The experiment of this name."""
    if name not in EXPERIMENTS:
        raise _checks.unknown("experiment", name, EXPERIMENTS)
    return EXPERIMENTS[name]


def compute(name: str, lab: Lab) -> pd.DataFrame:
    """Run an experiment, without looking for its table in the store."""
    measured = find(name).function(lab)
    blank = {column: "" for column, value in measured[0].items() if isinstance(value, str)}
    for absent in lab.missing:
        column = "outliers" if absent in lab.settings.outliers else "ood_set"
        if column in blank and absent in (*lab.settings.outliers, *lab.settings.test_sets):
            measured.append(blank | {column: absent} | rows.row("missing", math.nan, 0))
    table = pd.DataFrame(rows.about(measured, task=lab.task_name, seed=lab.settings.seed))
    return table[[c for c in table.columns if c not in rows.MEASURES] + rows.MEASURES]


def run(name: str, lab: Lab) -> pd.DataFrame:
    """Run an experiment, or fetch its table from the store.

    The table has one row for each measurement: `task`, `seed`, columns that say what was
    measured, then `metric`, `value` (rates are fractions), `n`, and the 95% bootstrap interval
    `low` to `high` where there is one. A set that is missing gets one row, "missing".
    """
    experiment = find(name)
    if lab.study not in experiment.studies:
        raise ValueError(f"{name} needs a lab from configure({experiment.studies[0]!r}).")
    device = _devices.choose(lab.settings.device).type
    ingredients = (experiment.settings(lab), lab.fingerprints(), lab.missing, device)
    return store.table(
        name, ingredients, experiment.function.__module__, lambda: compute(name, lab)
    )

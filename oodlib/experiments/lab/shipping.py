"""Whether a training that a lab is about to start is one whose result comes with the package.

Sets count by their names, so that any copy of the data finds the same networks. Any other change,
to a setting or to a page's own loss, gives another description, and the lab trains.
"""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from oodlib import data, training
from oodlib.data.named import transfer
from oodlib.experiments.lab.sets import LabData
from oodlib.models import shipped
from oodlib.models.saving import fingerprint
from oodlib.training.ingredients import with_own_code

#: The chapters' own objectives, by their `digest`, while they do just what their parents do.
UNEDITED = {"930510c92ac8a9be": "WorstCaseLoss"}


def digest(kind: type) -> str:
    """A hash of the source of a page's class and of all that it uses, whatever their comments."""

    def source(function: Callable) -> str:
        try:
            return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
        except (OSError, SyntaxError):  # it is in no cell of ours
            return ""

    return hashlib.sha256(repr(with_own_code((kind,), source)).encode()).hexdigest()[:16]


def of_network(
    lab: LabData,
    objective: training.Objective,
    recipe: training.Recipe,
    start: nn.Module | None,
    seed: int,
) -> str:
    """The description of a classifier's training."""
    steps = recipe.steps(len(lab.task.train))
    origin = lab.settings.network if start is None else fingerprint(start.state_dict())[:16]
    how = f"{_described(lab, objective)} for {steps} steps of {replace(recipe, epochs=1)}"
    return f"{origin} on {_task(lab)}, seed {seed}: {how}"


def of_detector(lab: LabData, kind: type, options: Mapping[str, Any], count: int) -> str:
    """The description of the training of a detector's own network, on `count` images."""
    return f"{_described(lab, kind)} on {count} of {_task(lab)}: {sorted(options.items())}"


def _task(lab: LabData) -> str:
    return f"{lab.task_name} at {lab.settings.size} px"


def _described(lab: LabData, value: object) -> str:
    """An objective with its fields, or one of those."""
    if isinstance(value, training.Objective):
        fields = ", ".join(f"{name}={_described(lab, one)}" for name, one in vars(value).items())
        return f"{_described(lab, type(value))}({fields})"
    if isinstance(value, type):
        if value.__module__.startswith("oodlib."):
            return value.__name__
        return value.__bases__[0].__name__ if digest(value) in UNEDITED else "the user's own"
    if isinstance(value, data.Samples):
        candidates = lab.candidates if lab.present(lab.settings.outliers) else {}
        sets = {name: splits.train.inputs for name, splits in candidates.items()}
        if len(sets) > 1:
            sets["+".join(sets)] = torch.cat(list(sets.values()))
        names = (name for name, inputs in sets.items() if torch.equal(inputs, value.inputs))
        settings = lab.settings
        count = len(value) if settings.equal_candidates else f"up to {settings.outlier_samples}"
        return f"{count} of {next(names, 'another set')}, {settings.resize}"
    return repr(value)


def find(lab: LabData, describe: Callable[[], str]) -> str | None:
    """The name of the shipped file whose training has this description, unless we `retrain`."""
    listed = shipped.NETWORKS | shipped.DETECTORS
    if lab.task_name not in {one.task for one in listed.values()} or lab.settings.retrain:
        return None
    name = {one.training: name for name, one in listed.items()}.get(describe())
    if name:
        message = f"Using the shipped {name}. With retrain=true, it is trained here."
        lab.once(("shipped", name), lambda: transfer.say(message))
    return name

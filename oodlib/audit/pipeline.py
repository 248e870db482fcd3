"""An audit from start to finish: check the arguments, train if need be, measure, and report."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from oodlib import models
from oodlib.audit import cautions, sets, stand_ins, subject
from oodlib.audit.classifiers import Model
from oodlib.audit.measurements import Audit, attempt
from oodlib.audit.plan import Plan
from oodlib.audit.report import Report, saved
from oodlib.data.tasks import Set, Task
from oodlib.detectors import methods

COLUMNS = ["detector", "ood_set", "condition", "metric", "value", "n", "low", "high"]


def run(
    data: Set | Task,
    model: Model | None = None,
    *,
    ood: sets.Sets = (),
    conditions: Sequence[str] | None = None,
    detectors: Sequence[methods.Choice] | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Report:
    """Test every applicable detector on clean, corrupted and attacked OOD inputs, and choose one.

    Args:
        data: The ID data: a name, a path, a `data.Task` or `data.Samples`. Only a backbone can do
            without labels.
        model: Its classifier, or a backbone: an `nn.Module`, a file from `models.save`,
            "package.module:factory", or what `models.pretrained` takes. It is not changed.
            Without one, a classifier is trained.
        ood: The OOD sets: names, paths or `data.Samples`, in a list or in a dict that names them.
            Without any, built-in sets are tried, by default only clean. They show little.
        conditions: Any of "clean", "corrupted" and "attacked"; by default, all that can work.
            A backbone is tested only clean, unless you ask for more.
        detectors: Names, or subclasses of `detectors.Detector`; by default, all that can work.
        out: A folder to save the report in after each condition, so that the clean results are
            there before the slow ones.

    Keyword Args:
        tpr: The share of new ID inputs that the threshold is to accept; 0.95 by default.
        confidence: The chance that it accepts at least so many. Without it, it does on average.
        limit: The most inputs in each half of an OOD set; 1,000 by default.
        epsilon: The attack's budget; 8/255 by default. Vectors are attacked only if it is given.
        size: The side of the images; by default the model's, or 32 for one that we train.
        mean: The mean that a model of your own subtracts from pixels in [0, 1].
        std: The standard deviation that it then divides by.
        layers: The model's feature layers; by default, the input of its last `nn.Linear`.
        validation: ID data that the model was not trained on, to set the threshold on.
        unseen: Says that the model was trained on none of `data`. A model of your own needs this,
            `validation` or a test split.
        network: The network to train, as "vgg16" or "densenet depth=40".
        epochs: How long to train it.
        mirror: Whether its training may mirror the images.
        seed: Fixes the result; 0 by default.
        device: By default, the best one present.
        say: Is told about progress, as `print` may be.
    """
    ood_sets = sets.named(ood)
    choices = [methods.parse(one) for one in dict.fromkeys(sets.listed(detectors))]
    plan = Plan(
        detectors=choices, conditions=sets.listed(conditions), has_ood=bool(ood_sets), **options
    )
    reports = _reports(data, model, ood_sets, plan)
    *_, last = saved(reports, Path(out), plan.say) if out else reports
    return last


def _reports(
    data: Set | Task, model: Model | None, given: dict[str, Set], plan: Plan
) -> Iterator[Report]:
    """A report after each condition."""
    doubts: list[str] = []
    with cautions.collected(doubts):  # mistakes are found here, before any training
        audited = subject.with_unseen_splits(subject.load(data, model, plan))
        task = audited.task
        plan.position(len(task.validation))
        to_come = plan.later_conditions(audited)
        limit = plan.limit
        if not given:
            given = stand_ins.for_task(task, plan.seed)
            limit = min(limit, stand_ins.BACKBONE_HALF if audited.is_backbone else stand_ins.HALF)
        loaded = sets.load_sets(given, task, task.test_set)
        halves = {name: sets.halves(name, loaded[name], limit, plan.seed) for name in loaded}

    with cautions.collected(doubts):
        audited = subject.trained(audited)
        with models.shared_passes():
            audit = Audit(audited, plan, halves)
            tables = [table.assign(condition="clean") for table in audit.clean()]
        for sentence in cautions.about(audit):
            warnings.warn(sentence, stacklevel=1)

    while True:
        untested = [f"The {name} inputs have not been tested yet." for name in to_come]
        table = pd.concat(tables, ignore_index=True)[COLUMNS]
        yield Report(table, tuple(dict.fromkeys(doubts + untested)), audit)
        if not to_come:
            return
        condition = to_come.pop(0)
        with (
            cautions.collected(doubts),
            attempt(f"the {condition} inputs", was_asked_for=bool(plan.conditions)),
        ):
            tables += [table.assign(condition=condition) for table in getattr(audit, condition)()]

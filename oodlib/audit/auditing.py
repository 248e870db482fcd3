"""An audit from start to finish: check the arguments, train if need be, measure, and report."""

import math
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from oodlib.audit import cautions, plans, sets, stand_ins, subject, usage
from oodlib.audit.foreign import PerChannel
from oodlib.audit.measuring import Audit
from oodlib.audit.report import DETECTOR, PAGE, Report, check_folder, set_aside, write
from oodlib.audit.resolving import Model
from oodlib.data import Task
from oodlib.data.tasks import FOR_TESTING
from oodlib.detectors import methods
from oodlib.hardware import devices


def run(
    data: sets.Set | Task,
    model: Model | None = None,
    *,
    ood: sets.Sets = (),
    conditions: Sequence[str] | None = None,
    detectors: Sequence[methods.Choice] | None = None,
    tpr: float = 0.95,
    confidence: float | None = None,
    limit: int = 1000,
    epsilon: float | None = None,
    size: int | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    layers: Sequence[str] | None = None,
    validation: sets.Set | None = None,
    network: str | None = None,
    epochs: float | None = None,
    mirror: bool = False,
    seed: int = 0,
    device: devices.Device = None,
    out: str | Path | None = None,
    say: sets.Say = sets.silent,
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
        tpr: The share of new ID inputs that the threshold is to accept.
        confidence: The chance that it accepts at least so many. With None, it does on average.
        limit: The most inputs in each half of an OOD set.
        epsilon: The attack's budget; 8/255 by default. Vectors are attacked only if it is given.
        size: The side of the images; by default the model's, or 32.
        mean: The mean that a model of your own subtracts from pixels in [0, 1].
        std: The standard deviation that it then divides by.
        layers: The model's feature layers; by default, the input of its last `nn.Linear`.
        validation: ID data that the model was not trained on, to set the threshold on.
        network: The network to train, as "vgg16" or "densenet depth=40".
        epochs: How long to train it.
        mirror: Whether its training may mirror the images.
        seed: Fixes the result.
        device: By default, the best one present.
        out: A folder to save the report in after each condition, so that the clean results are
            there before the slow ones.
        say: Is told about progress, as `print` may be.
    """
    folder = None if out is None else Path(out)
    if folder:
        check_folder(folder)
    plan = plans.asked(
        conditions=conditions,
        detectors=detectors,
        tpr=tpr,
        confidence=confidence,
        has_ood=bool(sets.listed(ood)),
        limit=limit,
        epsilon=epsilon,
        seed=seed,
        device=device,
    )
    with sets.naming_broken_files_of([validation, *sets.listed(ood)], FOR_TESTING):
        audited = subject.load(
            data,
            model,
            size=size,
            mean=mean,
            std=std,
            layers=layers,
            validation=validation,
            network=network,
            epochs=epochs,
            mirror=mirror,
            seed=seed,
            device=device,
            say=say,
        )
    plan = plans.possible(plan, audited)
    if plan.has_ood:
        ood_sets = sets.load_sets(ood, audited.task, audited.task.test_set)
    else:
        ood_sets = stand_ins.load(audited.task, few=audited.classifier.is_backbone, seed=seed)
    audit = Audit(audited, ood_sets, plan)

    doubts = _warned(cautions.about(audit, own_validation=validation is not None))
    say(_estimate(audit))

    audit.subject = subject.trained(audited, seed=seed, device=device, say=say)
    for done, condition in enumerate(plan.conditions, start=1):
        say(f"Testing on {condition} inputs")
        audit.measure(condition)
        if condition == "clean":
            doubts += _warned(cautions.about_accuracy(audit))
            doubts += _warned(cautions.about_resizing(audit))
        if condition == "attacked":
            doubts += _warned(cautions.about_gradients(audit))
        to_come = [
            f"The {name} inputs have not been tested yet." for name in plan.conditions[done:]
        ]
        report = Report(audit, doubts + to_come)
        if folder:
            if condition == "clean":
                set_aside(folder, say)
            write(report, folder)
            say(f"Wrote {folder / PAGE}")
    command = usage.command(audit, str(folder / DETECTOR)) if folder else None
    if command:
        say(f"To score new files: {command}")
    return report


def _warned(doubts: Iterable[str]) -> list[str]:
    sentences = list(doubts)
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=3)
    return sentences


def _estimate(audit: Audit) -> str:
    times = [f"{condition} {_duration(seconds)}" for condition, seconds in audit.seconds().items()]
    after = "" if audit.subject.classifier.is_given else ", after training"
    return (
        f"Estimated time{after}: {', '.join(times)}. "
        "To shorten it, use --conditions, --detectors or --limit."
    )


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 90 else f"{seconds / 60:.0f} min"

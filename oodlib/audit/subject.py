"""What a ranking or an audit is about: the user's task, and a model for it."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from scipy.optimize import linear_sum_assignment
from torch import nn

from oodlib import data, models, training
from oodlib.audit import classifiers, sets, trainer
from oodlib.audit.options import Options
from oodlib.data import copies
from oodlib.data.formats.listing import some
from oodlib.data.tasks import MAX_VALIDATION, Set
from oodlib.models.hub import Pretrained
from oodlib.models.outputs import is_headless

STEADY = 100  # with fewer inputs, a threshold is rough


@dataclass(frozen=True, eq=False)
class Subject:
    """A task, with a backbone or with a classifier for the task's classes.

    Attributes:
        given: The ``--model`` as the user gave it; None if we train the model.
        wrapping: The arguments of `models.wrap` that a foreign model has been wrapped in.
    """

    model: nn.Module
    task: data.Task
    wrapping: dict[str, Any]
    given: classifiers.Model | None
    options: Options

    @property
    def is_backbone(self) -> bool:
        """Whether the model gives an embedding, and no logits."""
        return is_headless(self.model)

    @property
    def has_dustbin(self) -> bool:
        """Whether the model is an A-CNN."""
        return getattr(self.model, "dustbin", False)


def load(id_data: Set | data.Task, given: classifiers.Model | None, options: Options) -> Subject:
    """The task and the user's model, checked against each other.

    Without a model, the subject has an untrained one, so that every mistake is found before
    `trained` spends time on it.
    """
    if given is None:
        options.refuse(["mean", "std"], "our networks normalise inside")
        task = sets.load_task(id_data, options)
        model = trainer.untrained(task, options)
        wrapping: dict[str, Any] = {}
    else:
        model, task, wrapping = classifiers.with_task(given, id_data, options)
    if options.validation is not None:
        task = sets.with_validation(task, options.validation)
    subject = Subject(model, task, wrapping, given, options)

    outputs = classifiers.width(model, task) - subject.has_dustbin
    if not subject.is_backbone and outputs != len(task.train.classes):
        raise ValueError(
            f"The model has {outputs} outputs, but {task.name} has {len(task.train.classes)} "
            "classes. If the outputs are an embedding, set model.headless = True."
        )
    if options.layers:  # a wrong name is found now
        models.features(model, task.train.inputs[:4], layers=options.layers, device="cpu")
    return subject


def _may_have_seen_the_training_split(subject: Subject) -> bool:
    """Whether the model may have been trained on what we cut from the training data."""
    model = subject.model
    if subject.given is None:
        return False
    if isinstance(model, Pretrained) and model.headless:
        return Path(model.source).is_absolute()  # a public backbone was not made for this task
    # One of our networks remembers the fingerprint of what it was trained on.
    trains = [replace(subject.task.train, mirror=mirror) for mirror in (False, True)]
    return getattr(model, "trained_on", None) not in [train.fingerprint() for train in trains]


def with_unseen_validation(subject: Subject) -> Subject:
    """The subject with ID data for the threshold that the model has not seen, if there is any."""
    task = subject.task
    doubted = set(task.held_out if _may_have_seen_the_training_split(subject) else ())
    half = min(len(task.test) // 2, MAX_VALIDATION)
    if subject.options.validation is not None:
        doubted.discard("validation")
    elif doubted == {"validation"} and half >= sets.FEWEST_HELD_OUT:
        test, validation = copies.grouped(task.test).hold_out(half)
        return replace(subject, task=replace(task, validation=validation, test=test))
    elif subject.is_backbone:  # the threshold needs the inputs more than the detector does
        task = sets.with_held_out(task, STEADY)

    if doubted:
        warnings.warn(
            f"The {' and '.join(sorted(doubted))} inputs were cut from {task.name}. If the model "
            "was trained on them, the threshold is too strict or the results are too good. Put ID "
            "data that it has not seen in a test/ folder.",
            stacklevel=1,
        )
    return replace(subject, task=task)


def trained(subject: Subject) -> Subject:
    """The subject with its classifier trained, and its accuracy checked."""
    subject.options.say(sets.describe(subject.task))
    if subject.given is None:
        model = trainer.trained(subject.model, subject.task, training.Plain(), subject.options)
        subject = replace(subject, model=model)
    if not subject.is_backbone:
        _check_accuracy(subject)
    return subject


def _check_accuracy(subject: Subject) -> None:
    """Refuse a user's model that guesses, or whose classes are in another order."""
    test = subject.task.test
    logits = models.logits(subject.model, test.inputs, device=subject.options.device)
    count = logits.shape[1]
    pairs = count * data.labels_of(test) + logits.argmax(1)
    confusion = torch.bincount(pairs, minlength=count**2).view(count, count)
    right = int(confusion.trace())
    accuracy = right / len(test)
    subject.options.say(f"Test accuracy: {accuracy:.1%}")

    near_chance = 0.1 + 0.9 / len(test.classes)  # a tenth of the way from guessing to perfection
    mended = confusion[linear_sum_assignment(confusion, maximize=True)].sum() - right
    is_misordered = mended >= max(5, (len(test) - right) / 2)
    if subject.given is not None and (accuracy <= near_chance or is_misordered):
        why = "far more if its outputs are reordered" if is_misordered else "near chance"
        raise ValueError(
            f"The model's accuracy is {accuracy:.1%}, which is {why}. Check --size, --mean and "
            f"--std, and that its outputs are in this order: {some(test.classes)}."
        )
    balanced = (confusion.diag() / confusion.sum(1)).nanmean()
    if balanced <= near_chance:
        warnings.warn(
            f"Averaged over the classes, the model's accuracy is {balanced:.1%}, near chance. "
            "These results mean little until it has more data or training.",
            stacklevel=1,
        )

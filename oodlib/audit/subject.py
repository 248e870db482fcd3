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
        task = sets.load_task(id_data, options)
        model = trainer.untrained(task, options)
        wrapping: dict[str, Any] = {}
    else:
        model, task, wrapping = classifiers.with_task(given, id_data, options)
    if isinstance(model, models.Network):
        options.refuse(["mean", "std"], "our networks normalise inside")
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
    if given is not None and not subject.is_backbone:
        _check_accuracy(subject)
    return subject


def _may_have_seen_the_training_split(subject: Subject) -> bool:
    """Whether the model may have been trained on what we cut from the training data."""
    model, train = subject.model, subject.task.train
    if subject.given is None or subject.options.unseen:
        return False
    if subject.is_backbone:  # it can have been fine-tuned only here, and on labels
        is_public = isinstance(model, Pretrained) and not Path(model.source).is_absolute()
        return not is_public and train.labels is not None
    # One of our networks remembers the fingerprint of what it was trained on.
    ours = [replace(train, mirror=mirror).fingerprint() for mirror in (False, True)]
    return getattr(model, "trained_on", None) not in ours


def with_unseen_splits(subject: Subject) -> Subject:
    """The subject with validation and test splits that its model was not trained on.

    If only one of the two is sure to be unseen, each gets half of it.
    """
    task = subject.task
    if task.held_out and _may_have_seen_the_training_split(subject):
        if task.held_out == ("validation", "test"):
            raise ValueError(
                f"{task.name} has no test split. If the model was trained on it, a threshold set "
                "there would reject too many new inputs. Give ID data that the model has not "
                "seen, with --validation or in a test/ folder. If it has seen none, say --unseen."
            )
        unseen = copies.grouped(task.validation if "test" in task.held_out else task.test)
        test, validation = unseen.hold_out(min(len(unseen) // 2, MAX_VALIDATION))
        task = replace(task, validation=validation, test=test)
    elif subject.is_backbone:  # the threshold needs the inputs more than the detector does
        task = sets.with_held_out(task, STEADY)
    return replace(subject, task=task)


def trained(subject: Subject) -> Subject:
    """The subject with its classifier trained, unless the user gave one."""
    subject.options.say(sets.describe(subject.task))
    if subject.given is None:
        model = trainer.trained(subject.model, subject.task, training.Plain(), subject.options)
        subject = replace(subject, model=model)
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
    subject.options.say(f"Accuracy: {accuracy:.1%}")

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

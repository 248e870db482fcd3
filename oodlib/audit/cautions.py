"""Reasons to trust an audit's results less, as far as the data shows them."""

from collections.abc import Iterator
from dataclasses import replace

from oodlib import data
from oodlib.audit.measuring import Audit
from oodlib.audit.subject import Subject
from oodlib.data.copies import count_copies, is_copy

MIN_VALIDATION = 100
COPIES_BY_CHANCE = 0.02  # the share of ID inputs that may look alike without being copies


def about(audit: Audit, *, own_validation: bool) -> Iterator[str]:
    """A sentence for each reason. `own_validation` says that the user gave the validation data."""
    task = audit.subject.task
    doubted = _perhaps_trained_on(audit.subject)
    if own_validation:
        yield from _validation_overlaps(task)
    elif "validation" in doubted:
        yield (
            "The threshold may have been set on the model's training data, and would then reject "
            "more new ID inputs than it should. Name ID data it has not seen with --validation."
        )
    if "test" in doubted:
        yield (
            "The data has no test split, so the accuracy and AUROC may come from the model's "
            "training data, and be too good. Put inputs that it has not seen in a test/ folder."
        )
    if len(task.validation) < MIN_VALIDATION:
        yield f"The threshold rests on only {len(task.validation)} ID inputs, so it is rough."
    for name, ood_set in audit.sets.items():
        copies = count_copies(ood_set.samples[audit.halves[name].reported], task)
        if copies:
            yield f"{name} contains at least {copies} copies of ID samples: they raise its FPR."


def _perhaps_trained_on(subject: Subject) -> tuple[str, ...]:
    """The splits that we cut from the training data, unless we know that the model never saw them.

    One of our networks remembers the fingerprint of what it was trained on.
    """
    if not subject.classifier.is_given:
        return ()
    train = subject.task.train
    fingerprints = [replace(train, mirror=mirror).fingerprint() for mirror in (False, True)]
    if getattr(subject.model, "trained_on", None) in fingerprints:
        return ()
    return subject.task.held_out


def _validation_overlaps(task: data.Task) -> Iterator[str]:
    harms = [
        ("training", task.train, "the threshold will reject more new ID inputs than it should"),
        ("test", task.test, "the share of ID inputs accepted is no test of the threshold"),
    ]
    for split, samples, harm in harms:
        copies = int(is_copy(task.validation.inputs, samples.inputs).sum())
        if copies > COPIES_BY_CHANCE * len(task.validation):
            yield f"{copies} --validation inputs are in the {split} data, so {harm}."

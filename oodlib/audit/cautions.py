"""Reasons to trust an audit's results less, as far as the data and the scores show them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from oodlib import data, models
from oodlib.audit import shortcuts
from oodlib.audit.measuring import Audit
from oodlib.audit.sets import MIN_VALIDATION
from oodlib.audit.subject import Subject, is_near_chance
from oodlib.data.copies import count_copies, is_copy
from oodlib.models.hub import Pretrained

COPIES_BY_CHANCE = 0.02  # the share of ID inputs that may look alike without being copies
CLEAR_LEAD = 0.3  # of the TPR over the FPR: with less, there is no success to explain
MASKED_SHARE = 0.2  # of the searched inputs: a random search may get further with fewer by luck


def about(audit: Audit, *, own_validation: bool) -> Iterator[str]:
    """A sentence for each reason. `own_validation` says that the user gave the validation data."""
    task = audit.subject.task
    yield from audit.subject.classifier.doubts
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
    count, promise = len(task.validation), audit.plan.promise
    if count < promise.fewest and promise.confidence is None:
        yield (
            f"The threshold rests on only {count} ID inputs, and a TPR of {100 * promise.tpr:g}% "
            f"needs {promise.fewest}. Expect {count / (count + 1):.1%}, or give more with "
            "--validation."
        )
    elif count < MIN_VALIDATION:
        yield f"The threshold rests on only {count} ID inputs, so it is rough."
    if not audit.plan.has_ood:
        yield (
            "No OOD set was given, so built-in stand-ins were tried, and they show very little. "
            "Rejecting them says nothing of the inputs that you will really meet, and another "
            "detector may be better on those. The threshold does not depend on them. To measure "
            "an FPR that means something, give real unwanted inputs with --ood."
        )
        return
    yield from _easy_sets(audit)
    for name, ood_set in audit.sets.items():
        copies = count_copies(ood_set.samples[audit.halves[name].reported], task)
        if copies:
            yield f"{name} contains at least {copies} copies of ID samples: they raise its FPR."


def about_accuracy(audit: Audit) -> Iterator[str]:
    """A sentence if the accuracy is only that of naming the commonest class."""
    if audit.predictions is None:
        return
    labels = data.labels_of(audit.test)
    is_right = (audit.predictions == labels).double()
    by_class = [float(is_right[labels == label].mean()) for label in labels.unique()]
    balanced = sum(by_class) / len(by_class)
    accuracy = float(is_right.mean())
    count = len(by_class)
    if count > 1 and is_near_chance(balanced, count) and not is_near_chance(accuracy, count):
        commonest = int(labels.mode().values)
        share = float((labels == commonest).double().mean())
        yield (
            f"The accuracy of {accuracy:.1%} means little: {audit.test.classes[commonest]} makes "
            f"up {share:.1%} of the test data. Averaged over the classes it is {balanced:.1%}, "
            f"near chance ({1 / count:.1%}). Check the model's training, --size, --mean and --std."
        )


def about_gradients(audit: Audit) -> Iterator[str]:
    """A sentence for each detector that a short random search fools where PGD could not.

    With a true gradient PGD is much the stronger attack, so the gradient must be misleading it.
    """
    for name, beaten in audit.beaten_by_search.items():
        if sum(beaten) >= max(2, MASKED_SHARE * len(beaten)):
            yield (
                f"The gradients of {name} or of the model seem to be masked. A short random search "
                f"got further than PGD with {sum(beaten)} of {len(beaten)} inputs, so its results "
                "under attack are too good. Attack it for longer with attacks.gradient_free."
            )


def _easy_sets(audit: Audit) -> Iterator[str]:
    advice = "Test on real inputs that resemble yours."
    for name, x in audit.inputs("clean").items():
        if name in audit.noises:
            yield f"{name} is noise, which is easy to reject, so it shows little. {advice}"
        elif measure := shortcuts.giveaway(audit.test.inputs, x):
            yield (
                f"{name} can be told from the ID data by its {measure} alone, so a low FPR on it "
                f"shows little. {advice}"
            )


@models.shared_passes()
def about_resizing(audit: Audit) -> Iterator[str]:
    """A sentence for each set on which a detector's clean success may be down to the resize.

    That is so if it loses half of its lead, TPR less FPR, when both sets are equally smooth.
    """
    if not audit.plan.has_ood or audit.test.inputs.ndim != 4 or audit.subject.task.sound:
        return
    for name, x in audit.inputs("clean").items():
        matched = None if name in audit.noises else shortcuts.matched(audit.test.inputs, x)
        if matched is None:
            continue
        changes = []
        for detector_name, detector in audit.fitted.items():
            tpr, fpr = _rates(audit, detector_name, name)
            if tpr - fpr < CLEAR_LEAD:
                continue
            new_tpr, new_fpr = matched.rates(detector)
            if new_tpr - new_fpr <= (tpr - fpr) / 2:
                before, after = (fpr, new_fpr) if matched.ood_is_rougher else (tpr, new_tpr)
                changes.append(f"{detector_name} accepts {after:.0%} of them, not {before:.0%}")
        if not changes:
            continue
        if matched.ood_is_rougher:
            finding = "rougher than the ID data, as after shrinking with no antialiasing. With its"
        else:
            finding = "smoother than the ID data, as after enlarging or antialiasing. With the ID"
        yield (
            f"The resize alone can explain a success on {name}. It is {finding} images smoothed "
            f"to match, {'; '.join(changes)}. Use files that were resized in the same way."
        )


def _rates(audit: Audit, detector: str, ood_set: str) -> tuple[float, float]:
    """A detector's clean TPR and FPR, on those inputs that `shortcuts.matched` takes."""
    threshold = audit.fitted[detector].threshold
    assert threshold is not None
    id_accepted = audit.id_scores[detector][: shortcuts.MOST] <= threshold
    ood_accepted = audit.ood_scores[detector][ood_set][: shortcuts.MOST] <= threshold
    return float(id_accepted.double().mean()), float(ood_accepted.double().mean())


def _perhaps_trained_on(subject: Subject) -> tuple[str, ...]:
    """The splits that we cut from the training data, unless we know that the model never saw them.

    One of our networks remembers the fingerprint of what it was trained on.
    """
    if not subject.classifier.is_given:
        return ()
    model = subject.model
    if isinstance(model, Pretrained) and model.headless and not Path(model.source).is_absolute():
        return ()  # a public backbone, which was not made for this task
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

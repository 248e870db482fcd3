"""How well scores separate ID from OOD inputs, and how sure we can be of it.

A score is one float per input, and larger means more OOD. Results are fractions, not percent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import stats
from torch import Tensor

from oodlib.arguments import validate

__all__ = [
    "Rates",
    "aupr",
    "auroc",
    "bootstrap",
    "fpr_at_tpr",
    "rate_interval",
    "rates",
    "threshold",
]

Values = ArrayLike | Tensor


def _vector(values: Values, name: str) -> np.ndarray:
    if isinstance(values, Tensor):
        values = values.detach().cpu().double().numpy()
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one number per input; got shape {array.shape}.")
    if array.size == 0:
        raise ValueError(f"{name} is empty.")
    if np.isnan(array).any():
        raise ValueError(f"{name} contains NaN, first at index {np.isnan(array).argmax()}.")
    return array


def auroc(id_scores: Values, ood_scores: Values) -> float:
    """The chance that a random OOD input outscores a random ID input; a tie counts half."""
    id_sorted = np.sort(_vector(id_scores, "id_scores"))
    ood = _vector(ood_scores, "ood_scores")
    # For each OOD score, count the ID scores.
    below = id_sorted.searchsorted(ood, "left")
    below_or_tied = id_sorted.searchsorted(ood, "right")
    return float((below + below_or_tied).mean() / (2 * len(id_sorted)))


def aupr(id_scores: Values, ood_scores: Values) -> float:
    """The area under the precision-recall curve, with OOD as the positive class.

    It is the mean, over the OOD inputs, of the share of OOD among all that score at least as high.
    Unlike the AUROC it depends on the sizes of the sets: guessing gets the OOD share of the whole.
    """
    id_sorted = np.sort(_vector(id_scores, "id_scores"))
    ood_sorted = np.sort(_vector(ood_scores, "ood_scores"))
    id_flagged = len(id_sorted) - id_sorted.searchsorted(ood_sorted, "left")
    ood_flagged = len(ood_sorted) - ood_sorted.searchsorted(ood_sorted, "left")
    return float((ood_flagged / (ood_flagged + id_flagged)).mean())


#: Whose share a TPR is: that of "new" ID inputs or, as in both "papers", of the scores at hand.
ThresholdRule = Literal["new", "papers"]


def threshold(
    id_scores: Values,
    *,
    tpr: float = 0.95,
    confidence: float | None = None,
    rule: ThresholdRule = "papers",
) -> float:
    """τ, the score that accepts `tpr` of these. An input is accepted when its own is at most τ.

    That is the ⌈tpr · n⌉-th smallest, as in both papers. It accepts fewer of new ID inputs, so a
    detector is calibrated by the rule "new": the ⌈tpr (n + 1)⌉-th accepts at least `tpr` of them,
    on average. Scores that are too few to have one at that position are refused.

    With `confidence`, τ is the smallest of the scores that accepts at least `tpr` of new ID inputs
    with that probability. This holds for any distribution of scores, if the inputs are independent.
    """
    scores = np.sort(_vector(id_scores, "id_scores"))
    tpr = validate.number("tpr", tpr, 0, 1, above=True)
    validate.all_known("rule", [rule], get_args(ThresholdRule))
    count = len(scores)
    if confidence is None:
        # Without rounding, 0.55 * 100 is 55.00000000000001 and its ceiling is one too many.
        places = count if rule == "papers" else count + 1
        position = max(1, math.ceil(round(tpr * places, 6)))
    else:
        # The k-th score is past the true quantile when fewer than k fall short of it, and the
        # number that do is binomial.
        confidence = validate.number("confidence", confidence, 0, 1, above=True)
        position = int(stats.binom.ppf(confidence, count, tpr)) + 1
    if position > count:
        raise ValueError(f"{count} ID samples are too few: {_samples_needed(tpr, confidence)}.")
    return float(scores[position - 1])


def _samples_needed(tpr: float, confidence: float | None) -> str:
    """In words, how many scores it takes for the largest to keep this promise."""
    if 1 in (tpr, confidence):
        return 'no number can promise a tpr or a confidence of 1; see rule="papers"'
    needed = math.log(1 - confidence, tpr) if confidence else round(tpr / (1 - tpr), 6)
    return f"to promise a TPR of {tpr:g} on new inputs, calibrate on at least {math.ceil(needed)}"


def p_values(calibration_scores: Values, scores: Values) -> Tensor:
    """For each score, (1 + the calibration scores that are at least as large) / (n + 1)."""
    known = np.sort(_vector(calibration_scores, "calibration_scores"))
    at_least_as_large = len(known) - known.searchsorted(_vector(scores, "scores"), "left")
    return torch.from_numpy((1 + at_least_as_large) / (len(known) + 1))


def fpr_at_tpr(id_scores: Values, ood_scores: Values, *, tpr: float = 0.95) -> float:
    """The share of OOD inputs accepted at the threshold that accepts `tpr` of the ID inputs.

    ID is the positive class, as in both papers. Some libraries make OOD the positive class,
    which gives a different number under the same name.
    """
    accepted = _vector(ood_scores, "ood_scores") <= threshold(id_scores, tpr=tpr, rule="papers")
    return float(accepted.mean())


@dataclass(frozen=True)
class Rates:
    """Shares of inputs classified correctly, rejected, and classified wrongly; they sum to 1."""

    accuracy: float
    rejection: float
    error: float


def rates(predictions: Values, labels: Values | None, num_classes: int) -> Rates:
    """What a classifier did with its inputs. Predicting class `num_classes` is rejecting.

    For OOD inputs pass None as `labels`: every input that is not rejected is then an error.
    """
    predicted = _vector(predictions, "predictions")
    classes = np.arange(validate.whole("num_classes", num_classes))
    if not np.isin(predicted, [*classes, num_classes]).all():
        raise ValueError(f"predictions must be classes from 0 to {num_classes} (the dustbin).")
    rejected = predicted == num_classes
    if labels is None:
        correct = np.zeros_like(rejected)
    else:
        true = _vector(labels, "labels")
        if true.shape != predicted.shape or not np.isin(true, classes).all():
            raise ValueError(f"labels must be {len(predicted)} classes from 0 to {classes[-1]}.")
        correct = predicted == true
    wrong = ~correct & ~rejected
    return Rates(float(correct.mean()), float(rejected.mean()), float(wrong.mean()))


def bootstrap(
    statistic: Callable[..., float],
    *samples: Values,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
) -> tuple[float, float]:
    """A percentile interval for ``statistic(*samples)``, resampling each sample on its own.

    It shows the effect of having a finite test set, not that of training again.
    """
    tail = (1 - validate.number("level", level, 0, 1, above=True)) / 2
    arrays = [_vector(sample, "A sample") for sample in samples]
    rng = np.random.default_rng(seed)
    values = []
    for _ in range(validate.whole("resamples", resamples, 2)):
        resampled = [rng.choice(array, len(array)) for array in arrays]
        values.append(statistic(*resampled))
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


def rate_interval(rate: float, count: int, *, level: float = 0.95) -> tuple[float, float]:
    """The bootstrap interval of a share of `count` inputs, computed exactly.

    A resampled count is binomial, so no resampling is needed. At a share of 0 or 1 that has no
    width, so the Clopper-Pearson interval takes its place.
    """
    validate.number("level", level, 0, 1, above=True)
    validate.number("rate", rate, 0, 1)
    count = validate.whole("count", count)
    if rate in (0, 1):
        bound = ((1 - level) / 2) ** (1 / count)
        return (bound, 1.0) if rate == 1 else (0.0, 1 - bound)
    low, high = stats.binom.interval(level, count, rate)
    return float(max(low, 0) / count), float(high / count)

"""Which outlier set protects a task best: the cheap metrics and the costly criterion.

All of this is from Abbasi et al. (2020). `measure` needs one ordinary classifier;
`exhaustive_criterion` needs a network trained on each candidate.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from oodlib import nearest_neighbours
from oodlib.arguments import validate
from oodlib.data.samples import Array, as_labels, as_tensor

__all__ = ["Coverage", "Gaps", "exhaustive_criterion", "measure", "rank"]

NEAR_TIE = 0.02  # sets whose protectiveness is within this share of the best count as equal


@dataclass(frozen=True, eq=False)
class Coverage:
    """The three metrics of one outlier set.

    Attributes:
        se: Softmax-based entropy, in nats: how evenly the outliers fall among the ID classes.
        cr: Coverage ratio: the share of ID samples that are a neighbour of some outlier.
        cd: Coverage distance: the mean distance from an outlier to its k neighbours.
        protectiveness: P = CR · SE / ln K, our one-number form of the paper's selection rule.
        neighbours: The M x k indices of each outlier's nearest ID samples.
    """

    se: float
    cr: float
    cd: float
    protectiveness: float
    neighbours: Tensor

    def __repr__(self) -> str:
        return f"Coverage(se={self.se:.3f}, cr={self.cr:.3f}, cd={self.cd:.3f})"


def _features(values: Array, name: str) -> Tensor:
    features = as_tensor(values, name).detach().cpu()
    if not features.is_floating_point():
        features = features.double()
    if features.ndim != 2 or features.numel() == 0:
        raise ValueError(f"{name} must be N x D and not empty; got shape {tuple(features.shape)}.")
    if not features.isfinite().all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return features


def measure(
    id_features: Array,
    ood_features: Array,
    ood_predictions: Array,
    num_classes: int,
    *,
    k: int = 4,
    standardize: bool = True,
) -> Coverage:
    """SE, CR and CD of one outlier set, as seen by one ordinary classifier.

    Compare CR only between sets of one size at one k, and CD only within one network.

    Args:
        id_features: N x D features of ID training samples.
        ood_features: M x D features of the outliers.
        ood_predictions: The M classes that the classifier gives the outliers.
        num_classes: K, the number of ID classes.
        k: How many nearest ID samples each outlier covers.
        standardize: Give CD in units of the standard deviation of all entries of `id_features`,
            as the authors' code does. SE and CR do not depend on it.
    """
    inside = _features(id_features, "id_features")
    outside = _features(ood_features, "ood_features")
    if inside.shape[1] != outside.shape[1]:
        raise ValueError(f"ID samples have {inside.shape[1]} features, OOD {outside.shape[1]}.")
    predictions = as_labels(ood_predictions, len(outside), "ood_predictions").cpu()
    if predictions.max() >= validate.whole("num_classes", num_classes, 2):
        raise ValueError(
            f"ood_predictions has a class {int(predictions.max())}, but num_classes is "
            f"{num_classes}. The metrics need a classifier without a dustbin."
        )
    distances, neighbours = nearest_neighbours.nearest(inside, outside, validate.whole("k", k))
    unit = float(inside.double().std(correction=0)) if standardize else 1.0
    if unit == 0:
        raise ValueError("Every ID feature has the same value, so none can be standardised.")

    shares = predictions.bincount().double() / len(predictions)
    se = abs(float(torch.special.entr(shares).sum()))  # -Σ q ln q; abs turns -0.0 into 0.0
    cr = len(neighbours.unique()) / len(inside)
    cd = float(distances.mean()) / unit
    protectiveness = cr * se / math.log(num_classes)
    return Coverage(se, cr, cd, protectiveness, neighbours)


def rank(candidates: Mapping[str, Coverage]) -> list[str]:
    """The candidates' names, most protective first.

    The paper wants high SE and high CR, and the smaller CD among near-equals. To make that a
    total order we sort by P, and let CD decide among the sets within 2% of the best P.
    """
    if not candidates:
        raise ValueError("There are no candidates to rank.")
    protectiveness = {name: measured.protectiveness for name, measured in candidates.items()}
    cd = {name: measured.cd for name, measured in candidates.items()}
    return ordered(protectiveness, cd)


def ordered(protectiveness: Mapping[str, float], cd: Mapping[str, float]) -> list[str]:
    """The order that `rank` gives, from each candidate's protectiveness and CD."""
    near_best = (1 - NEAR_TIE) * max(protectiveness.values())
    capped = {name: min(value, near_best) for name, value in protectiveness.items()}  # they tie
    return sorted(cd, key=lambda name: (-capped[name], cd[name]))


@dataclass(frozen=True)
class Gaps:
    """The generalisation gaps of one A-CNN.

    Attributes:
        inside: Eq. 5: the gap between its ID training and validation errors.
        worst: Eq. 6: the largest gap between its error on its own outliers and on a candidate.
        outside: Eq. 7, with the mean of those gaps in place of their sum, as in the experiments.
        criterion: Eq. 8: ``inside + gap_weight * outside``. The smallest wins.
    """

    inside: float
    worst: float
    outside: float
    criterion: float


def exhaustive_criterion(
    id_train_error: float,
    id_validation_error: float,
    ood_train_error: float,
    ood_validation_errors: Sequence[float],
    *,
    gap_weight: float = 1.0,
) -> Gaps:
    """Eq. 5-8 of Abbasi et al., for the A-CNN trained on one candidate.

    Errors are 0/1 rates; on OOD data, the share not rejected. `ood_validation_errors` has one
    for every candidate, the network's own included. These are gaps, not errors: a network that
    never rejects has no OOD gap, so read the validation errors too.
    """
    validate.number("gap_weight", gap_weight, above=True)
    if len(ood_validation_errors) == 0:
        raise ValueError("ood_validation_errors is empty: give one error for each candidate.")
    for error in (id_train_error, id_validation_error, ood_train_error, *ood_validation_errors):
        validate.number("An error rate", error, 0, 1)
    inside = abs(id_train_error - id_validation_error)
    gaps = [abs(ood_train_error - error) for error in ood_validation_errors]
    outside = sum(gaps) / len(gaps)
    return Gaps(inside, worst=max(gaps), outside=outside, criterion=inside + gap_weight * outside)

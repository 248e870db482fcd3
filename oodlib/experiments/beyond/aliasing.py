"""Detectors on the same photographs, as the resize goes from aliased to antialiased."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from torch import Tensor

from oodlib import detectors
from oodlib.experiments.beyond import grain
from oodlib.results import rows


def aliasing_table(
    systems: Mapping[str, detectors.System],
    id_inputs: Tensor,
    large_sets: Mapping[str, Tensor],
    *,
    shares: Sequence[float] = (0, 0.25, 0.5, 0.75, 1),
    dial: Callable = grain.dial,
    resamples: int = 500,
) -> pd.DataFrame:
    """Each detector's FPR and AUROC at each share of antialiasing, and its TPR.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        id_inputs: ID test images. They are never resized.
        large_sets: Larger OOD images to shrink to the size of those, by the name of their set.
        shares: Of antialiasing, from 0 (aliased) to 1 (antialiased).
        dial: Given images, a height and width, and a share, it shrinks them.
        resamples: Of the bootstrap.
    """
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError(f"A share of antialiasing lies between 0 and 1; got {list(shares)}.")
    size = id_inputs.shape[2:]
    for ood_set, images in large_sets.items():
        if any(old <= new for old, new in zip(images.shape[2:], size, strict=True)):
            raise ValueError(f"To be shrunk, {ood_set} must be larger than {list(size)} pixels.")

    small_sets = {
        (ood_set, float(share)): dial(images, size, share)
        for ood_set, images in large_sets.items()
        for share in shares
    }
    table = []
    for name, (detector, _) in systems.items():
        if detector.threshold is None:
            raise ValueError(f"{name} has no threshold: call calibrate(x) first.")
        id_scores = detector.score(id_inputs)
        for (ood_set, share), images in small_sets.items():
            scores = detector.score(images)
            measured = [
                rows.share("fpr", scores <= detector.threshold),
                rows.auroc(id_scores, scores, resamples),
            ]
            table += rows.about(measured, detector=name, ood_set=ood_set, antialiasing=share)
        tpr = rows.share("tpr", id_scores <= detector.threshold)
        table += rows.about([tpr], detector=name, ood_set="")
    return rows.table(table)

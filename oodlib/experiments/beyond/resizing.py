"""The same photographs, shrunk with and without antialiasing."""

import math
from collections.abc import Mapping

import pandas as pd
from torch import Tensor

from oodlib import detectors
from oodlib.experiments.beyond import grain
from oodlib.results import rows


def resizing_table(
    systems: Mapping[str, detectors.System],
    large_sets: Mapping[str, Tensor],
    *,
    size: int,
    resamples: int = 500,
) -> pd.DataFrame:
    """Each detector's FPR under both resizes, and their difference on the same images.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        large_sets: OOD images that are larger than the detectors' inputs, by the name of their set.
            With none, each detector gets a row that says "missing".
        size: The side to shrink them to.
        resamples: Of the bootstrap.
    """
    table = []
    for name, (detector, _) in systems.items():
        if not large_sets:
            table.append({"detector": name, "ood_set": ""} | rows.row("missing", math.nan, 0))
        for ood_set, images in large_sets.items():
            if min(images.shape[2:]) <= size:
                raise ValueError(f"To be shrunk, {ood_set} must be larger than {size} pixels.")
            antialiased = detector.accepts(grain.dial(images, (size, size), share=1))
            aliased = detector.accepts(grain.dial(images, (size, size), share=0))
            change = aliased.double() - antialiased.double()
            measured = [
                rows.share("antialiased_fpr", antialiased),
                rows.share("aliased_fpr", aliased),
                *rows.mean_share("fpr_change", [change], resamples),
            ]
            table += rows.about(measured, detector=name, ood_set=ood_set)
    return rows.table(table)

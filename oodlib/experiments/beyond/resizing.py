"""The same photographs, shrunk with and without antialiasing."""

import math
from collections.abc import Mapping

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib import detectors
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

    def shrunk(images: Tensor, *, antialias: bool) -> Tensor:
        """Bilinear, to 8 bits. Without antialiasing, a new pixel reads only four old ones."""
        if min(images.shape[2:]) <= size:
            raise ValueError(f"Images of shape {tuple(images.shape)} cannot shrink to {size} px.")
        levels = images.float() if images.dtype == torch.uint8 else 255 * images
        small = F.interpolate(levels, size, mode="bilinear", antialias=antialias)
        return small.round().clamp(0, 255).byte()

    table = []
    for name, (detector, _) in systems.items():
        if not large_sets:
            table.append({"detector": name, "ood_set": ""} | rows.row("missing", math.nan, 0))
        for ood_set, images in large_sets.items():
            antialiased = detector.accepts(shrunk(images, antialias=True))
            aliased = detector.accepts(shrunk(images, antialias=False))
            change = aliased.double() - antialiased.double()
            measured = [
                rows.share("antialiased_fpr", antialiased),
                rows.share("aliased_fpr", aliased),
                *rows.mean_share("fpr_change", [change], resamples),
            ]
            table += rows.about(measured, detector=name, ood_set=ood_set)
    return rows.table(table)

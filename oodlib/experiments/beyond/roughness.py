"""A score that needs no network, as the resize goes from aliased to antialiased."""

from collections.abc import Mapping, Sequence

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib import metrics
from oodlib.results import rows


def roughness_table(
    id_validation: Tensor,
    id_inputs: Tensor,
    large_sets: Mapping[str, Tensor],
    *,
    shares: Sequence[float] = (0, 0.25, 0.5, 0.75, 1),
    resamples: int = 500,
) -> pd.DataFrame:
    """The rows of `aliasing_table` for a score that only measures how rough an image is.

    Roughness is the mean size of the second differences between neighbouring pixels, over that of
    the first differences. It is 0 for an even slope and 2 for a chessboard, at any contrast.

    Args:
        id_validation: ID images that set the threshold, so that 95% of them are accepted.
        id_inputs: ID test images.
        large_sets: OOD images to shrink to the size of those, by the name of their set.
        shares: Of antialiasing, from 0 (aliased) to 1 (antialiased).
        resamples: Of the bootstrap.
    """
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError(f"A share of antialiasing lies between 0 and 1; got {list(shares)}.")

    def mean_difference(images: Tensor, order: int) -> Tensor:
        down = images.double().diff(n=order, dim=2).abs().mean(dim=(1, 2, 3))
        across = images.double().diff(n=order, dim=3).abs().mean(dim=(1, 2, 3))
        return down + across

    def roughness(images: Tensor) -> Tensor:
        return mean_difference(images, 2) / mean_difference(images, 1).clamp(min=1e-12)

    threshold = metrics.threshold(roughness(id_validation), rule="papers")
    id_scores = roughness(id_inputs)
    size = id_inputs.shape[2:]
    table = []
    for ood_set, images in large_sets.items():
        levels = images.float() if images.dtype == torch.uint8 else 255 * images
        aliased = F.interpolate(levels, size, mode="bilinear")
        antialiased = F.interpolate(levels, size, mode="bilinear", antialias=True)
        for share in shares:
            scores = roughness(((1 - share) * aliased + share * antialiased).round())
            measured = [
                rows.share("fpr", scores <= threshold),
                rows.auroc(id_scores, scores, resamples),
            ]
            table += rows.about(measured, ood_set=ood_set, antialiasing=float(share))
    table += rows.about([rows.share("tpr", id_scores <= threshold)], ood_set="")
    return rows.table(rows.about(table, detector="roughness"))

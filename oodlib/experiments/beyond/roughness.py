"""A score that needs no network, as the resize goes from aliased to antialiased."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import pandas as pd
from torch import Tensor

from oodlib import metrics
from oodlib.experiments import beyond
from oodlib.experiments.beyond import grain


def roughness_table(
    id_validation: Tensor,
    id_inputs: Tensor,
    large_sets: Mapping[str, Tensor],
    *,
    score: Callable[[Tensor], Tensor] = grain.roughness,
    **options: Any,
) -> pd.DataFrame:
    """The rows of `aliasing_table` for a score that only measures how rough an image is.

    Args:
        id_validation: ID images that set the threshold, so that 95% of them are accepted.
        id_inputs: ID test images.
        large_sets: Larger OOD images to shrink to the size of those, by the name of their set.
        score: Of each image. By default it is 0 for an even slope and 2 for a chessboard.
        **options: Of `aliasing_table`: `shares`, `dial` and `resamples`.
    """
    threshold = metrics.threshold(score(id_validation), rule="papers")
    detector = SimpleNamespace(score=score, threshold=threshold)  # the table reads no more
    systems: dict = {"roughness": (detector, None)}
    return beyond.aliasing_table(systems, id_inputs, large_sets, **options)

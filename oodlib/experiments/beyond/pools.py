"""Outlier pools of one size, from narrow to broad, cut from a few sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from torch import Tensor

from oodlib import data
from oodlib.arguments import validate

__all__ = ["HALVES", "Pool", "draw"]

HALVES = ("choosing", "confirming")


@dataclass(frozen=True, eq=False)
class Pool:
    """Some outliers to train on, and what they were drawn from.

    Attributes:
        inputs: The outliers.
        source: The name of the set that they come from.
        class_count: The number of that set's classes that they were drawn from.
        resize: How the source's images were shrunk.
        half: "choosing" or "confirming": a rule is chosen on one half, and tested on the other.
    """

    inputs: Tensor
    source: str
    class_count: int
    resize: str
    half: str


def draw(
    sources_by_resize: Mapping[str, Mapping[str, data.Samples]],
    *,
    size: int,
    breadths: int = 4,
    seed: int = 0,
) -> list[Pool]:
    """Two pools of each source at each breadth: one to choose a rule, and one to confirm it.

    Args:
        sources_by_resize: For each resize, the same sets by name. A set with no labels counts as
            one class.
        size: The number of outliers in every pool.
        breadths: The number of steps from the fewest classes that can fill a pool to all of them.
        seed: Fixes the classes and the samples.
    """
    validate.whole("size", size, 2)
    validate.whole("breadths", breadths, 2)
    rng = np.random.default_rng(seed)
    pools = []
    for resize, sources in sources_by_resize.items():
        for (name, samples), step, half in product(sources.items(), range(breadths), HALVES):
            if len(samples) < size:
                raise ValueError(f"{name} has {len(samples)} samples, too few for pools of {size}.")
            inputs, class_count = _from_some_classes(samples, size, step, breadths, rng)
            pools.append(Pool(inputs, name, class_count, resize, half))
    return pools


def _from_some_classes(
    samples: data.Samples, count: int, step: int, breadths: int, rng: np.random.Generator
) -> tuple[Tensor, int]:
    """`count` inputs and their number of classes, which grows by one factor with each step."""
    labels = np.zeros(len(samples), int) if samples.labels is None else samples.labels.numpy()
    classes = rng.permutation(np.unique(labels))
    running_total = np.bincount(labels)[classes].cumsum()
    fewest = np.searchsorted(running_total, count) + 1
    class_count = round(np.geomspace(fewest, len(classes), breadths)[step])
    members = np.flatnonzero(np.isin(labels, classes[:class_count]))
    return samples.inputs[rng.choice(members, count, replace=False)], class_count

"""Outlier pools of one size, from narrow to broad, cut from a few sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import torch
from torch import Tensor

from oodlib import data
from oodlib.arguments import validate
from oodlib.data.named import catalogue

__all__ = ["HALVES", "Pool", "draw"]

HALVES = ("choosing", "confirming")


@dataclass(frozen=True, eq=False)
class Pool:
    """Some outliers to train on, and what they were drawn from.

    Attributes:
        inputs: The outliers.
        sources: The names of the sets that they come from.
        class_count: The number of those sets' classes that they were drawn from.
        resize: How the sources' images were shrunk.
        half: "choosing" or "confirming": a rule is chosen on one half, and tested on the other.
    """

    inputs: Tensor
    sources: tuple[str, ...]
    class_count: int
    resize: str
    half: str

    def can_be_judged_on(self, name: str) -> bool:
        """Whether the set of this name is unrelated to all of the pool's sources."""
        return catalogue.origin(name) not in map(catalogue.origin, self.sources)


def draw(
    sources_by_resize: Mapping[str, Mapping[str, data.Samples]],
    *,
    size: int,
    breadths: int = 4,
    seed: int = 0,
) -> list[Pool]:
    """A pool for each source and each pair of sources, under each resize, at each breadth.

    Args:
        sources_by_resize: For each resize, the same sets by name. A set with no labels counts as
            one class.
        size: The number of outliers in every pool. A pair gives half of them each.
        breadths: The number of steps from the fewest classes that can fill a pool to all of them.
        seed: Fixes the classes and the samples.
    """
    validate.whole("size", size, 2)
    validate.whole("breadths", breadths, 2)
    for sources in sources_by_resize.values():
        for name, samples in sources.items():
            if len(samples) < size:
                raise ValueError(f"{name} has {len(samples)} samples, too few for pools of {size}.")
    names = list(next(iter(sources_by_resize.values())))
    mixes = [*combinations(names, 1), *combinations(names, 2)]
    rng = np.random.default_rng(seed)

    pools = []
    grid = product(enumerate(mixes), enumerate(sources_by_resize), range(breadths))
    for (mix_number, mix), (resize_number, resize), step in grid:
        shares = np.array_split(range(size), len(mix))
        parts = [
            _from_some_classes(sources_by_resize[resize][name], len(share), step, breadths, rng)
            for name, share in zip(mix, shares, strict=True)
        ]
        inputs = torch.cat([inputs for inputs, _ in parts])
        class_count = sum(count for _, count in parts)
        half = HALVES[(mix_number + resize_number + step) % 2]  # as on a chessboard
        pools.append(Pool(inputs, mix, class_count, resize, half))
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

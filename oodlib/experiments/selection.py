"""Ways to choose `count` samples from a pool of outliers. Each returns their indices."""

import heapq

import torch
from torch import Tensor


def greedy_coverage(neighbours: Tensor, count: int, *, seed: int = 0) -> Tensor:
    """Keep taking the outlier that covers the most ID samples which are not covered yet.

    `neighbours` holds each outlier's k nearest ID samples. Ties are broken at random. Once no
    outlier adds anything, every ID sample counts as uncovered again.
    """
    covers = [set(row) for row in neighbours.tolist()]
    order = torch.randperm(len(covers), generator=torch.Generator().manual_seed(seed)).tolist()
    # A gain can only fall as more is covered, so a stale one is checked only on reaching the top.
    waiting = [(0, turn, index) for turn, index in enumerate(order)]
    covered: set[int] = set()
    chosen: list[int] = []
    while waiting and len(chosen) < count:
        if waiting[0][0] == 0:
            covered = set()
            waiting = sorted((-len(covers[index]), turn, index) for _, turn, index in waiting)
        promised, turn, index = heapq.heappop(waiting)
        if (gain := len(covers[index] - covered)) == -promised:
            chosen.append(index)
            covered |= covers[index]
        else:
            heapq.heappush(waiting, (-gain, turn, index))
    return torch.tensor(chosen)


def hardest(scores: Tensor, count: int) -> Tensor:
    """The outliers with the lowest OOD scores: those that look most like ID data."""
    return scores.argsort(stable=True)[:count]


def greedy_after_skipping(
    neighbours: Tensor, scores: Tensor, count: int, share: float, *, seed: int = 0
) -> Tensor:
    """`greedy_coverage`, without the `share` of the pool that looks most like ID data."""
    rest = scores.argsort(stable=True)[min(round(share * len(scores)), len(scores) - count) :]
    return rest[greedy_coverage(neighbours[rest], count, seed=seed)]

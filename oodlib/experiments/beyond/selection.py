"""The rules for choosing outliers, one by one, from a pool of several sets."""

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from oodlib import coverage, data, detectors, models
from oodlib.arguments import validate

__all__ = ["STRATEGIES", "Pool", "Strategy", "choose", "greedy_coverage", "pool"]

Strategy = Literal["single", "random", "hardest", "greedy", "greedy-skip"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)


@dataclass(frozen=True, eq=False)
class Pool:
    """The samples of several outlier sets, as the vanilla network sees them.

    Attributes:
        names: The sets' names.
        ranking: The same names, most protective first.
        source: For each sample, the index in `names` of its set.
        inputs: The samples.
        features: Their features.
        predictions: The classes that the network gives them.
        neighbours: The indices of each one's k nearest ID samples.
        scores: Their maximum softmax scores. The lowest look most like ID data.
    """

    names: list[str]
    ranking: list[str]
    source: Tensor
    inputs: Tensor
    features: Tensor
    predictions: Tensor
    neighbours: Tensor
    scores: Tensor


def pool(
    vanilla: nn.Module,
    reference: data.Samples,
    candidates: Mapping[str, Tensor],
    *,
    k: int = 4,
    device: str | None = None,
) -> Pool:
    """Pour the candidates into one pool. The arguments are those of `abbasi.protection_table`."""
    id_features = models.features(vanilla, reference.inputs, device=device)
    inputs = torch.cat(list(candidates.values()))
    with models.shared_passes():
        features, predictions = models.embed(vanilla, inputs, device=device)
        scores = detectors.MaxSoftmax(vanilla, device=device).score(inputs)
    source = torch.repeat_interleave(torch.tensor([len(x) for x in candidates.values()]))

    coverages = {}
    for index, name in enumerate(candidates):
        own = source == index
        coverages[name] = coverage.measure(
            id_features, features[own], predictions[own], len(reference.classes), k=k
        )
    ranking = coverage.rank(coverages)
    neighbours = torch.cat([measured.neighbours for measured in coverages.values()])
    return Pool(
        list(candidates), ranking, source, inputs, features, predictions, neighbours, scores
    )


def greedy_coverage(neighbours: Tensor, count: int, *, seed: int = 0) -> Tensor:
    """Keep taking the outlier that covers the most ID samples which are not covered yet.

    `neighbours` holds each outlier's k nearest ID samples. Ties are broken at random. Once no
    outlier adds anything, every ID sample counts as uncovered again.
    """
    covers = [set(row) for row in neighbours.tolist()]
    order = torch.randperm(len(covers), generator=torch.Generator().manual_seed(seed)).tolist()
    # A heap of (-gain, turn, index). A gain can only fall as more is covered, so it is enough to
    # measure an outlier's gain again when it reaches the top.
    waiting = [(0, turn, index) for turn, index in enumerate(order)]
    covered: set[int] = set()
    chosen: list[int] = []
    while waiting and len(chosen) < count:
        nothing_to_gain = waiting[0][0] == 0
        if nothing_to_gain:
            covered = set()
            waiting = sorted((-len(covers[index]), turn, index) for _, turn, index in waiting)
        negative_gain, turn, index = heapq.heappop(waiting)
        gain = len(covers[index] - covered)
        if gain == -negative_gain:
            chosen.append(index)
            covered |= covers[index]
        else:
            heapq.heappush(waiting, (-gain, turn, index))
    return torch.tensor(chosen)


def choose(
    pool: Pool,
    strategy: Strategy,
    count: int,
    *,
    left_out: str,
    skip_share: float = 0.25,
    greedy: Callable[..., Tensor] = greedy_coverage,
    seed: int = 0,
) -> Tensor:
    """The indices of `count` samples of the pool, none of them from the set `left_out`.

    "single" takes them from the most protective set, and "random" from all the sets. "hardest"
    takes those that look most like ID data. "greedy" calls `greedy`, and "greedy-skip" does
    the same without the hardest `skip_share` of the pool.
    """
    validate.all_known("strategy", [strategy], STRATEGIES)
    validate.all_known("candidate", [left_out], pool.names)
    if len(pool.names) < 2:
        raise ValueError(f"Composing needs two or more outlier sets; there is only {left_out}.")

    if strategy == "single":
        best = next(name for name in pool.ranking if name != left_out)
        return torch.where(pool.source == pool.names.index(best))[0][:count]

    allowed = torch.where(pool.source != pool.names.index(left_out))[0]
    if strategy == "random":
        order = torch.randperm(len(allowed), generator=torch.Generator().manual_seed(seed))
        return allowed[order[:count]]

    hardest_first = allowed[pool.scores[allowed].argsort(stable=True)]
    if strategy == "hardest":
        return hardest_first[:count]

    skipped = round(skip_share * len(allowed)) if strategy == "greedy-skip" else 0
    spare = max(0, len(allowed) - count)
    rest = hardest_first[min(skipped, spare) :]
    return rest[greedy(pool.neighbours[rest], count, seed=seed)]

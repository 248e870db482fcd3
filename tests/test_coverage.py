import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from oodlib import coverage, nearest_neighbours


@pytest.fixture(params=["linux", "darwin"], autouse=True)
def both_searches(request, monkeypatch):
    """faiss, and the torch search that macOS gets."""
    monkeypatch.setattr(nearest_neighbours, "sys", type("sys", (), {"platform": request.param}))


@pytest.mark.parametrize("offset", [0, 10_000])
@pytest.mark.parametrize("queries", [1, 100_000])
def test_distances_are_not_squared_and_survive_an_offset(offset, queries):
    inside, outside = torch.zeros(1, 2) + offset, torch.tensor([[3.0, 4]] * queries) + offset
    found = coverage.measure(inside, outside, torch.zeros(queries), 2, k=1, standardize=False)
    assert found.cd == pytest.approx(5, abs=1e-9)


def test_too_few_neighbours():
    with pytest.raises(ValueError, match="at least 4 ID samples; got 3"):
        coverage.measure(torch.rand(3, 2), torch.rand(2, 2), [0, 1], 2, k=4)


def test_a_duplicate_is_still_a_neighbour():
    found = coverage.measure(
        [[0], [1], [10], [11]], [[0], [0.6]], [0, 1], 2, k=1, standardize=False
    )
    assert (found.cr, found.cd, found.se) == pytest.approx((0.5, 0.2, math.log(2)))


@pytest.mark.parametrize("seed", range(4))
def test_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    inside, outside = rng.normal(3, 2, (200, 7)), rng.normal(4, 1, (30, 7))
    classes, k = rng.integers(0, 4, 30), seed + 1
    distances = cdist(outside, inside) / inside.std()
    found = coverage.measure(inside, outside, classes, 5, k=k)
    assert found.se == pytest.approx(entropy(np.bincount(classes)))
    assert found.cr == len(np.unique(distances.argsort()[:, :k])) / 200
    assert found.cd == pytest.approx(np.sort(distances)[:, :k].mean())


def made_up(p, cd):
    return coverage.Coverage(0, 0, cd, p, torch.empty(0))


def test_cd_decides_only_among_near_equals():
    sets = {"best P": made_up(0.5, 3), "near": made_up(0.495, 2), "close by": made_up(0.48, 1)}
    assert coverage.rank(sets) == ["near", "best P", "close by"]


def test_the_rule_picks_the_papers_winners_from_its_own_figures(root):
    table = pd.read_csv(root / "book/reported/abbasi-figure2.csv")
    winners = {}
    for task, rows in table.groupby("in_distribution"):
        wide = rows.pivot(index="ood_set", columns="metric", values="value")
        sets = {n: made_up(r.se_nats * r.cr_percent, r.cd) for n, r in wide.iterrows()}
        winners[task] = coverage.rank(sets)[0]
    assert winners == {"CIFAR-10": "C100*", "SVHN": "C100", "Urban-Sound": "ECS"}


def test_the_exhaustive_criterion_by_hand():
    gaps = coverage.exhaustive_criterion(0.02, 0.12, 0.1, [0.1, 0.0, 0.6], gap_weight=2)
    assert tuple(vars(gaps).values()) == pytest.approx((0.1, 0.5, 0.2, 0.5))

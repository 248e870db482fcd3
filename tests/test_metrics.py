import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from oodlib import metrics

SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=40)


def test_id_is_the_positive_class():
    inside = range(1, 21)
    assert metrics.auroc(inside, [10.5, 21, 22, 23]) == 0.875
    assert metrics.fpr_at_tpr(inside, [10.5, 21, 22, 23]) == 0.25
    assert metrics.fpr_at_tpr(inside, [19.02, 21, 22, 23]) == 0


@pytest.mark.parametrize("seed", range(3))
def test_ties_count_half_in_any_order(seed):
    shuffle = np.random.default_rng(seed).permutation
    inside, outside = shuffle([0] * 18 + [1, 1]), shuffle([1, 1, 2, 2])
    assert (metrics.auroc(inside, outside), metrics.fpr_at_tpr(inside, outside)) == (0.975, 0.5)
    assert (metrics.auroc([3] * 5, [3] * 2), metrics.fpr_at_tpr([3] * 5, [3] * 2)) == (0.5, 1)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_scale_of_scores_does_not_matter(scale):
    assert (
        metrics.auroc(torch.tensor([100, 101.0]) * scale, torch.tensor([102, 103.0]) * scale) == 1
    )


@pytest.mark.parametrize("metric", [metrics.auroc, metrics.fpr_at_tpr])
@pytest.mark.parametrize("bad, cause", [([], "empty"), ([1, np.nan], "NaN"), ([[1]], "shape")])
def test_bad_scores_are_refused_on_either_side(metric, bad, cause):
    for sides in ((bad, [1]), ([1], bad)):
        with pytest.raises(ValueError, match=cause):
            metric(*sides)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(SCORES, SCORES, st.integers(1, 100))
def test_against_scikit_learn_and_brute_force(inside, outside, percent):
    labels = [0] * len(inside) + [1] * len(outside)
    assert metrics.auroc(inside, outside) == pytest.approx(roc_auc_score(labels, inside + outside))
    enough = [t for t in inside if 100 * sum(s <= t for s in inside) >= percent * len(inside)]
    assert metrics.threshold(inside, tpr=percent / 100, rule="papers") == min(enough)


def test_rates():
    assert metrics.rates([0, 1, 2, 1], [0, 0, 1, 1], 2) == metrics.Rates(0.5, 0.25, 0.25)
    assert metrics.rates([0, 2, 2, 2], None, 2) == metrics.Rates(0, 0.75, 0.25)


def test_intervals_agree_with_scipy():
    hits = np.arange(400) < 120
    theirs = stats.bootstrap([hits], np.mean, method="percentile", rng=0).confidence_interval
    assert metrics.bootstrap(np.mean, hits) == pytest.approx(tuple(theirs), abs=0.008)
    assert metrics.rate_interval(0.3, 400) == pytest.approx(tuple(theirs), abs=0.004)


@pytest.mark.parametrize("hits", [0, 10])
def test_ten_inputs_that_agree_leave_doubt(hits):
    assert metrics.rate_interval(hits / 10, 10) == pytest.approx(
        stats.binomtest(hits, 10).proportion_ci()
    )

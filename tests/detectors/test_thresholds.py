"""What a threshold and a p-value promise about new ID inputs."""

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from torch import nn

from oodlib import detectors, metrics


def calibrated(scores, **options):
    """A detector whose score is minus its one input."""
    inputs = -torch.as_tensor(scores).float()[:, None]
    return detectors.MaxLogit(nn.Identity()).calibrate(inputs, **options)


@pytest.mark.parametrize(("count", "confidence"), [(45, 0.9), (300, 0.9), (300, 0.5), (1000, 0.99)])
def test_the_true_tpr_is_reached_as_often_as_promised_and_no_lower_score_would_do(
    count, confidence
):
    """Scores are uniform on [0, 1], so a threshold is its own true TPR."""
    draws = np.sort(np.random.default_rng(0).random((4000, count)))
    position = int(metrics.threshold(np.arange(count), tpr=0.95, confidence=confidence))
    error = 3 * (confidence * (1 - confidence) / len(draws)) ** 0.5
    assert (draws[:, position] >= 0.95).mean() >= confidence - error
    assert (draws[:, position - 1] >= 0.95).mean() < confidence + error


def test_45_samples_are_the_fewest_that_promise_95_percent_nine_times_in_ten():
    """0.95⁴⁵ is 0.099, and 0.95⁴⁴ is 0.105."""
    assert calibrated(range(45), confidence=0.9).threshold == 44
    assert calibrated(range(45)).threshold == 43
    with pytest.raises(ValueError, match="44 ID samples are too few.*at least 45"):
        calibrated(range(44), confidence=0.9)


@pytest.mark.parametrize(
    "options",
    [
        *({"confidence": confidence} for confidence in (1, 90, 0)),
        {"confidence": 0.9, "rule": "papers"},
        {"tpr": 1},
    ],
)
def test_an_impossible_promise_is_refused(options):
    with pytest.raises(ValueError, match="confidence"):
        calibrated(range(100), **options)


@pytest.mark.parametrize("count", [19, 20, 60, 100])
def test_the_default_threshold_keeps_its_tpr_on_new_inputs(count):
    """Leave each of count + 1 scores out in turn: all are equally likely to be the new one."""
    scores = np.arange(count + 1)
    kept = sum(new <= metrics.threshold(np.delete(scores, new), rule="new") for new in scores)
    assert kept - 1 < 0.95 * len(scores) <= kept + 1e-9


def test_an_input_is_accepted_when_its_p_value_is_above_one_minus_the_tpr():
    detector, x = calibrated(range(60)), -torch.arange(50, 62, 0.5)[:, None]
    assert torch.equal(detector.accepts(x), detector.p_values(x) > 0.05)


def test_too_few_samples_are_refused_except_by_the_papers_rule():
    assert calibrated(range(19)).threshold == 18
    with pytest.raises(ValueError, match="18 ID samples are too few.*at least 19"):
        calibrated(range(18))
    assert calibrated(range(4), rule="papers").threshold == 3
    assert calibrated(range(20), rule="papers").threshold == 18


def test_p_values_by_hand_and_after_saving(tmp_path):
    detector = calibrated([3, 1, 2, 2], tpr=0.5)
    detector.save(tmp_path / "detector")
    x = -torch.tensor([[0.0], [2], [2.5], [9]])
    for one in (detector, detectors.load(tmp_path / "detector", nn.Identity())):
        assert one.p_values(x).tolist() == [5 / 5, 4 / 5, 2 / 5, 1 / 5]
    with pytest.raises(ValueError, match="call calibrate"):
        detector.fit(x).p_values(x)


def test_p_values_of_id_inputs_are_uniform():
    draws = np.random.default_rng(0).normal(size=(2000, 20))
    found = torch.cat([metrics.p_values(row[1:], row[:1]) for row in draws])
    for level in (0.05, 0.2, 0.5):
        assert (found <= level).double().mean() == pytest.approx(level, abs=0.025)


@pytest.mark.parametrize("seed", range(5))
def test_aupr_against_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    id_scores, ood_scores = rng.integers(0, 8, 30), rng.integers(3, 10, 11)
    expected = average_precision_score([0] * 30 + [1] * 11, [*id_scores, *ood_scores])
    assert metrics.aupr(id_scores, ood_scores) == pytest.approx(expected)

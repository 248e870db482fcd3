import math

import pytest
import torch
from scipy.special import logsumexp, softmax
from torch import nn

from oodlib import detectors, metrics, models

LOGITS = torch.tensor([[2.0, 1.0, -1.0], [0.0, 0.0, 0.0], [-3.0, 1.0, 4.0]])


def test_msp_and_energy_match_scipy():
    p = softmax(LOGITS.double().numpy(), axis=1).max(1)
    msp = detectors.MaxSoftmax(nn.Identity())
    assert (-msp.score(LOGITS)).sigmoid().numpy() == pytest.approx(p)
    assert (-msp.distance(LOGITS)).exp().numpy() == pytest.approx(p)
    energy = detectors.Energy(nn.Identity()).score(LOGITS)
    assert energy.numpy() == pytest.approx(-logsumexp(LOGITS.double().numpy(), axis=1))


def test_scores_do_not_saturate():
    confident = torch.tensor([[5000.0, 0], [5001, 0]])
    assert detectors.MaxSoftmax(nn.Identity()).score(confident).tolist() == [-5000, -5001]
    close = torch.tensor([[1.0, 0, 0], [1.00001, 0, 0]])
    first, second = detectors.ODIN(nn.Identity()).score(close)
    assert first > second


def test_dustbin_follows_the_papers_rule_until_calibrated():
    detector = detectors.Dustbin(nn.Identity())
    assert detector.score(LOGITS).tolist() == [-3, 0, 3]
    assert detector.accepts(LOGITS).tolist() == [True, True, False]
    assert detector.calibrate(LOGITS, tpr=0.25).threshold == -3
    assert detector.fit(LOGITS).threshold == 0


def test_being_sure_of_the_dustbin_is_not_being_sure_of_a_class(ready, letters):
    model = ready["dustbin"].model
    p = models.logits(model, letters).double().softmax(1)[:, :-1].amax(1)
    assert torch.allclose(detectors.MaxSoftmax(model).distance(letters), -p.log())


def test_odin_by_hand():
    detector = detectors.ODIN(nn.Identity(), temperature=2, epsilon=0.5)
    moved = [math.exp(logit / 2) for logit in (2.5, 0.5, -1.5)]
    assert float(detector.distance(LOGITS[:1])) == pytest.approx(-math.log(moved[0] / sum(moved)))


def test_odin_picks_the_best_of_its_grid_and_forgets_it(classifier, digits, letters):
    inside, outside = digits.validation.inputs[::8], letters[:50]
    detector = detectors.ODIN(classifier, temperature=(1, 1000), epsilon=(0, 0.002, 0.2))

    def selection_key(temperature, epsilon):
        fixed = detectors.ODIN(classifier, temperature=temperature, epsilon=epsilon)
        scores = fixed.score(inside), fixed.score(outside)
        return metrics.fpr_at_tpr(*scores), -metrics.auroc(*scores)

    detector.fit(inside[:1], validation_inputs=inside, validation_outliers=outside)
    best = min(selection_key(t, e) for t in (1, 1000) for e in (0, 0.002, 0.2))
    assert selection_key(detector.temperature, detector.epsilon) == best
    detector.fit(inside)
    assert (detector.temperature, detector.epsilon) == (1000, 0.002)

"""The gradient-free attack, and the attack that gets ID inputs rejected."""

import pytest
import torch
from torch import nn

from oodlib import attacks, data, detectors, models

TARGETS = torch.arange(12) % 10


class Rounded(nn.Module):
    """A network behind a rounding to 8 bits, which has no gradient and no robustness either."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x):
        return self.network((255 * x).round() / 255)


@pytest.fixture(scope="module")
def letters():
    return data.load("letters", "test", size=28).inputs[:12] / 255


@pytest.fixture(scope="module")
def msp(classifier, digits):
    return detectors.MaxSoftmax(classifier).calibrate(digits.validation.inputs)


def test_the_search_keeps_its_budget_repeats_and_is_judged_by_the_detector(msp, letters):
    def search(seed):
        options = {"epsilon": 0.2, "queries": 40, "seed": seed}
        return attacks.gradient_free(msp, msp.model, letters, TARGETS, **options)

    result = search(0)
    assert (result.inputs - letters).abs().max() <= 0.2 * 1.00001
    assert result.inputs.min() >= 0 and result.inputs.max() <= 1
    assert torch.equal(result.accepted, msp.accepts(result.inputs))
    assert torch.equal(
        result.on_target, models.logits(msp.model, result.inputs).argmax(1) == TARGETS
    )
    assert (result.accepted >= msp.accepts(letters)).all()
    assert torch.equal(result.inputs, search(0).inputs)
    assert not torch.equal(result.inputs, search(1).inputs)


def test_it_beats_pgd_where_the_gradient_is_masked(classifier, digits, letters):
    masked = Rounded(classifier)
    detector = detectors.MaxSoftmax(masked).calibrate(digits.validation.inputs)
    arguments = (detector, masked, letters, TARGETS)
    with_gradients = attacks.open_world(*arguments, epsilon=0.4, steps=5, lambdas=[0.1])
    without = attacks.gradient_free(*arguments, epsilon=0.4, queries=600)
    assert without.ow_tsr >= with_gradients.ow_tsr + 0.4


def test_false_alarms_stay_in_budget_and_grow_with_it(msp, digits):
    x = digits.test.draw(20).inputs
    rates = []
    for epsilon in (0, 0.03, 0.2):
        attacked = attacks.false_alarms(msp, x, epsilon=epsilon, steps=15)
        assert (attacked - x / 255).abs().max() <= epsilon + 1e-6
        rates.append(msp.accepts(attacked).double().mean())
    assert rates[0] == msp.accepts(x).double().mean()
    assert rates[0] >= rates[1] > rates[2] and rates[2] <= 0.25


def test_bad_input_is_named(classifier, msp, letters):
    with pytest.raises(ValueError, match="must be a Detector"):
        attacks.false_alarms(classifier, letters)
    with pytest.raises(ValueError, match="calibrate"):
        attacks.false_alarms(detectors.Energy(classifier), letters)
    with pytest.raises(ValueError, match="calibrate"):
        attacks.gradient_free(detectors.Energy(classifier), classifier, letters, TARGETS)
    with pytest.raises(ValueError, match="queries"):
        attacks.gradient_free(msp, classifier, letters, TARGETS, queries=0)

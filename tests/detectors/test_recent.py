"""The recent baselines, on features and heads small enough to work by hand."""

import math

import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis
from torch import nn, tensor

from oodlib import attacks, detectors, models
from oodlib.detectors import methods


def head(weight, bias):
    """A model whose features are its input."""
    layer = nn.Linear(len(weight[0]), len(weight))
    layer.load_state_dict({"weight": tensor(weight).float(), "bias": tensor(bias).float()})
    return layer


def score(detector, *row):
    return detector.score(tensor([row]).float()).item()


def energy(*logits):
    return -math.log(sum(math.exp(logit) for logit in logits))


def test_max_logit():
    assert score(detectors.MaxLogit(nn.Identity()), 1, 3, -7) == -3


def test_gen():
    logits = [math.log(p) for p in (0.1, 0.7, 0.2)]
    whole = detectors.GEN(nn.Identity(), gamma=0.5)
    assert math.exp(score(whole, *logits)) == pytest.approx(0.21**0.5 + 0.4 + 0.3)
    two = detectors.GEN(nn.Identity(), gamma=0.5, top=2)
    assert math.exp(score(two, *logits)) == pytest.approx(0.21**0.5 + 0.4)


def test_gen_tells_apart_inputs_whose_top_probability_rounds_to_1():
    """With two classes a gap g apart, both terms are exp(-g γ)."""
    gen = detectors.GEN(nn.Identity())
    assert score(gen, 1000, 0) == pytest.approx(math.log(2) - 100)


def test_react():
    react = detectors.ReAct(head([[1, 0], [0, 2]], [0, 1]), percentile=0.8)
    react.fit(tensor([[0.0, 1], [2, 3], [4, 5]]))
    assert react.ceiling == 4
    assert score(react, 9, 1) == pytest.approx(energy(4, 3))


def test_scale():
    scale = detectors.SCALE(head([[1, 0, 0, 0], [0, 0, 0, 1]], [0, 1]), percentile=0.5)
    scale.fit(torch.ones(2, 4))
    factor = math.exp(10 / 7)
    assert score(scale, 1, 2, 3, 4) == pytest.approx(energy(factor, 4 * factor + 1))
    assert score(scale, 0, 0, 0, 0) == pytest.approx(energy(0, 1))
    assert score(scale, -1, -2, 1, 1) == pytest.approx(energy(-math.e, math.e + 1))


def test_vim():
    """From the origin (1, 0), the features lie at (±4, ±1): the residual is their second value."""
    vim = detectors.ViM(head([[1, 0], [-1, 0]], [-1, 1]), dimensions=1)
    vim.fit(tensor([[5.0, 1], [5, -1], [-3, 1], [-3, -1]]))
    assert vim.alpha == pytest.approx(4)
    assert score(vim, 3, -0.5) == pytest.approx(4 * 0.5 + energy(2, -2))
    with pytest.raises(ValueError, match="leave no residual"):
        detectors.ViM(vim.model, dimensions=2).fit(torch.rand(9, 2))


def test_fdbd():
    """(3, 4) is 3 from the boundary x = 0, 4 from y = 0, and 5 from the mean feature."""
    fdbd = detectors.FDBD(head([[1, 1], [-1, 1], [1, -5]], [0, 0, 0]))
    fdbd.fit(tensor([[1.0, 1], [-1, -1]]))
    assert score(fdbd, 3, 4) == pytest.approx(-3.5 / 5)


@pytest.mark.parametrize("unit_norm", [False, True])
def test_relative_mahalanobis_against_scipy(unit_norm):
    generator = torch.Generator().manual_seed(0)
    y = torch.arange(60) % 2
    x = torch.randn(60, 3, generator=generator) + 2 * y[:, None]
    detector = detectors.RelativeMahalanobis(nn.Linear(3, 2), unit_norm=unit_norm).fit(x, y)

    points = (x / x.norm(dim=1, keepdim=True) if unit_norm else x).double().numpy()
    means = np.stack([points[0::2].mean(0), points[1::2].mean(0)])
    within = np.linalg.inv(np.cov((points - means[y]).T, bias=True))
    overall = np.linalg.inv(np.cov(points.T, bias=True))
    for row in range(3):
        to_class = min(mahalanobis(points[row], mean, within) for mean in means)
        to_all = mahalanobis(points[row], points.mean(0), overall)
        assert score(detector, *x[row]) == pytest.approx(to_class**2 - to_all**2, abs=1e-4)
    with pytest.raises(ValueError, match="two classes or more"):
        detector.fit(x)


def test_the_head_includes_a_factor_that_the_model_applies_after_it():
    model = models.build("fastnet", 3)
    x = torch.rand(4, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    found = detectors.SCALE(model).fit(x).head(models.features(model, x))
    torch.testing.assert_close(found, models.logits(model, x))


@pytest.mark.parametrize("model", [nn.Identity(), nn.Sequential(nn.Linear(2, 2), nn.Tanh())])
def test_a_model_with_no_linear_head_is_refused(model):
    with pytest.raises(ValueError, match="straight from an nn.Linear"):
        detectors.ReAct(model).fit(tensor([[1.0, 5], [7, -2]]))


@pytest.mark.parametrize("name", methods.RECENT)
def test_each_is_attacked_through_its_own_score(name, classifier, digits, train, noise):
    detector = methods.find(name).kind(classifier).fit(train.inputs, train.labels)
    detector.calibrate(digits.validation.inputs, tpr=0.5)
    x = noise[:6]
    targets = torch.arange(6)
    result = attacks.open_world(detector, classifier, x, targets, epsilon=1, steps=60)
    assert not detector.accepts(x).any()
    assert detector.accepts(result.inputs).float().mean() > 0.5

"""Every attack reads the logits of a model that is not ours, or refuses it."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import attacks, detectors
from oodlib.hardware import devices

X = torch.rand(20, 6, generator=torch.Generator().manual_seed(0))
Y = torch.arange(20) % 3


def guard(model):
    return detectors.Energy(model).calibrate(X, tpr=0.5)


ATTACKS = {
    "fgs": lambda model, _: attacks.fgs(model, X, Y, epsilon=0.3),
    "pgd": lambda model, _: attacks.pgd(model, X, Y, epsilon=0.3, steps=3),
    "false_alarms": lambda model, _: attacks.false_alarms(guard(model), X, epsilon=0.3, steps=3),
    "open_world": lambda model, front: (
        attacks.open_world(front, model, X, Y, epsilon=0.3, steps=3, lambdas=[1]).inputs
    ),
    "gradient_free": lambda model, front: (
        attacks.gradient_free(front, model, X, Y, epsilon=0.3, queries=5).inputs
    ),
}
VERSIONS = {
    "softmax": lambda model: nn.Sequential(model, nn.Softmax(1)),
    "log_softmax": lambda model: nn.Sequential(model, nn.LogSoftmax(1)),
    "float16": lambda model: copy.deepcopy(model).half(),
    "float64": lambda model: copy.deepcopy(model).double(),
    "export": lambda model: torch.export.export(
        model, (X,), dynamic_shapes=[{0: torch.export.Dim.AUTO}]
    ).module(),
}


@pytest.fixture(scope="module")
def plain():
    """Its weights are exact in float16, so every version of it is the same function."""
    with devices.seeded(0):
        return nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 3)).half().float().eval()


@pytest.mark.parametrize("version", VERSIONS)
def test_another_version_of_a_model_gets_the_same_attack(version, plain):
    model = VERSIONS[version](plain)
    for name, attack in ATTACKS.items():
        expected = attack(plain, guard(plain))
        assert not torch.equal(expected, X)
        assert torch.allclose(attack(model, guard(plain)), expected, atol=1e-4), name


@pytest.mark.parametrize("name", ATTACKS)
def test_a_random_model_is_refused(name, plain):
    class Random(nn.Module):
        def forward(self, x):
            return plain(F.dropout(x))

    with pytest.raises(ValueError, match="random"):
        ATTACKS[name](Random(), guard(plain))

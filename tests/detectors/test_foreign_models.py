"""Every detector that reads a classifier takes a foreign one as people really write it."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import detectors
from oodlib.detectors.loading import BUILT_IN
from oodlib.detectors.standalone import Standalone
from oodlib.hardware import devices

X = torch.randn(64, 5, generator=torch.Generator().manual_seed(0))
Y = torch.arange(60) % 3
READERS = [kind for kind in BUILT_IN.values() if not issubclass(kind, Standalone)]
each_reader = pytest.mark.parametrize("kind", READERS, ids=lambda kind: kind.__name__)


class EndsIn(nn.Sequential):
    def __init__(self, layers, last):
        super().__init__(*layers)
        self.last = last

    def forward(self, x):
        return self.last(super().forward(x))


@pytest.fixture
def model():
    """Its weights are exact in half precision."""
    with devices.seeded(0):
        return nn.Sequential(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 3)).half().float()


def scores(kind, model):
    options = {"epsilon": 0.01} if kind is detectors.Mahalanobis else {}
    detector = kind(model, **options).fit(X[:60], Y)
    return torch.cat([detector.score(X[60:63]), detector.score(X[63:])])


@each_reader
def test_activations_types_and_squeezing_change_no_score(kind, model):
    expected = scores(kind, model)
    for same in (
        EndsIn(model, lambda z: z.softmax(1)),
        EndsIn(model, lambda z: z.log_softmax(1)),
        EndsIn(model, torch.squeeze),
        copy.deepcopy(model).half(),
        copy.deepcopy(model).double(),
    ):
        torch.testing.assert_close(scores(kind, same), expected, rtol=1e-3, atol=1e-4)


@each_reader
def test_a_random_model_is_refused(kind, model):
    with pytest.raises(ValueError, match="random"):
        scores(kind, EndsIn(model, F.dropout))

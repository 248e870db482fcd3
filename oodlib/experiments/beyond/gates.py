"""A detector made of two networks, each of which can turn an input away."""

import torch
from torch import Tensor, nn

from oodlib import detectors, models
from oodlib.attacks.projected import margin
from oodlib.hardware import devices

__all__ = ["TwoGates"]

GATE_TPR = 0.975  # each gate may turn away half of the 5% of ID inputs that the system may


class SideBySide(nn.Module):
    """The logits of one network, and then those of another."""

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first = first
        self.second = second

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.first(x), self.second(x)], dim=1)


class TwoGates(detectors.Detector):
    """Accepts an input only if both of two classifiers are confident about it.

    Fit it on ID inputs that neither was trained on. That puts their maximum softmax scores on one
    scale, and the larger of the two is the score. Then calibrate the whole, as any other detector.
    """

    layers = ()

    def __init__(
        self, first: nn.Module, second: nn.Module, *, device: devices.Device = None
    ) -> None:
        super().__init__(SideBySide(first, second), device=device)

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        scores = _score_of_each(models.logits(self.model, x, device=self.device).double())
        self.gate_thresholds = scores.quantile(GATE_TPR, dim=0)
        self.gate_spreads = scores.std(0)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        excess = (_score_of_each(logits) - self.gate_thresholds) / self.gate_spreads
        return excess.amax(1)


def _score_of_each(logits: Tensor) -> Tensor:
    """N x 2: each network's `MaxSoftmax` score."""
    return torch.stack([margin(own, own.argmax(1)) for own in logits.chunk(2, dim=1)], dim=1)

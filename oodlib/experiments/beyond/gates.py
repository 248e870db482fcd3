"""Two ways to put more than a classifier's own confidence in front of it."""

import copy

import torch
from torch import Tensor, nn

from oodlib import detectors, models
from oodlib.hardware import devices
from oodlib.models.inference import forward
from oodlib.training.informative import id_likeness

__all__ = ["DustbinHead", "TwoGates"]

GATE_TPR = 0.975  # each gate may turn away half of the 5% of ID inputs that the system may


class DustbinHead(nn.Module):
    """A frozen classifier, and a small network that reads a dustbin's logit from its features."""

    dustbin = True

    def __init__(self, classifier: nn.Module, feature_count: int, width: int = 256) -> None:
        super().__init__()
        self.classifier = copy.deepcopy(classifier).requires_grad_(False)
        self.head = nn.Sequential(nn.Linear(feature_count, width), nn.GELU(), nn.Linear(width, 1))

    def train(self, mode: bool = True) -> "DustbinHead":
        super().train(mode)
        self.classifier.eval()  # or its batch norm would go on learning
        return self

    def forward(self, x: Tensor) -> Tensor:
        logits, [features] = forward(self.classifier, x)
        log_odds = self.head(features)  # of the dustbin, against all the classes together
        return torch.cat([logits, logits.logsumexp(1, keepdim=True) + log_odds], dim=1)


class SideBySide(nn.Module):
    """A score from each of two networks: its dustbin's log odds, or else `MaxSoftmax`'s score."""

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.networks = nn.ModuleList([first, second])

    def forward(self, x: Tensor) -> Tensor:
        scores = [-id_likeness(network, models.call(network, x)) for network in self.networks]
        return torch.stack(scores, dim=1)


class TwoGates(detectors.Detector):
    """Accepts an input only if both of two networks do.

    Fit it on ID inputs that neither was trained on. That puts their scores on one scale, and the
    larger of the two is the score. Then calibrate the whole, as any other detector.
    """

    layers = ()

    def __init__(
        self, first: nn.Module, second: nn.Module, *, device: devices.Device = None
    ) -> None:
        super().__init__(SideBySide(first, second), device=device)

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        scores = models.logits(self.model, x, device=self.device).double()
        self.gate_thresholds = scores.quantile(GATE_TPR, dim=0)
        self.gate_spreads = scores.std(0)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return ((logits - self.gate_thresholds) / self.gate_spreads).amax(1)

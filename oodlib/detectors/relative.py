"""The relative Mahalanobis detector."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib import _devices, models
from oodlib.detectors.base import Detector
from oodlib.detectors.mahalanobis import _Moments


class RelativeMahalanobis(Detector):
    """Ren et al. (2021): min over classes c of d_c(f), less d_0(f), at the last layer.

    d_c is the squared Mahalanobis distance to class c, and d_0 that to one Gaussian over all the ID
    data. Directions that say nothing about the class count in both, and so cancel.

    Args:
        model: The classifier.
        unit_norm: Whether to scale each feature vector to length 1 first.
        device: By default, the best one present.
    """

    _stored_fields = Detector._stored_fields | {
        "unit_norm": "unit_norm",
        "by_class": "by_class",
        "background": "background",
    }

    def __init__(
        self, model: nn.Module, *, unit_norm: bool = False, device: _devices.Device = None
    ) -> None:
        super().__init__(model, device=device)
        self.unit_norm = bool(unit_norm)

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        if y is None or len(y.unique()) < 2:
            raise ValueError("RelativeMahalanobis needs two classes or more: call fit(x, y).")
        features = self._scaled(models.features(self.model, x, device=self.device).double())
        self.by_class = _gaussians(features, y)
        self.background = _gaussians(features, torch.zeros_like(y))

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        features = self._scaled(features)
        return _nearest(features, *self.by_class) - _nearest(features, *self.background)

    def _scaled(self, features: Tensor) -> Tensor:
        return F.normalize(features) if self.unit_norm else features


def _gaussians(features: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """A Gaussian for each class, with one covariance: its whitening, and the whitened means."""
    _, classes, class_sizes = y.unique(return_inverse=True, return_counts=True)
    moments = _Moments(features, len(class_sizes))
    moments.add(features, classes)
    return moments.gaussians(class_sizes)


def _nearest(features: Tensor, whitening: Tensor, whitened_means: Tensor) -> Tensor:
    """The squared Mahalanobis distance to the nearest of the Gaussians."""
    whitened = features @ whitening.to(features)
    means = whitened_means.to(features)
    nearest = torch.cdist(whitened.detach(), means).argmin(1)
    return (whitened - means[nearest]).square().sum(1)

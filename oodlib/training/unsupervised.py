"""The objectives that need no labels, with which two of the detectors train their networks."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.data.samples import Samples
from oodlib.models.autoencoder import SVDDAutoencoder
from oodlib.training.objectives import Batch, Objective


class Unsupervised(Objective):
    """An objective for a network whose outputs are not classes."""

    def prepare(self, model: nn.Module, samples: Samples, outputs: int) -> None:
        """There are no labels or classes to check."""


@dataclass(frozen=True)
class Reconstruction(Unsupervised):
    """The mean squared error of rebuilding an image from a copy with Gaussian `noise` (σ) added."""

    noise: float = 0.0

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        x = batch.x
        noisy = (x + self.noise * torch.randn_like(x)).clamp(0, 1) if self.noise else x
        target = model.encoder.normalize(x) if isinstance(model, SVDDAutoencoder) else x
        return F.mse_loss(model(noisy).float(), target.flatten(1))


@dataclass(frozen=True, eq=False)
class OneClass(Unsupervised):
    """Deep SVDD's mean ‖φ(x) - c‖². The centre c is never learned, or the sphere would collapse."""

    centre: Tensor

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        offsets = model(batch.x).float() - self.centre.to(batch.x.device)
        return offsets.square().sum(1).mean()

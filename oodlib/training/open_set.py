"""The losses of Network Agnostophobia."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.models.inference import forward
from oodlib.training.objectives import Batch, WithOutliers


@dataclass(frozen=True, kw_only=True)
class Entropic(WithOutliers):
    """The entropic open-set loss (Dhamija et al., 2018): (K · ID mean CE + mean U) / (K + 1).

    U = -(1/K) Σ log p_k is smallest when an outlier's prediction is uniform. As in the authors'
    code, the outliers together count as much as one of the K classes, however many they are.

    Args:
        outliers: The background samples; their own labels are ignored.
        weight: How many classes the outliers count as.
        ratio: Outliers for each ID sample in a batch.
        objectosphere: Whether to add μ max(ξ - ‖z‖, 0)² for an ID sample and μ ‖z‖² for an
            outlier, where z is the input of the last `nn.Linear`.
        radius: ξ.
        sphere_weight: μ.
    """

    objectosphere: bool = False
    radius: float = 50.0
    sphere_weight: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        validate.number("radius", self.radius)
        validate.number("sphere_weight", self.sphere_weight)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        id_count = len(batch.x)
        layers = None if self.objectosphere else ()  # the last layer's input, or no features
        logits, features = forward(model, torch.cat([batch.x, batch.outliers]), layers)
        id_loss = F.cross_entropy(logits[:id_count].float(), batch.y)
        outlier_loss = -logits[id_count:].float().log_softmax(1).mean()
        if self.objectosphere:
            lengths = features[0].float().norm(dim=1)
            shortfall = (self.radius - lengths[:id_count]).relu()
            id_loss = id_loss + self.sphere_weight * shortfall.square().mean()
            outlier_loss = outlier_loss + self.sphere_weight * lengths[id_count:].square().mean()
        classes = logits.shape[1]
        return (classes * id_loss + self.weight * outlier_loss) / (classes + self.weight)

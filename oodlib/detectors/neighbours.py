"""The nearest-neighbour detector."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib import models, nearest_neighbours
from oodlib.arguments import validate
from oodlib.data.streams import Stream
from oodlib.detectors.base import Detector
from oodlib.detectors.layers import as_layers
from oodlib.hardware import devices


class KNN(Detector):
    """The distance to the k-th nearest training sample, in unit-norm features (Sun et al., 2022).

    Args:
        model: A classifier, a backbone, or None if the inputs are embeddings.
        k: Which neighbour. The authors use 50 for the 50,000 images of CIFAR-10.
        layers: The layers to read; by default, the input of the last `nn.Linear`.
        device: By default, the best one present.
    """

    _learns_from_streams = True
    _stored_fields = Detector._stored_fields | {"k": "k", "points": "points"}

    def __init__(
        self,
        model: nn.Module | None,
        *,
        k: int = 50,
        layers: str | Sequence[str] | None = None,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.k = validate.whole("k", k)
        self.layers = as_layers(layers)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        features = models.features(self.model, x, layers=self.layers, device=self.device)
        if len(features) < self.k:
            raise ValueError(
                f"k = {self.k} needs at least {self.k} ID samples; got {len(features)}."
            )
        self.points = F.normalize(features)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        features = F.normalize(features)
        if features.device.type == "cpu":
            _, neighbours = nearest_neighbours.nearest(self.points, features, self.k)
        else:  # in an attack's step, which stays on the GPU
            distances = torch.cdist(features.detach().float(), self.points)
            _, neighbours = distances.topk(self.k, largest=False)
        kth_neighbour = self.points[neighbours[:, -1]]
        return (features - kth_neighbour).norm(dim=1)  # measured again, so that it has a gradient

"""The nearest-neighbour detector."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.streams import Stream
from oodlib.detectors.base import Detector
from oodlib.detectors.layers import as_layers
from oodlib.hardware import devices
from oodlib.nearest_neighbours import Index


class KNN(Detector):
    """The distance to the k-th nearest training sample, in unit-norm features (Sun et al., 2022).

    Args:
        model: A classifier, a backbone, or None if the inputs are embeddings.
        k: Which neighbour. The authors use 50 for the 50,000 images of CIFAR-10.
        layers: The layers to read; by default, the input of the last `nn.Linear`.
        device: By default, the best one present.
    """

    _index: Index | None = None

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
        features = self._features_of(x)
        if len(features) < self.k:
            raise ValueError(
                f"k = {self.k} needs at least {self.k} ID samples; got {len(features)}."
            )
        self.points = F.normalize(features)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        features = F.normalize(features)
        kth_neighbour = self.points[self._kth_nearest(features.detach())]
        return (features - kth_neighbour).norm(dim=1)  # measured again, so that it has a gradient

    def _kth_nearest(self, queries: Tensor) -> Tensor:
        if queries.device.type != "cpu":  # in an attack's step, which stays on the GPU
            distances = torch.cdist(queries.float(), self.points)
            return distances.topk(self.k, largest=False).indices[:, -1]
        if self._index is None or self._index.points is not self.points:
            self._index = Index(self.points)
        _, neighbours = self._index.search(queries, self.k, skip=self.k - 1)
        return neighbours[:, 0]

"""The relative Mahalanobis detector."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.streams import Stream
from oodlib.detectors.base import Detector
from oodlib.detectors.gaussians import Moments, distance_to_nearest, whiten
from oodlib.hardware import devices
from oodlib.models.outputs import is_headless


class RelativeMahalanobis(Detector):
    """Ren et al. (2021): min over classes c of d_c(f), less d_0(f), at the last layer.

    d_c is the squared Mahalanobis distance to class c, and d_0 that to one Gaussian over all the ID
    data. Directions that say nothing about the class count in both, and so cancel.

    With one class the score would be 0. So on a backbone or on embeddings, data that has no labels
    is divided into classes by k-means.

    Args:
        model: A classifier, a backbone, or None if the inputs are embeddings.
        unit_norm: Whether to scale each feature vector to length 1 first.
        clusters: The most classes to make where there are no labels.
        device: By default, the best one present.
    """

    def __init__(
        self,
        model: nn.Module | None,
        *,
        unit_norm: bool = False,
        clusters: int = 10,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.unit_norm = bool(unit_norm)
        self.clusters = validate.whole("clusters", clusters, 2)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        features = self._scaled(self._features_of(x).double())
        if isinstance(x, Stream):
            y = x.all_labels()
        if y is None and is_headless(self.model):
            y = _k_means(features, self.clusters)
        if y is None or len(y.unique()) < 2:
            raise ValueError(
                "RelativeMahalanobis needs two classes or more: call fit(x, y). A backbone may "
                "do without labels, if it is given 20 ID samples."
            )
        self.by_class = whiten(*Moments().add(features, y).estimate())
        self.background = whiten(*Moments().add(features, torch.zeros_like(y)).estimate())

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        features = self._scaled(features)
        to_a_class = distance_to_nearest(features, *self.by_class)
        return to_a_class - distance_to_nearest(features, *self.background)

    def _scaled(self, features: Tensor) -> Tensor:
        return F.normalize(features) if self.unit_norm else features


def _k_means(features: Tensor, most: int) -> Tensor:
    """A cluster for each sample. There are ten samples to a cluster or more, on average."""
    from sklearn.cluster import KMeans

    k_means = KMeans(max(1, min(most, len(features) // 10)), random_state=0)
    return torch.from_numpy(k_means.fit_predict(features.numpy())).long()

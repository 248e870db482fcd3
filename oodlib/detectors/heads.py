"""Detectors that read the features together with the linear layer that turns them into logits."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.streams import Stream, first_batch
from oodlib.detectors.base import Detector
from oodlib.detectors.gaussians import check_width
from oodlib.detectors.layers import trace
from oodlib.detectors.outputs import id_logits
from oodlib.hardware import devices
from oodlib.models.inference import HIDDEN, forward
from oodlib.models.modules import hides_layers
from oodlib.models.network import unwrapped
from oodlib.models.outputs import two_logits

NO_LINEAR_HEAD = "This detector needs a model whose logits come straight from an nn.Linear."


class HeadDetector(Detector):
    """A detector that needs the classifier's head, z = W f + b. Fitting finds it.

    Attributes:
        weight: W, with a row for each ID class.
        bias: b.
    """

    _needs_logits = True

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        [(weight, bias)] = self._over_batches(_linear_head, first_batch(x)[:2])
        self.bias = id_logits(self.model, bias[None])[0]
        self.weight = weight[: len(self.bias)]

    def head(self, features: Tensor) -> Tensor:
        """The logits that the classifier would give for these features."""
        return F.linear(features, self.weight.to(features), self.bias.to(features))


class ReAct(HeadDetector):
    """The energy, once every feature is clipped at a ceiling (Sun et al., 2021).

    Args:
        model: The classifier.
        percentile: The share of all the ID features' values that lie under the ceiling.
        device: By default, the best one present.
    """

    def __init__(
        self, model: nn.Module, *, percentile: float = 0.9, device: devices.Device = None
    ) -> None:
        super().__init__(model, device=device)
        self.percentile = validate.number("percentile", percentile, 0, 1, above=True)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        super().learn(x, y)
        self.ceiling = float(np.quantile(self._features_of(x).double().numpy(), self.percentile))

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return -self.head(features.clamp(max=self.ceiling)).logsumexp(1)


class SCALE(HeadDetector):
    """The energy of f · exp(r), where r = Σ f / Σ of the largest f (Xu et al., 2024).

    It is meant for features that are never negative. Ours count a negative one as 0 in r.

    Args:
        model: The classifier.
        percentile: The share of an input's features that do not count among its largest.
        device: By default, the best one present.
    """

    def __init__(
        self, model: nn.Module, *, percentile: float = 0.85, device: devices.Device = None
    ) -> None:
        super().__init__(model, device=device)
        self.percentile = validate.number("percentile", percentile, 0, 1)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        width = features.shape[1]
        positive = features.relu()
        largest, _ = positive.topk(max(1, width - round(self.percentile * width)))
        ratio = positive.sum(1) / largest.sum(1).clamp(min=1e-12)
        return -self.head(features * ratio.exp()[:, None]).logsumexp(1)


class ViM(HeadDetector):
    """The energy, plus α times the part of f that ID features do not span (Wang et al., 2022).

    Features are measured from the point where all logits are 0. α makes that residual as large as
    the top logit, on average over the ID data.

    Args:
        model: The classifier.
        dimensions: Of the principal subspace of the ID features; by default, half of theirs.
        device: By default, the best one present.
    """

    def __init__(
        self, model: nn.Module, *, dimensions: int | None = None, device: devices.Device = None
    ) -> None:
        super().__init__(model, device=device)
        self.dimensions = None if dimensions is None else validate.whole("dimensions", dimensions)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        super().learn(x, y)
        features = self._features_of(x).double()
        count, width = features.shape
        dimensions = self.dimensions or width // 2
        if dimensions >= min(count, width):
            raise ValueError(
                f"ViM's {dimensions} dimensions leave no residual, as there are {count} ID samples "
                f"of {width} features. Give it more samples or fewer dimensions."
            )
        check_width(width)
        self.origin = -torch.linalg.pinv(self.weight) @ self.bias
        centred = features - self.origin
        _, axes = torch.linalg.eigh(centred.T @ centred / count)  # from the least variance up
        self.minor_axes = axes[:, : width - dimensions].contiguous()
        self.alpha = float(self.head(features).amax(1).mean() / self._residual(features).mean())

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return self.alpha * self._residual(features) - self.head(features).logsumexp(1)

    def _residual(self, features: Tensor) -> Tensor:
        return ((features - self.origin) @ self.minor_axes).norm(dim=1)


class FDBD(HeadDetector):
    """fDBD (Liu & Qin, 2024): ID features lie far from the decision boundaries.

    The boundary between the predicted class p and another, c, is (z_p - z_c) / ‖W_p - W_c‖ away.
    The score is minus the mean of those distances, over the distance from the mean ID feature.
    """

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        super().learn(x, y)
        self.centre = self._features_of(x).double().mean(0)
        # A class has no boundary with itself. Its term is 0 over anything, so that may be 1.
        self.row_gaps = torch.cdist(self.weight, self.weight).fill_diagonal_(1).clamp(min=1e-12)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        logits = self.head(features)
        top, predictions = logits.max(dim=1, keepdim=True)
        to_boundaries = (top - logits) / self.row_gaps[predictions[:, 0]]
        to_centre = (features - self.centre).norm(dim=1).clamp(min=1e-12)
        return -to_boundaries.sum(1) / (logits.shape[1] - 1) / to_centre


def _linear_head(model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
    """W and b of the last `nn.Linear` to run, times any factor that the model applies after it."""
    layers = [unwrapped(model).get_submodule(name) for name, _ in trace(model, x)]
    linear_layers = [layer for layer in layers if isinstance(layer, nn.Linear)]
    if not linear_layers:
        raise ValueError(HIDDEN if hides_layers(model) else NO_LINEAR_HEAD)
    logits, [features] = forward(model, x)
    head = linear_layers[-1]
    weight: Tensor = head.weight
    bias: Tensor = weight.new_zeros(len(weight)) if head.bias is None else head.bias
    if (len(weight), logits.shape[1]) == (1, 2):  # one logit stands for two
        weight = two_logits(weight.T).T
        bias = two_logits(bias[None])[0]

    output = F.linear(features, weight.to(features), bias.to(features))
    factor = logits.norm() / output.norm().clamp(min=1e-12)
    if output.shape != logits.shape or not logits.allclose(factor * output, rtol=1e-3, atol=1e-5):
        raise ValueError(NO_LINEAR_HEAD)
    return (factor * weight).cpu().double(), (factor * bias).cpu().double()

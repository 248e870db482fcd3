"""Detectors that read the features together with the linear layer that turns them into logits."""

from contextlib import ExitStack

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib import models
from oodlib.arguments import validate
from oodlib.data.streams import Stream, first_batch
from oodlib.detectors.base import Detector
from oodlib.detectors.outputs import id_logits
from oodlib.hardware import devices
from oodlib.models.inference import SCRIPTED, call, is_scripted, prepare
from oodlib.models.unpacking import two_logits


class HeadDetector(Detector):
    """A detector that needs the classifier's head, z = W f + b. Fitting finds it.

    Attributes:
        weight: W, with a row for each ID class.
        bias: b.
    """

    _learns_from_streams = True
    _stored_fields = Detector._stored_fields | {"weight": "weight", "bias": "bias"}

    @classmethod
    def _needs_logits(cls) -> bool:
        return True

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        with self._frozen_model() as model:
            weight, bias = _linear_head(model, prepare(first_batch(x)[:2], self.device))
        self.bias = id_logits(self.model, bias[None])[0]
        self.weight = weight[: len(self.bias)]

    def head(self, features: Tensor) -> Tensor:
        """The logits that the classifier would give for these features."""
        return F.linear(features, self.weight.to(features), self.bias.to(features))

    def _training_features(self, x: Tensor | Stream) -> Tensor:
        return models.features(self.model, x, device=self.device).double()


class ReAct(HeadDetector):
    """The energy, once every feature is clipped at a ceiling (Sun et al., 2021).

    Args:
        model: The classifier.
        percentile: The share of all the ID features' values that lie under the ceiling.
        device: By default, the best one present.
    """

    _stored_fields = HeadDetector._stored_fields | {
        "percentile": "percentile",
        "ceiling": "ceiling",
    }

    def __init__(
        self, model: nn.Module, *, percentile: float = 0.9, device: devices.Device = None
    ) -> None:
        super().__init__(model, device=device)
        self.percentile = validate.number("percentile", percentile, 0, 1, above=True)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        super().learn(x, y)
        self.ceiling = float(np.quantile(self._training_features(x).numpy(), self.percentile))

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

    _stored_fields = HeadDetector._stored_fields | {"percentile": "percentile"}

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

    _stored_fields = HeadDetector._stored_fields | {
        "dimensions": "dimensions",
        "origin": "origin",
        "minor_axes": "minor_axes",
        "alpha": "alpha",
    }

    def __init__(
        self, model: nn.Module, *, dimensions: int | None = None, device: devices.Device = None
    ) -> None:
        super().__init__(model, device=device)
        self.dimensions = None if dimensions is None else validate.whole("dimensions", dimensions)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        super().learn(x, y)
        features = self._training_features(x)
        count, width = features.shape
        dimensions = self.dimensions or width // 2
        if dimensions >= min(count, width):
            raise ValueError(
                f"ViM's {dimensions} dimensions leave no residual, as there are {count} ID samples "
                f"of {width} features. Give it more samples or fewer dimensions."
            )
        self.origin = -torch.linalg.pinv(self.weight) @ self.bias
        centred = features - self.origin
        _, axes = torch.linalg.eigh(centred.T @ centred / count)  # from the least variance up
        self.minor_axes = axes[:, : width - dimensions].contiguous()
        self.alpha = float(self.head(features).amax(1).mean() / self._residual(features).mean())

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return self.alpha * self._residual(features) - self.head(features).logsumexp(1)

    def _residual(self, features: Tensor) -> Tensor:
        return ((features - self.origin.to(features)) @ self.minor_axes.to(features)).norm(dim=1)


class FDBD(HeadDetector):
    """fDBD (Liu & Qin, 2024): ID features lie far from the decision boundaries.

    The boundary between the predicted class p and another, c, is (z_p - z_c) / ‖W_p - W_c‖ away.
    The score is minus the mean of those distances, over the distance from the mean ID feature.
    """

    _stored_fields = HeadDetector._stored_fields | {"centre": "centre", "row_gaps": "row_gaps"}

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        super().learn(x, y)
        self.centre = self._training_features(x).mean(0)
        # A class has no boundary with itself. Its term is 0 over anything, so that may be 1.
        self.row_gaps = torch.cdist(self.weight, self.weight).fill_diagonal_(1).clamp(min=1e-12)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        logits = self.head(features)
        top, predictions = logits.max(dim=1, keepdim=True)
        to_boundaries = (top - logits) / self.row_gaps.to(features)[predictions[:, 0]]
        to_centre = (features - self.centre.to(features)).norm(dim=1).clamp(min=1e-12)
        return -to_boundaries.sum(1) / (logits.shape[1] - 1) / to_centre


def _linear_head(model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
    """W and b of the last `nn.Linear` to run, times any factor that the model applies after it."""
    runs: list[tuple[nn.Linear, Tensor]] = []

    def note(layer: nn.Linear, inputs: object, output: Tensor) -> None:
        runs.append((layer, output.clone()))

    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_hook(note))
        logits = call(model, x)

    if runs and runs[-1][1].ndim == 2:
        layer, output = runs[-1]
        weight: Tensor = layer.weight
        bias: Tensor = torch.zeros_like(output[0]) if layer.bias is None else layer.bias
        if (layer.out_features, logits.shape[1]) == (1, 2):  # one logit stands for two
            output = two_logits(output)
            weight = two_logits(weight.T).T
            bias = two_logits(bias[None])[0]
        factor = logits.norm() / output.norm().clamp(min=1e-12)
        same_shape = output.shape == logits.shape
        if same_shape and torch.allclose(logits, factor * output, rtol=1e-3, atol=1e-5):
            return (factor * weight).cpu().double(), (factor * bias).cpu().double()
    if any(is_scripted(module) for module in model.modules()):
        raise ValueError(SCRIPTED)
    raise ValueError("This detector needs a model whose logits come straight from an nn.Linear.")

"""Detectors that read only the classifier's logits."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.projected import margin
from oodlib.detectors.base import Detector
from oodlib.hardware import devices
from oodlib.models.network import Network


def id_logits(model: nn.Module, logits: Tensor) -> Tensor:
    """The logits without any dustbin's, since confidence in the dustbin is no sign of ID data."""
    return logits[:, : model.num_classes] if isinstance(model, Network) else logits


class MaxSoftmax(Detector):
    """The maximum softmax probability p (Hendrycks & Gimpel, 2017), as log((1 - p) / p).

    That orders inputs as -p does, but still tells them apart where p rounds to 1. An attack's
    distance is -log p. On a network trained with `training.Uniform` this is Outlier Exposure,
    and with `training.Entropic` it is Network Agnostophobia.
    """

    layers = ()

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return margin(logits, self.top_class(logits))

    def top_class(self, logits: Tensor) -> Tensor:
        """The likeliest ID class of each input, which is never the dustbin."""
        return id_logits(self.model, logits).argmax(1)

    def _to_distance(self, scores: Tensor) -> Tensor:
        return F.softplus(scores)  # log(1 + (1 - p) / p) = -log p


class Energy(Detector):
    """The free energy -log Σ exp(logit) (Liu et al., 2020)."""

    layers = ()

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return -id_logits(self.model, logits).logsumexp(1)


class MaxLogit(Detector):
    """Minus the largest logit (Hendrycks et al., 2022)."""

    layers = ()

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return -id_logits(self.model, logits).amax(1)


class GEN(Detector):
    """The generalised entropy Σ (p (1 - p))^γ over the likeliest classes (Liu et al., 2023).

    The score is its logarithm, which orders inputs in the same way and keeps a gradient where the
    network is sure.

    Args:
        model: The classifier.
        gamma: γ. The smaller it is, the more the unlikely classes count.
        top: The most classes to sum over.
        device: By default, the best one present.
    """

    layers = ()

    def __init__(
        self,
        model: nn.Module,
        *,
        gamma: float = 0.1,
        top: int = 100,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.gamma = validate.number("gamma", gamma, above=True)
        self.top = validate.whole("top", top)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        log_p, _ = id_logits(self.model, logits).log_softmax(1).sort(descending=True)
        # The largest p may round to 1, so its 1 - p is taken as the sum of the others.
        log_rest_of_first = log_p[:, 1:].logsumexp(1, keepdim=True)
        log_rest = torch.cat([log_rest_of_first, torch.log1p(-log_p[:, 1:].exp())], dim=1)
        return (self.gamma * (log_p + log_rest))[:, : self.top].logsumexp(1)


class Dustbin(Detector):
    """The A-CNN of Abbasi et al.: the last logit, the dustbin's, minus the largest other.

    Until it is calibrated its threshold is 0, the paper's rule: reject when the dustbin wins.
    """

    layers = ()
    threshold: float | None = 0.0

    def __init__(self, model: nn.Module, *, device: devices.Device = None) -> None:
        super().__init__(model, device=device)
        if isinstance(model, Network) and not model.dustbin:
            raise ValueError("This network has no dustbin: train it with training.Dustbin.")

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return logits[:, -1] - logits[:, :-1].amax(1)

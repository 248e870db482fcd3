"""Detectors that read only the classifier's logits."""

from collections.abc import Sequence
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.projected import margin
from oodlib.detectors import tuning
from oodlib.detectors.base import Detector
from oodlib.hardware import devices
from oodlib.models.network import Network

TEMPERATURES = (1, 10, 100, 1000)
EPSILONS = (0, 0.0005, 0.001, 0.0014, 0.002, 0.0024, 0.005, 0.01, 0.05, 0.1, 0.2)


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
        return self._log_odds(logits)

    def _log_odds(self, logits: Tensor) -> Tensor:
        """log((1 - p) / p), where p is the softmax probability of the predicted ID class."""
        predictions = id_logits(self.model, logits).argmax(1)
        return margin(logits, predictions)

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
    _stored_fields = Detector._stored_fields | {"gamma": "gamma", "top": "top"}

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


class ODIN(MaxSoftmax):
    """ODIN (Liang et al., 2018): S = max softmax(logits / T), read at x + ε sign(∇x log S(x)).

    As in `MaxSoftmax`, the score is log((1 - S) / S) and the distance is -log S. Fitting with
    validation outliers picks the T and ε with the lowest FPR. Without that, they are the
    authors' 1000 and 0.0014, or the nearest values on offer.

    Args:
        model: The classifier.
        temperature: T, or the values to choose it from.
        epsilon: ε in pixel units, or the values to choose it from.
        tuning_samples: The most ID inputs, and the most outliers, to tune on.
        device: By default, the best one present.

    Attributes:
        temperature: The T in use.
        epsilon: The ε in use.
    """

    _stored_fields = MaxSoftmax._stored_fields | {
        "temperature": "temperature",
        "epsilon": "epsilon",
        "temperatures": "temperatures",
        "epsilons": "epsilons",
        "tuning_samples": "tuning_samples",
    }

    def __init__(
        self,
        model: nn.Module,
        *,
        temperature: tuning.Grid = TEMPERATURES,
        epsilon: tuning.Grid = EPSILONS,
        tuning_samples: int = 1000,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.temperatures = tuning.grid("temperature", temperature, above=True)
        self.epsilons = tuning.grid("epsilon", epsilon)
        self.tuning_samples = validate.whole("tuning_samples", tuning_samples)
        self._use_defaults()

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return self._log_odds(logits / self.temperature)

    def _score_batch(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        """ODIN itself: a step against the gradient of the score, and the score after it."""
        if self.epsilon == 0:
            return super()._score_batch(model, x)
        logits, uphill = self._uphill_signs(model, x, [self.temperature])
        moved = x - self.epsilon * uphill[self.temperature]
        _, scores = super()._score_batch(model, moved)
        if not scores.requires_grad:
            logits = logits.detach()  # only the step needed their gradient
        return logits, scores

    @torch.enable_grad()
    def _uphill_signs(
        self, model: nn.Module, x: Tensor, temperatures: Sequence[float]
    ) -> tuple[Tensor, dict[float, Tensor]]:
        """The logits of x and, for each T, the signs of the gradient of its score."""
        x = tuning.tracked(x)
        logits, _ = self._logits_and_features(model, x)
        uphill = {}
        for temperature in temperatures:
            uphill[temperature] = tuning.uphill(self._log_odds(logits / temperature), x)
        return logits, uphill

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        if outliers is None:
            self._use_defaults()
            return
        id_scores = self._scores_by_setting(inputs)
        ood_scores = self._scores_by_setting(outliers)
        self.temperature, self.epsilon = min(
            id_scores, key=lambda setting: tuning.badness(id_scores[setting], ood_scores[setting])
        )

    def _use_defaults(self) -> None:
        """Take the values on offer that are nearest to the authors'."""
        self.temperature = min(self.temperatures, key=lambda value: abs(value - 1000))
        self.epsilon = min(self.epsilons, key=lambda value: abs(value - 0.0014))

    def _scores_by_setting(self, inputs: Tensor) -> dict[tuple[float, float], Tensor]:
        """The scores at every (T, ε), of up to `tuning_samples` of the inputs."""
        drawn = tuning.draw(inputs, self.tuning_samples)
        batches = self._over_batches(self._batch_scores_by_setting, drawn)
        return {setting: torch.cat([batch[setting] for batch in batches]) for setting in batches[0]}

    def _batch_scores_by_setting(
        self, model: nn.Module, x: Tensor
    ) -> dict[tuple[float, float], Tensor]:
        """One batch's scores at every (T, ε). One backward pass for each T serves all the ε."""
        scores = {}
        unmoved_logits, uphill = self._uphill_signs(model, x, self.temperatures)
        for temperature, epsilon in product(uphill, self.epsilons):
            if epsilon == 0:
                logits = unmoved_logits
            else:
                moved = x - epsilon * uphill[temperature]
                logits, _ = self._logits_and_features(model, moved)
            scores[temperature, epsilon] = self._log_odds(logits / temperature)
        return scores

"""ODIN."""

from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.detectors.input_step import Grid, InputStep, grid, selection_key
from oodlib.detectors.outputs import MaxSoftmax
from oodlib.hardware import devices

TEMPERATURES = (1, 10, 100, 1000)
EPSILONS = (0, 0.0005, 0.001, 0.0014, 0.002, 0.0024, 0.005, 0.01, 0.05, 0.1, 0.2)


class ODIN(InputStep, MaxSoftmax):
    """ODIN (Liang et al., 2018): S = max softmax(logits / T), read at x + ε sign(∇x log S(x)).

    As in `MaxSoftmax`, the score is log((1 - S) / S) and the distance is -log S. Fitting with
    validation outliers picks the T and ε with the lowest FPR. Without that, they are the
    authors' 1000 and 0.0014, or the nearest values on offer.

    A subclass may replace `measure` or `step`. Scoring, tuning and attacks all follow them.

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

    def __init__(
        self,
        model: nn.Module,
        *,
        temperature: Grid = TEMPERATURES,
        epsilon: Grid = EPSILONS,
        tuning_samples: int = 1000,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.temperatures = grid("temperature", temperature, above=True)
        self.epsilons = grid("epsilon", epsilon)
        self.tuning_samples = validate.whole("tuning_samples", tuning_samples)
        self._use_defaults()

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return super().measure(logits / self.temperature, features)

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        if outliers is None:
            self._use_defaults()
            return
        keys = {}
        for temperature in self.temperatures:
            self.temperature = temperature
            _, id_scores = self._tuning_terms(inputs, self.epsilons)
            _, ood_scores = self._tuning_terms(outliers, self.epsilons)
            for row, epsilon in enumerate(self.epsilons):
                key = selection_key(id_scores[row, :, 0], ood_scores[row, :, 0])
                keys[temperature, epsilon] = key
        self.temperature, self.epsilon = min(keys, key=keys.__getitem__)

    def _score_batch(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, scores = self._stepped_terms(model, x, [self.epsilon])
        return logits, scores.flatten()

    def _use_defaults(self) -> None:
        """Take the values on offer that are nearest to the authors'."""
        self.temperature = min(self.temperatures, key=lambda value: abs(value - 1000))
        self.epsilon = min(self.epsilons, key=lambda value: abs(value - 0.0014))

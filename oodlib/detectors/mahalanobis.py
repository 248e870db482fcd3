"""The Mahalanobis detector."""

from collections import defaultdict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.streams import Stream, first_batch
from oodlib.detectors.gaussians import Moments, distance_to_nearest, whiten
from oodlib.detectors.input_step import Grid, InputStep, grid, selection_key
from oodlib.detectors.layers import as_layers, default_layers, features_at, trace
from oodlib.hardware import devices
from oodlib.models.outputs import is_headless

EPSILONS = (0, 0.0005, 0.001, 0.0014, 0.002, 0.005, 0.01)
FOLDS = 3  # of the cross-validation that fits the layers' weights


class Mahalanobis(InputStep):
    """Lee et al. (2018): at each layer, d = min over classes c of (f - m_c)ᵀ Σ⁻¹ (f - m_c).

    f is the layer's output averaged over space, m_c a class mean and Σ the covariance pooled over
    classes. Each layer reads its own input, x - ε sign(∇x d). With validation outliers, the score
    is the log-odds of OOD from a logistic regression on the layers' d, and ε is the value with
    the lowest FPR. Without them it is the mean of the d, each standardised on ID data, and ε is
    the smallest on offer. With a single layer the score is d itself.

    On a backbone or on embeddings, the default is the embedding alone, and data that has no labels
    is one class.

    A subclass may replace `whiten`, `layer_distance`, `step` or `measure`. Scoring, tuning and
    attacks all follow them.

    Args:
        model: A classifier, a backbone, or None if the inputs are embeddings.
        layers: Layer names, or "last" for the input of the last `nn.Linear` alone. By default,
            the model's `feature_layers`, or else up to four stages spread along it.
        unit_norm: Whether to scale each feature vector to length 1 first.
        positive: Whether to leave out the layers that the regression gives a negative weight, at
            which a stranger input would seem more ID. Lee et al. keep them.
        epsilon: ε in pixel units, or the values to choose it from. 0 means no input step.
        tuning_samples: The most ID inputs, and the most outliers, to tune on. One half fits the
            regression, and the other chooses ε.
        device: By default, the best one present.

    Attributes:
        epsilon: The ε in use.
        weights: For each of `layers`, the weight of its standardised distance.
    """

    positive = False  # for a file that was saved without it

    def __init__(
        self,
        model: nn.Module | None,
        *,
        layers: str | Sequence[str] | None = None,
        unit_norm: bool = False,
        positive: bool = False,
        epsilon: Grid = EPSILONS,
        tuning_samples: int = 1000,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.layers = as_layers(layers)
        self.picks_layers = layers is None
        self.unit_norm = bool(unit_norm)
        self.positive = bool(positive)
        self.epsilons = grid("epsilon", epsilon)
        self.epsilon = min(self.epsilons)
        self.tuning_samples = validate.whole("tuning_samples", tuning_samples, 2 * FOLDS)

    # The score

    # One layer's (W, m_c W) from its (m_c, Σ), and then its d from its features and those two.
    whiten = staticmethod(whiten)
    layer_distance = staticmethod(distance_to_nearest)

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        """The weighted sum of the standardised d. Here `features` are those, as N x layers."""
        return (features - self.centre) / self.scale @ self.weights + self.bias

    def _score_batch(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, [distances] = self._stepped_terms(model, x, [self.epsilon])
        return logits, self.measure(logits, distances)

    def _terms(self, model: nn.Module, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        logits, by_layer = self._logits_and_features(model, x)
        return logits, [self._distance_at(*layer) for layer in enumerate(by_layer)]

    def _term(self, model: nn.Module, x: Tensor, index: int) -> Tensor:
        """One layer's d, running the model no further than it must."""
        if self.layers is None:
            return super()._term(model, x, index)
        features = features_at(model, x, self.layers[index], self.runs[index])
        return self._distance_at(index, self._measurable(features))

    def _distance_at(self, index: int, features: Tensor) -> Tensor:
        return self.layer_distance(self._scaled(features), *self.gaussians[index])

    def _scaled(self, features: Tensor) -> Tensor:
        return F.normalize(features) if self.unit_norm else features

    # Fitting each layer's Gaussians

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        self._find_layers(x)
        moments: dict[int, Moments] = defaultdict(Moments)

        def add_batch(model: nn.Module, batch: Tensor, labels: Tensor) -> None:
            _, by_layer = self._logits_and_features(model, batch)
            for layer, features in enumerate(by_layer):
                moments[layer].add(self._scaled(features), labels)

        for inputs in x if isinstance(x, Stream) else [x]:
            if isinstance(x, Stream) and x.labels:
                y = x.labels[-1]
            self._over_batches(add_batch, inputs, self._labels(inputs, y))
        self.gaussians = [self.whiten(*sums.estimate()) for sums in moments.values()]
        if not any(whitening.any() for whitening, _ in self.gaussians):
            raise ValueError("The features do not vary within a class, so there is no covariance.")

    def _labels(self, x: Tensor, y: Tensor | None) -> Tensor:
        if y is not None:
            return y
        if is_headless(self.model):
            return torch.zeros(len(x), dtype=torch.int64)
        raise ValueError(
            "Mahalanobis needs the classes of the inputs: call fit(x, y), or give a dataset of "
            "pairs (x, y)."
        )

    def _find_layers(self, x: Tensor | Stream) -> None:
        """Pick the layers if the caller named none, and count how often a pass runs each."""
        [layer_runs] = self._over_batches(trace, first_batch(x)[:2])
        if self.picks_layers:
            self.layers = default_layers(self.model, layer_runs)
        names = [name for name, _ in layer_runs]
        self.runs = [names.count(layer) for layer in self.layers or ()]

    # Choosing ε and the layers' weights

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        layer_count = len(self.gaussians)
        self.epsilon = min(self.epsilons)
        self.centre = torch.zeros(layer_count, dtype=torch.float64)
        self.scale = torch.ones_like(self.centre)
        self.weights = self.scale / layer_count
        self.bias = 0.0
        if outliers is not None:
            self._tune_against(inputs, outliers)
        elif layer_count > 1:
            _, [id_distances] = self._tuning_terms(inputs, [self.epsilon])
            self._fit_standardisation(id_distances)

    def _tune_against(self, inputs: Tensor, outliers: Tensor) -> None:
        """At each ε, fit the weights to the even rows and judge on the odd ones. Keep the best."""
        if min(len(inputs), len(outliers)) < 2 * FOLDS:
            raise ValueError(
                f"Tuning needs at least {2 * FOLDS} ID inputs and as many validation outliers; "
                f"got {len(inputs)} and {len(outliers)}."
            )
        id_logits, id_distances = self._tuning_terms(inputs, self.epsilons)
        ood_logits, ood_distances = self._tuning_terms(outliers, self.epsilons)

        def try_out(choice: int) -> tuple[float, float]:
            """Adopt one of the ε with its weights, and say how well it does."""
            self.epsilon = self.epsilons[choice]
            if len(self.gaussians) > 1:
                self._fit_weights(id_distances[choice, ::2], ood_distances[choice, ::2])
            id_scores = self.measure(id_logits, id_distances[choice])
            ood_scores = self.measure(ood_logits, ood_distances[choice])
            return selection_key(id_scores[1::2], ood_scores[1::2])

        try_out(min(range(len(self.epsilons)), key=try_out))

    def _fit_standardisation(self, id_distances: Tensor) -> None:
        """Take each layer's mean and spread. A distance that hardly varies is not magnified."""
        self.centre = id_distances.mean(0)
        spread = id_distances.std(0, correction=0)
        self.scale = torch.where(spread > 1e-3 * self.centre, spread, self.centre.clamp(min=1))

    def _fit_weights(self, id_distances: Tensor, ood_distances: Tensor) -> None:
        """Fit the logistic regression, with the strength of its penalty cross-validated."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import GridSearchCV

        self._fit_standardisation(id_distances)
        standardised = (torch.cat([id_distances, ood_distances]) - self.centre) / self.scale
        is_ood = [0] * len(id_distances) + [1] * len(ood_distances)
        regression = LogisticRegression(solver="newton-cholesky", class_weight="balanced")
        search = GridSearchCV(regression, {"C": [0.01, 1, 100]}, scoring="neg_log_loss", cv=FOLDS)
        best = search.fit(standardised.numpy(), is_ood).best_estimator_
        while self.positive and best.coef_.min() < 0:
            standardised[:, best.coef_.argmin()] = 0  # so the next fit gives that layer no weight
            best = search.fit(standardised.numpy(), is_ood).best_estimator_
        self.weights = torch.tensor(best.coef_[0])
        self.bias = float(best.intercept_[0])

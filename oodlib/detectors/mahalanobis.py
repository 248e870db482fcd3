"""The Mahalanobis detector."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib import _checks, _devices
from oodlib.detectors import tuning
from oodlib.detectors.base import Detector
from oodlib.detectors.layers import as_layers, default_layers, features_at, trace
from oodlib.models.inference import batch_size

EPSILONS = (0, 0.0005, 0.001, 0.0014, 0.002, 0.005, 0.01)
FOLDS = 3


class _Moments:
    """Running sums that give class means and a pooled covariance, without keeping the features."""

    def __init__(self, first: Tensor, classes: int) -> None:
        self.origin = first.mean(0)  # sums of squares about a far origin would lose their digits
        self.sums = first.new_zeros(classes, first.shape[1])
        self.products = first.new_zeros(first.shape[1], first.shape[1])

    def add(self, features: Tensor, y: Tensor) -> None:
        features = features - self.origin
        self.sums.index_add_(0, y, features)
        self.products += features.T @ features

    def gaussians(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        """W, such that W Wᵀ is the pseudo-inverse of Σ, and the class means times W."""
        means = self.sums / counts[:, None]
        covariance = (self.products - means.T @ self.sums) / counts.sum()
        if not covariance.isfinite().all():
            raise ValueError("The model's features contain NaN or infinity.")
        variances, directions = torch.linalg.eigh(covariance)
        means = means + self.origin
        rounding = 1e-10 * variances.max() + 1e-13 * means.square().mean()
        whitening = directions * torch.where(variances > rounding, variances.rsqrt(), 0)
        return whitening.contiguous(), means @ whitening


class Mahalanobis(Detector):
    """Lee et al. (2018): at each layer, d = min over classes c of (f - m_c)ᵀ Σ⁻¹ (f - m_c).

    f is the layer's output averaged over space, m_c a class mean and Σ the covariance pooled over
    classes. Each layer reads its own input, x - ε sign(∇x d). With validation outliers, the score
    is the log-odds of OOD from a logistic regression on the layers' d, and ε is the value with
    the lowest FPR. Without them it is the mean of the d, each standardised on ID data, and ε is
    the smallest on offer. With a single layer the score is d itself.

    Args:
        model: The classifier.
        layers: Layer names, or "last" for the input of the last `nn.Linear` alone. By default,
            the model's `feature_layers`, or else up to four stages spread along it.
        unit_norm: Whether to scale each feature vector to length 1 first.
        epsilon: ε in pixel units, or the values to choose it from. 0 means no input step.
        tuning_samples: The most ID inputs, and the most outliers, to tune on. One half fits the
            regression, and the other chooses ε.
        device: By default, the best one present.

    Attributes:
        epsilon: The ε in use.
        weights: For each of `layers`, the weight of its standardised distance.
    """

    def __init__(
        self,
        model: nn.Module,
        *,
        layers: str | Sequence[str] | None = None,
        unit_norm: bool = False,
        epsilon: tuning.Grid = EPSILONS,
        tuning_samples: int = 1000,
        device: _devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.layers, self.picks_layers = as_layers(layers), layers is None
        self.unit_norm, self.epsilons = bool(unit_norm), tuning.grid("epsilon", epsilon)
        self.epsilon = min(self.epsilons)
        self.tuning_samples = _checks.whole("tuning_samples", tuning_samples, 2 * FOLDS)

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        if y is None:
            raise ValueError("Mahalanobis needs the classes of the inputs: call fit(x, y).")
        _, classes, counts = y.unique(return_inverse=True, return_counts=True)
        moments: list[_Moments] = []
        with self._running() as model:
            order = trace(model, next(self._batches(x[:2])))
            if self.picks_layers:
                self.layers = default_layers(model, order)
            self.runs = [sum(name == layer for name, _ in order) for layer in self.layers or ()]
            for batch, labels in zip(self._batches(x), classes.split(batch_size(x)), strict=True):
                features = [self._scaled(f) for f in self._read(model, batch)[1]]
                moments = moments or [_Moments(f, len(counts)) for f in features]
                for layer, f in zip(moments, features, strict=True):
                    layer.add(f, labels)
        self.gaussians = [layer.gaussians(counts) for layer in moments]
        if not any(whitening.any() for whitening, _ in self.gaussians):
            raise ValueError("The features do not vary within a class, so there is no covariance.")

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        count = len(self.gaussians)
        self.epsilon, self.bias = min(self.epsilons), 0.0
        self.weights = torch.full((count,), 1 / count, dtype=torch.float64)
        self.centre, self.scale = torch.zeros(count).double(), torch.ones(count).double()
        if outliers is None:
            if count > 1:
                self._standardise(self._sweep(inputs, [self.epsilon])[0])
            return
        if min(len(inputs), len(outliers)) < 2 * FOLDS:
            raise ValueError(
                f"Tuning needs at least {2 * FOLDS} ID inputs and as many validation outliers; "
                f"got {len(inputs)} and {len(outliers)}."
            )
        inside, outside = (self._sweep(x, self.epsilons) for x in (inputs, outliers))

        def trial(index: int) -> tuple[float, float]:
            """Adopt one ε, fit to the even rows, and judge on the odd ones."""
            self.epsilon = self.epsilons[index]
            if count > 1:
                self._regress(inside[index, ::2], outside[index, ::2])
            return tuning.badness(*(self._combine(d[index, 1::2]) for d in (inside, outside)))

        trial(min(range(len(self.epsilons)), key=trial))

    def _standardise(self, inside: Tensor) -> None:
        self.centre, spread = inside.mean(0), inside.std(0, correction=0)
        self.scale = torch.where(spread > 1e-3 * self.centre, spread, self.centre.clamp(min=1))

    def _regress(self, inside: Tensor, outside: Tensor) -> None:
        """Fit the layer weights, with the strength of the penalty chosen by cross-validation."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import GridSearchCV

        self._standardise(inside)
        rows = (torch.cat([inside, outside]) - self.centre) / self.scale
        regression = LogisticRegression(solver="newton-cholesky", class_weight="balanced")
        search = GridSearchCV(regression, {"C": [0.01, 1, 100]}, scoring="neg_log_loss", cv=FOLDS)
        best = search.fit(rows.numpy(), [0] * len(inside) + [1] * len(outside)).best_estimator_
        self.weights, self.bias = torch.tensor(best.coef_[0]), float(best.intercept_[0])

    def _scaled(self, features: Tensor) -> Tensor:
        return F.normalize(features) if self.unit_norm else features

    def _layer_distance(self, layer: int, features: Tensor) -> Tensor:
        whitening, means = self.gaussians[layer]
        whitened = self._scaled(features) @ whitening
        nearest = torch.cdist(whitened.detach(), means).argmin(1)
        return (whitened - means[nearest]).square().sum(1)

    def _distances(
        self, model: nn.Module, x: Tensor, epsilons: Sequence[float]
    ) -> tuple[Tensor, Tensor]:
        """The logits, and the distances as ε x N x layers. One gradient serves all the ε."""
        with torch.set_grad_enabled(torch.is_grad_enabled() or any(epsilons)):
            start = tuning.tracked(x) if any(epsilons) else x
            logits, features = self._read(model, start)
            unmoved = [self._layer_distance(layer, f) for layer, f in enumerate(features)]

        def stepped(layer: int) -> Tensor:
            signs = tuning.uphill(unmoved[layer], start) if any(epsilons) else 0
            rows = [moved(layer, x - e * signs) if e else unmoved[layer] for e in epsilons]
            return torch.stack(rows)

        def moved(layer: int, x: Tensor) -> Tensor:
            if self.layers is None:
                return self._layer_distance(layer, self._read(model, x)[1][0])
            found = features_at(model, x, self.layers[layer], self.runs[layer])
            return self._layer_distance(layer, found.cpu().double())

        distances = torch.stack([stepped(layer) for layer in range(len(features))], dim=2)
        return logits if distances.requires_grad else logits.detach(), distances

    def _sweep(self, inputs: Tensor, epsilons: Sequence[float]) -> Tensor:
        with self._running() as model:
            batches = self._batches(tuning.draw(inputs, self.tuning_samples))
            return torch.cat([self._distances(model, x, epsilons)[1] for x in batches], dim=1)

    def _combine(self, distances: Tensor) -> Tensor:
        return (distances - self.centre) / self.scale @ self.weights + self.bias

    def _run(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, distances = self._distances(model, x, [self.epsilon])
        return logits, self._combine(distances[0])

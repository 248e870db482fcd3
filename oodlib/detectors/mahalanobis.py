"""The Mahalanobis detector."""

from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.streams import Stream, first_batch
from oodlib.detectors import tuning
from oodlib.detectors.base import Detector
from oodlib.detectors.layers import as_layers, default_layers, features_at, trace
from oodlib.hardware import devices
from oodlib.models.inference import prepare
from oodlib.models.outputs import is_headless

EPSILONS = (0, 0.0005, 0.001, 0.0014, 0.002, 0.005, 0.01)
FOLDS = 3  # of the cross-validation that fits the layers' weights


class Mahalanobis(Detector):
    """Lee et al. (2018): at each layer, d = min over classes c of (f - m_c)ᵀ Σ⁻¹ (f - m_c).

    f is the layer's output averaged over space, m_c a class mean and Σ the covariance pooled over
    classes. Each layer reads its own input, x - ε sign(∇x d). With validation outliers, the score
    is the log-odds of OOD from a logistic regression on the layers' d, and ε is the value with
    the lowest FPR. Without them it is the mean of the d, each standardised on ID data, and ε is
    the smallest on offer. With a single layer the score is d itself.

    On a backbone or on embeddings, the default is the embedding alone, and data that has no labels
    is one class.

    Args:
        model: A classifier, a backbone, or None if the inputs are embeddings.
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

    _learns_from_streams = True
    _stored_fields = Detector._stored_fields | {
        "picks_layers": "picks_layers",
        "unit_norm": "unit_norm",
        "epsilon": "epsilon",
        "epsilons": "epsilons",
        "tuning_samples": "tuning_samples",
        "runs": "runs",
        "gaussians": "gaussians",
        "centre": "centre",
        "scale": "scale",
        "weights": "weights",
        "bias": "bias",
    }

    def __init__(
        self,
        model: nn.Module | None,
        *,
        layers: str | Sequence[str] | None = None,
        unit_norm: bool = False,
        epsilon: tuning.Grid = EPSILONS,
        tuning_samples: int = 1000,
        device: devices.Device = None,
    ) -> None:
        super().__init__(model, device=device)
        self.layers = as_layers(layers)
        self.picks_layers = layers is None
        self.unit_norm = bool(unit_norm)
        self.epsilons = tuning.grid("epsilon", epsilon)
        self.epsilon = min(self.epsilons)
        self.tuning_samples = validate.whole("tuning_samples", tuning_samples, 2 * FOLDS)

    # The score

    def _score_batch(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, [distances] = self._stepped_distances(model, x, [self.epsilon])
        return logits, self._combined(distances)

    def _layer_distance(self, layer: int, features: Tensor) -> Tensor:
        return distance_to_nearest(self._scaled(features), *self.gaussians[layer])

    def _stepped_distances(
        self, model: nn.Module, x: Tensor, epsilons: Sequence[float]
    ) -> tuple[Tensor, Tensor]:
        """The logits of x, and each layer's d at x - ε sign(∇x d), as ε x N x layers."""
        takes_steps = any(epsilons)
        with torch.set_grad_enabled(torch.is_grad_enabled() or takes_steps):
            start = tuning.tracked(x) if takes_steps else x
            logits, features = self._logits_and_features(model, start)
            unmoved = [self._layer_distance(layer, f) for layer, f in enumerate(features)]

        by_layer = []
        for layer, distance in enumerate(unmoved):
            uphill = tuning.uphill(distance, start) if takes_steps else 0  # it serves all the ε
            by_epsilon = []
            for epsilon in epsilons:
                if epsilon == 0:
                    by_epsilon.append(distance)
                else:
                    moved = self._layer_features(model, x - epsilon * uphill, layer)
                    by_epsilon.append(self._layer_distance(layer, moved))
            by_layer.append(torch.stack(by_epsilon))

        distances = torch.stack(by_layer, dim=2)
        if not distances.requires_grad:
            logits = logits.detach()  # only the steps needed their gradient
        return logits, distances

    def _combined(self, distances: Tensor) -> Tensor:
        """One score from N x layers distances: their weighted sum, once each is standardised."""
        return (distances - self.centre) / self.scale @ self.weights + self.bias

    def _layer_features(self, model: nn.Module, x: Tensor, layer: int) -> Tensor:
        """The features of one of the layers, running the model no further than it must."""
        if self.layers is None:
            _, [features] = self._logits_and_features(model, x)
            return features
        return self._measurable(features_at(model, x, self.layers[layer], self.runs[layer]))

    def _scaled(self, features: Tensor) -> Tensor:
        return F.normalize(features) if self.unit_norm else features

    # Fitting each layer's Gaussians

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        with self._frozen_model() as model:
            self._find_layers(model, prepare(first_batch(x)[:2], self.device))
        moments: list[Moments] = []

        def add_batch(model: nn.Module, batch: Tensor, labels: Tensor) -> None:
            _, by_layer = self._logits_and_features(model, batch)
            by_layer = [self._scaled(features) for features in by_layer]
            if not moments:
                moments.extend(Moments(features) for features in by_layer)
            for layer_moments, features in zip(moments, by_layer, strict=True):
                layer_moments.add(features, labels)

        for inputs, classes in self._with_classes(x, y):
            self._over_batches(add_batch, inputs, classes)
        self.gaussians = [layer_moments.gaussians() for layer_moments in moments]
        if not any(whitening.any() for whitening, _ in self.gaussians):
            raise ValueError("The features do not vary within a class, so there is no covariance.")

    def _with_classes(
        self, x: Tensor | Stream, y: Tensor | None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """The inputs, in one piece or in several, with their classes numbered without gaps."""
        if isinstance(x, Tensor):
            _, classes = self._labels(x, y).unique(return_inverse=True)
            yield x, classes
            return
        number_of: dict[int, int] = {}  # a stream's classes are numbered as they appear
        for batch in x:
            labels = self._labels(batch, x.labels[-1] if x.labels else None)
            numbers = [number_of.setdefault(label, len(number_of)) for label in labels.tolist()]
            yield batch, torch.tensor(numbers)

    def _labels(self, x: Tensor, y: Tensor | None) -> Tensor:
        if y is not None:
            return y
        if is_headless(self.model):
            return torch.zeros(len(x), dtype=torch.int64)
        raise ValueError(
            "Mahalanobis needs the classes of the inputs: call fit(x, y), or give a dataset of "
            "pairs (x, y)."
        )

    def _find_layers(self, model: nn.Module, x: Tensor) -> None:
        """Pick the layers if the caller named none, and count how often a pass runs each."""
        layer_runs = trace(model, x)
        if self.picks_layers:
            self.layers = default_layers(model, layer_runs)
        names = [run.name for run in layer_runs]
        self.runs = [names.count(layer) for layer in self.layers or ()]

    # Choosing ε and the layers' weights

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        layer_count = len(self.gaussians)
        self.epsilon = min(self.epsilons)
        self.centre = torch.zeros(layer_count, dtype=torch.float64)
        self.scale = torch.ones(layer_count, dtype=torch.float64)
        self.weights = torch.full((layer_count,), 1 / layer_count, dtype=torch.float64)
        self.bias = 0.0
        if outliers is not None:
            self._tune_against(inputs, outliers)
        elif layer_count > 1:
            [id_distances] = self._tuning_distances(inputs, [self.epsilon])
            self._fit_standardisation(id_distances)

    def _tune_against(self, inputs: Tensor, outliers: Tensor) -> None:
        """At each ε, fit the weights to the even rows and judge on the odd ones. Keep the best."""
        if min(len(inputs), len(outliers)) < 2 * FOLDS:
            raise ValueError(
                f"Tuning needs at least {2 * FOLDS} ID inputs and as many validation outliers; "
                f"got {len(inputs)} and {len(outliers)}."
            )
        id_distances = self._tuning_distances(inputs, self.epsilons)
        ood_distances = self._tuning_distances(outliers, self.epsilons)

        def adopt(choice: int) -> None:
            self.epsilon = self.epsilons[choice]
            if len(self.gaussians) > 1:
                self._fit_weights(id_distances[choice, ::2], ood_distances[choice, ::2])

        badness = []
        for choice in range(len(self.epsilons)):
            adopt(choice)
            id_scores = self._combined(id_distances[choice, 1::2])
            ood_scores = self._combined(ood_distances[choice, 1::2])
            badness.append(tuning.badness(id_scores, ood_scores))
        adopt(badness.index(min(badness)))

    def _tuning_distances(self, inputs: Tensor, epsilons: Sequence[float]) -> Tensor:
        """The distances of up to `tuning_samples` of the inputs, as ε x N x layers."""

        def of_batch(model: nn.Module, x: Tensor) -> Tensor:
            _, distances = self._stepped_distances(model, x, epsilons)
            return distances

        by_batch = self._over_batches(of_batch, tuning.draw(inputs, self.tuning_samples))
        return torch.cat(by_batch, dim=1)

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
        self.weights = torch.tensor(best.coef_[0])
        self.bias = float(best.intercept_[0])


def distance_to_nearest(features: Tensor, whitening: Tensor, whitened_means: Tensor) -> Tensor:
    """d = min over c of (f - m_c)ᵀ Σ⁻¹ (f - m_c), which is ‖f W - m_c W‖² as Σ⁻¹ = W Wᵀ."""
    whitened = features @ whitening.to(features)
    means = whitened_means.to(features)
    nearest_class = torch.cdist(whitened.detach(), means).argmin(1)
    return (whitened - means[nearest_class]).square().sum(1)


class Moments:
    """Running sums that give class means and a pooled covariance, without keeping the features."""

    def __init__(self, first: Tensor) -> None:
        width = first.shape[1]
        self.origin = first.mean(0)  # sums of squares about a far origin would lose digits
        self.class_sums = first.new_zeros(0, width)
        self.class_sizes = torch.zeros(0, dtype=torch.int64)
        self.products = first.new_zeros(width, width)

    def add(self, features: Tensor, y: Tensor) -> None:
        new_classes = int(y.max()) + 1 - len(self.class_sizes)
        if new_classes > 0:
            self.class_sums = F.pad(self.class_sums, (0, 0, 0, new_classes))
            self.class_sizes = F.pad(self.class_sizes, (0, new_classes))
        self.class_sizes += y.bincount(minlength=len(self.class_sizes))
        features = features - self.origin
        self.class_sums.index_add_(0, y, features)
        self.products += features.T @ features

    def gaussians(self) -> tuple[Tensor, Tensor]:
        """W, such that W Wᵀ is the pseudo-inverse of Σ, and the class means times W."""
        means = self.class_sums / self.class_sizes[:, None]
        covariance = (self.products - means.T @ self.class_sums) / self.class_sizes.sum()
        if not covariance.isfinite().all():
            raise ValueError("The model's features contain NaN or infinity.")
        variances, directions = torch.linalg.eigh(covariance)
        means = means + self.origin
        # A direction whose variance is no more than rounding error is left out.
        rounding = 1e-10 * variances.max() + 1e-13 * means.square().mean()
        whitening = directions * torch.where(variances > rounding, variances.rsqrt(), 0)
        return whitening.contiguous(), means @ whitening

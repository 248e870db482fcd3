"""What all detectors share: batching, devices, the threshold and the checks on inputs."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn

from oodlib import metrics, models
from oodlib.data import loading, streams
from oodlib.data.samples import Array, Samples, as_inputs, as_labels, columns_of
from oodlib.data.streams import Inputs, Stream
from oodlib.detectors import saving
from oodlib.hardware import devices
from oodlib.models import modules, sharing
from oodlib.models.hub import Pretrained, preprocessing_for
from oodlib.models.inference import evaluating, forward, model_batch_size, over_batches, prepare
from oodlib.models.network import Network
from oodlib.models.outputs import NO_HEAD, Embeddings, is_headless
from oodlib.models.saving import describe, fingerprint

T = TypeVar("T")
#: The attributes that a file leaves out. It holds every other under its name, so to rename one is
#: to change the file format.
NOT_STORED = ("model", "device", "_model_on_device", "_index")
STREAM_SAMPLE = 1000  # the most inputs of a stream to keep for `tune`, unless `tuning_samples` says


class Detector:
    """The base of all detectors. To add one, write `measure`, and `learn` if it needs fitting.

    Wherever a method takes inputs, `Samples` may stand, or a torch `Dataset` or `DataLoader`. That
    is read once, a batch at a time, and results come in its order.

    Attributes:
        model: The network that it reads, and never changes. A detector that needs no logits also
            takes a backbone, or None if the inputs are embeddings already.
        layers: The layers whose outputs are the features; None for the last `nn.Linear`'s input.
        threshold: τ, or None until `calibrate` has set it.
        calibration_scores: The sorted scores of the calibration data, or None.
        spread: The standard deviation of `distance` on the calibration data.
        input_shape: The shape of one input, once it has been fitted or calibrated.
        columns: The column names, if it was fitted or calibrated on a `DataFrame`. Later ones are
            read by these names.
        preprocessing: Plain JSON values, saved with it, that say how a file becomes an input, as
            the white level does. It takes them from `Samples` that it is fitted on or, if it is not
            fitted, calibrated on. `detectors.load` wraps a foreign model in any "normalization".
    """

    layers: tuple[str, ...] | None = None
    threshold: float | None = None
    calibration_scores: Tensor | None = None
    spread = 1.0
    input_shape: tuple[int, ...] | None = None
    columns: tuple[str, ...] | None = None
    fitted = False
    tuning_samples = 0  # ID inputs that `tune` wants
    _builds_its_model = False
    _needs_logits = False  # although it reads features too
    _measuring_device = devices.CPU  # where logits and features become scores
    _model_on_device: nn.Module | None = None  # a copy, if the model is elsewhere

    def __init__(self, model: nn.Module | None, *, device: devices.Device = None) -> None:
        if model is None:
            model = Embeddings()
        modules.check_is_module(model)
        if (self._needs_logits or self.layers == ()) and is_headless(model):
            why = "there is no model" if isinstance(model, Embeddings) else NO_HEAD
            raise ValueError(
                f"{type(self).__name__} needs a classifier's logits, but {why}. "
                "KNN, Mahalanobis and RelativeMahalanobis need none."
            )
        self.model: nn.Module = model
        self.device = devices.choose(device)
        self.preprocessing: dict[str, Any] = {}

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        """The N scores of a batch, differentiably. Both arguments are float64, on the CPU."""
        raise NotImplementedError(f"{type(self).__name__} must define measure(logits, features).")

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        """Keep, as attributes, what `measure` needs to know about the ID training data."""

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        """Choose settings on ID inputs and any validation outliers. It runs after `learn`."""

    @torch.inference_mode(False)
    @torch.no_grad()
    def fit(
        self,
        x: Inputs,
        y: Array | None = None,
        *,
        validation_outliers: Inputs | None = None,
        validation_inputs: Inputs | None = None,
    ) -> Self:
        """Fit to ID training data, and forget any threshold. The classifier is not trained.

        Args:
            x: ID inputs.
            y: Their classes, which only Mahalanobis needs. `Samples` and datasets bring their own.
            validation_outliers: OOD inputs, from no test set, that tune ODIN and Mahalanobis.
            validation_inputs: ID inputs for that tuning, which the model has not trained on.
                Without them, up to a fifth of `x` is set aside.
        """
        self.fitted = False
        self.threshold = type(self).threshold
        self.spread = 1.0
        self.calibration_scores = self.input_shape = self.columns = None
        if y is None and isinstance(x, Samples):
            y = x.labels
        x = self._adopted(x, labelled=self._needs_fitting())
        if isinstance(x, Stream) and y is not None:
            raise ValueError("A Dataset or DataLoader brings its own labels, so leave out y.")
        outliers = self._for_tuning(validation_outliers, "validation_outliers")
        held_out = self._for_tuning(validation_inputs, "validation_inputs")

        if isinstance(x, Tensor):
            labels = None if y is None else as_labels(y, len(x), "y").cpu()
            self._fit_tensors(x.detach().cpu(), labels, held_out, outliers)
        elif _is_ours(type(self).learn):
            self._fit_stream(x, held_out, outliers)
        else:  # a user's `learn` is promised tensors
            self._fit_tensors(x.gathered(), x.all_labels(), held_out, outliers)
        self.fitted = True
        return self

    def calibrate(
        self,
        x: Inputs,
        tpr: float = 0.95,
        *,
        confidence: float | None = None,
        rule: metrics.ThresholdRule = "new",
    ) -> Self:
        """Set the threshold on `x`, ID data that was not trained on.

        Args:
            x: The calibration inputs.
            tpr: The share of new ID inputs to accept. Too few inputs to promise it are refused.
            confidence: The chance that at least that share is accepted. With None, it is accepted
                on average.
            rule: With "papers", `tpr` is the share of `x` itself, as in both papers' tables.
        """
        if rule == "papers" and confidence is not None:
            raise ValueError('A confidence is about new inputs, and rule="papers" is not.')
        scores = self.score(self._adopted(x))
        self.threshold = metrics.threshold(scores, tpr=tpr, confidence=confidence, rule=rule)
        self.calibration_scores = scores.sort().values
        spread = float(self._to_distance(scores).std(correction=0))
        self.spread = spread if spread > 1e-12 else 1.0  # an attack divides by it
        return self

    @torch.inference_mode(False)
    @torch.no_grad()
    def score(self, x: Inputs) -> Tensor:
        """N float64 scores, on the CPU. Larger means more OOD."""
        x = self._opened(x)
        if isinstance(x, Stream):
            return torch.cat([self.score(batch) for batch in x])
        _, scores, _ = self.assess(x.detach())
        return scores

    def accepts(self, x: Inputs) -> Tensor:
        """Whether each input is taken for ID, which is when its score is at most the threshold."""
        if self.threshold is None:
            raise ValueError("This detector has no threshold: call calibrate(x) first.")
        return self.score(x) <= self.threshold

    def p_values(self, x: Inputs) -> Tensor:
        """For each input, (1 + the calibration scores at least as large as its own) / (n + 1).

        That is a conformal p-value: a new ID input has one of α or less with a chance of at most α.
        """
        if self.calibration_scores is None:
            raise ValueError("This detector has no calibration scores: call calibrate(x) first.")
        return metrics.p_values(self.calibration_scores, self.score(x))

    def distance(self, x: Inputs) -> Tensor:
        """The D(x) that an attack minimises. It rises with the score, and has a gradient in x."""
        _, _, distances = self.assess(x)
        return distances

    def assess(self, x: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """The model's outputs, the scores and the distances, differentiably and in one go."""
        self._check_fitted()
        by_batch = self._over_batches(self._score_batch, self._opened(x))
        outputs, scores = map(torch.cat, zip(*by_batch, strict=True))
        if scores.shape != (len(outputs),):
            raise ValueError(f"measure must give one score per input; got {tuple(scores.shape)}.")
        if not scores.isfinite().all():
            raise ValueError("A score is NaN or infinite. Are the model's outputs finite?")
        return outputs, scores.double(), self._to_distance(scores.double())

    def read(self, source: str | Path) -> Tensor:
        """A file or a folder as inputs for this detector, prepared as its ID data was.

        They are in the order of ``data.files(source)``. `audit.score` gives results by name.
        """
        if self.input_shape is None:
            raise ValueError("This detector has seen no inputs: call calibrate(x) first.")
        options = preprocessing_for(self.model, self.input_shape, self.preprocessing)
        return loading.read(source, self.input_shape, options)

    def save(self, path: str | Path) -> None:
        """Write the detector to one file, for `detectors.load`. A foreign model is left out.

        One from `models.pretrained` is named, so that `load` can get it again.
        """
        self._check_fitted()
        model = self.model
        pretrained = None
        if isinstance(model, Pretrained):
            pretrained = {"source": model.source, "settings": model.settings()}
        description = {
            "detector": type(self).__name__,
            "built_in": _is_ours(type(self)),
            "network": describe(model) if isinstance(model, Network) else None,
            "pretrained": pretrained,
            "takes_embeddings": isinstance(model, Embeddings),
            "fingerprint": fingerprint(model.state_dict()),
        }
        state = {name: value for name, value in vars(self).items() if name not in NOT_STORED}
        is_in_file = self._builds_its_model or isinstance(model, Network)
        saving.write(path, description, state, model.state_dict() if is_in_file else {})

    # Fitting

    def _fit_tensors(
        self, x: Tensor, y: Tensor | None, held_out: Tensor | None, outliers: Tensor | None
    ) -> None:
        if held_out is None and outliers is not None and self.tuning_samples:
            a_fifth = max(1, len(x) // 5)
            rest, set_aside = Samples(x, y).hold_out(min(self.tuning_samples, a_fifth))
            x, y = rest.inputs, rest.labels
            held_out = set_aside.inputs
        self.learn(x, y)
        self.tune(x if held_out is None else held_out, outliers)

    def _fit_stream(self, x: Stream, held_out: Tensor | None, outliers: Tensor | None) -> None:
        """Learn in one pass, and tune on a sample."""
        tunes = type(self).tune is not Detector.tune
        if tunes and held_out is None:
            if outliers is not None and self._needs_fitting():
                raise ValueError(
                    "A Dataset or DataLoader is read once, so none of it can be set aside for "
                    "tuning. Give validation_inputs with the validation_outliers."
                )
            x.keep_sample(self.tuning_samples or STREAM_SAMPLE)
        self.learn(x, None)  # type: ignore[arg-type]
        if tunes:
            self.tune(x.sample() if held_out is None else held_out, outliers)

    def _features_of(self, x: Tensor | Stream) -> Tensor:
        return models.features(self.model, x, layers=self.layers, device=self.device)

    def _for_tuning(self, x: Inputs | None, name: str) -> Tensor | None:
        """Validation data as a tensor. Of a stream, that is a random sample."""
        if x is None:
            return None
        x = self._opened(x, name)
        if isinstance(x, Tensor):
            return x.detach().cpu()
        x.keep_sample(self.tuning_samples or STREAM_SAMPLE)
        return x.sample()

    # Scoring

    def _score_batch(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs and scores of one batch. A detector that needs x itself overrides this."""
        logits, by_layer = self._logits_and_features(model, x)
        features = torch.cat(by_layer, dim=1) if by_layer else logits.new_empty(len(logits), 0)
        try:
            return logits, self.measure(logits, features)
        except (IndexError, RuntimeError) as error:
            if logits.shape[1]:
                raise
            name = type(self).__name__
            raise ValueError(f"{name} fails on a backbone, which has no logits: {error}") from error

    def _to_distance(self, scores: Tensor) -> Tensor:
        """The attack's distance for these scores. By default the two are the same."""
        return scores

    def _logits_and_features(self, model: nn.Module, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits and each layer's features, ready for `measure`."""
        logits, by_layer = forward(model, x, self.layers)
        return self._measurable(logits), [self._measurable(features) for features in by_layer]

    def _measurable(self, values: Tensor) -> Tensor:
        """`values` in float64 on the CPU, unless an attack keeps them on the GPU."""
        return devices.widest(values, self._measuring_device)

    def _over_batches(self, work: Callable[..., T], x: Tensor | Stream, *others: Tensor) -> list[T]:
        """``work(model, batch, *rows)`` for each batch of `x` and the same rows of any `others`."""
        with self._frozen_model() as model:
            return over_batches(partial(work, model), model, x, *others, device=self.device)

    def _batch_size(self, x: Tensor) -> int:
        with self._frozen_model() as model:
            return model_batch_size(model, x, self.device)

    @contextmanager
    def _frozen_model(self) -> Iterator[nn.Module]:
        """The model in evaluation mode, frozen so that gradients reach the input alone."""
        source = self.model
        if self._model_on_device is not None and not sharing.SHARED.get():  # that has its own copy
            source = self._model_on_device
        with evaluating(source, self.device) as model:
            if model is not self.model:
                self._model_on_device = model  # keep it, so as to cross to the device only once
            trainable = [weight for weight in model.parameters() if weight.requires_grad]
            try:
                for weight in trainable:
                    weight.requires_grad_(False)
                yield model
            finally:
                for weight in trainable:
                    weight.requires_grad_(True)

    # Being attacked

    @contextmanager
    def _assessing(self) -> Iterator[Callable[[Tensor], tuple[Tensor, ...]]]:
        """Yield `assess` for an attack's steps. On a GPU it checks nothing, and stays there.

        A user's class gets the ordinary `assess`, as its `measure` is promised the CPU.
        """
        if self.device.type == "cpu" or not _is_ours(type(self)):
            yield self.assess
            return
        there = copy.copy(self)
        there._measuring_device = self.device
        for name, value in vars(self).items():
            setattr(there, name, _moved(value, self.device))

        with self._frozen_model() as model:

            def assess(x: Tensor) -> tuple[Tensor, ...]:
                outputs, scores = there._score_batch(model, prepare(x, self.device))
                return outputs, scores, there._to_distance(scores)

            yield assess

    # Checks

    def _needs_fitting(self) -> bool:
        return type(self).learn is not Detector.learn

    def _check_fitted(self) -> None:
        if self._needs_fitting() and not self.fitted:
            raise ValueError(f"{type(self).__name__} has not been fitted: call fit(x, y) first.")

    def _adopted(self, x: Inputs, *, labelled: bool = False) -> Tensor | Stream:
        """As `_opened`, for ID data. Later inputs must be prepared as the first of these was."""
        self.columns = self.columns or columns_of(x)
        if isinstance(x, Samples) and self.input_shape is None:
            self.preprocessing = self.preprocessing | x.preprocessing
        x = self._opened(x, labelled=labelled)
        self.input_shape = tuple(streams.first_batch(x).shape[1:])
        self._model_on_device = None  # the caller may have trained the model since it was copied
        return x

    def _opened(self, x: Inputs, name: str = "x", *, labelled: bool = False) -> Tensor | Stream:
        """`x` as a tensor or a stream, with the ID data's columns, white level and shape."""
        if isinstance(x, Samples):
            white = self.preprocessing.get("white")
            if white and x.preprocessing.get("white") not in (None, white):
                raise ValueError(f"Load {name} on the ID data's scale, with white={white}.")
        if columns_of(x):
            x = as_inputs(x, name, self.columns)  # type: ignore[arg-type]
        x = streams.opened(x, name, labelled=labelled)
        shape = tuple(streams.first_batch(x).shape[1:])
        if self.input_shape not in (None, shape):
            raise ValueError(
                f"This detector takes inputs of shape {self.input_shape}, "
                f"but {name} has inputs of shape {shape}."
            )
        return x


def _is_ours(definition: Callable) -> bool:
    """Whether a class or a method is one of this package's, and not a user's."""
    return definition.__module__.startswith("oodlib.detectors.")


def _moved(value: Any, device: torch.device) -> Any:
    """A fitted attribute with its tensors, also those in lists and tuples, on `device`."""
    if isinstance(value, Tensor):
        return devices.widest(value, device) if value.dtype == torch.float64 else value.to(device)
    if isinstance(value, list | tuple):
        return type(value)(_moved(item, device) for item in value)
    return value

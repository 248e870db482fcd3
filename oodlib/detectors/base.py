"""What all detectors share: batching, devices, the threshold and the checks on inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from oodlib import _checks, _devices, data, metrics
from oodlib.data.samples import Array, Samples, as_inputs, as_labels
from oodlib.models.inference import batch_size, evaluating, forward, prepare


class Detector:
    """The base of all detectors. To add one, write `measure`, and `learn` if it needs fitting.

    Attributes:
        model: The network that it reads: any module that returns logits. It is never changed.
        layers: The layers whose outputs are the features; None for the last `nn.Linear`'s input.
        threshold: τ, or None until `calibrate` has set it.
        spread: The standard deviation of `distance` on the calibration data.
        input_shape: The shape of one input, once it has been fitted or calibrated.
        preprocessing: Plain JSON values, saved with it, that say how a file becomes an input.
            `read` uses "sound", and `detectors.load` wraps a foreign model in "normalization".
    """

    layers: tuple[str, ...] | None = None
    threshold: float | None = None
    tuning_samples = 0  # ID inputs that `tune` wants

    def __init__(self, model: nn.Module, *, device: _devices.Device = None) -> None:
        if not isinstance(model, nn.Module):
            raise ValueError(f"model must be a torch.nn.Module; got {type(model).__name__}.")
        self.model, self.device = model, _devices.choose(device)
        self.preprocessing: dict[str, Any] = {}
        self.input_shape: tuple[int, ...] | None = None
        self.fitted, self.spread = False, 1.0
        self._copy: nn.Module | None = None

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        """The N scores of a batch, differentiably. Both arguments are float64, on the CPU."""
        raise NotImplementedError(f"{type(self).__name__} must define measure(logits, features).")

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        """Keep, as attributes, what `measure` needs to know about the ID training data."""

    def tune(self, inputs: Tensor, outliers: Tensor | None) -> None:
        """Choose settings on ID inputs and any validation outliers. It runs after `learn`."""

    @torch.inference_mode(False)
    def fit(
        self,
        x: Array,
        y: Array | None = None,
        *,
        validation_outliers: Array | None = None,
        validation_inputs: Array | None = None,
    ) -> Self:
        """Fit to ID training data, and forget any threshold. The classifier is not trained.

        Args:
            x: ID inputs.
            y: Their classes, which only Mahalanobis needs.
            validation_outliers: OOD inputs, from no test set, that tune ODIN and Mahalanobis.
            validation_inputs: ID inputs for that tuning, which the model has not trained on.
                Without them, up to a fifth of `x` is set aside.
        """
        x = as_inputs(x).detach().cpu()
        y = None if y is None else as_labels(y, len(x), "y").cpu()
        self.fitted, self.input_shape, self._copy = False, tuple(x.shape[1:]), None
        self.threshold, self.spread = type(self).threshold, 1.0
        inputs = outliers = None
        if validation_inputs is not None:
            inputs = self._checked(validation_inputs, "validation_inputs").detach().cpu()
        if validation_outliers is not None:
            outliers = self._checked(validation_outliers, "validation_outliers").detach().cpu()
            if inputs is None and self.tuning_samples:
                rest, held = Samples(x, y).hold_out(min(self.tuning_samples, len(x) // 5 or 1))
                x, y, inputs = rest.inputs, rest.labels, held.inputs
        with torch.no_grad():
            self.learn(x, y)
            self.tune(x if inputs is None else inputs, outliers)
        self.fitted = True
        return self

    def calibrate(self, x: Array, tpr: float = 0.95) -> Self:
        """Set the threshold that accepts a share `tpr` of `x`: ID data that was not trained on."""
        _checks.number("tpr", tpr, 0, 1, above=True)
        x, self._copy = self._checked(x), None
        scores = self.score(x)
        self.threshold, self.input_shape = metrics.threshold(scores, tpr=tpr), tuple(x.shape[1:])
        spread = float(self._to_distance(scores).std(correction=0))
        self.spread = spread if spread > 1e-12 else 1.0
        return self

    def score(self, x: Array) -> Tensor:
        """N float64 scores, on the CPU. Larger means more OOD."""
        with torch.inference_mode(False), torch.no_grad():
            return self.assess(x)[1]

    def accepts(self, x: Array) -> Tensor:
        """Whether each input is taken for ID: its score is at most the threshold."""
        if self.threshold is None:
            raise ValueError(f"{type(self).__name__} has no threshold: call calibrate(x) first.")
        return self.score(x) <= self.threshold

    def distance(self, x: Array) -> Tensor:
        """The D(x) that an attack minimises. It rises with the score, and has a gradient in x."""
        return self.assess(x)[2]

    def assess(self, x: Array) -> tuple[Tensor, Tensor, Tensor]:
        """The model's outputs, the scores and the distances, differentiably and in one go."""
        if not self.fitted and type(self).learn is not Detector.learn:
            raise ValueError(f"{type(self).__name__} has not been fitted: call fit(x, y) first.")
        x = self._checked(x) if torch.is_grad_enabled() else self._checked(x).detach()
        with self._running() as model:
            results = [self._run(model, batch) for batch in self._batches(x)]
        outputs, scores = (torch.cat(parts) for parts in zip(*results, strict=True))
        if scores.shape != (len(x),):
            raise ValueError(f"measure must give one score per input; got {tuple(scores.shape)}.")
        if not scores.isfinite().all():
            raise ValueError("A score is NaN or infinite. Are the model's outputs finite?")
        return outputs, scores.double(), self._to_distance(scores.double())

    def read(self, source: str | Path) -> Tensor:
        """A file or a folder as inputs for this detector, prepared as its ID data was."""
        sound, shape = self.preprocessing.get("sound"), self.input_shape
        if shape is None:
            raise ValueError(f"{type(self).__name__} has seen no inputs: call calibrate(x) first.")
        found = data.load(Path(source), size=shape[-1], sound=data.SoundFormat(**sound or {}))
        return self._checked(found.inputs, str(source))

    def save(self, path: str | Path) -> None:
        """Write the detector to one file, for `detectors.load`."""
        from oodlib.detectors import saving

        saving.save(self, path)

    def _run(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs and scores of one batch. A detector that needs x itself overrides this."""
        logits, features = self._read(model, x)
        return logits, self.measure(logits, torch.cat([logits[:, :0], *features], dim=1))

    def _to_distance(self, scores: Tensor) -> Tensor:
        return scores

    def _read(self, model: nn.Module, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Logits and each layer's features. They go to the CPU, where there is always float64."""
        logits, features = forward(model, x, self.layers)
        return logits.cpu().double(), [f.cpu().double() for f in features]

    def _batches(self, x: Tensor) -> Iterator[Tensor]:
        return (prepare(batch, self.device) for batch in x.split(batch_size(x)))

    def _checked(self, x: Array, name: str = "x") -> Tensor:
        x = as_inputs(x, name)
        if self.input_shape not in (None, tuple(x.shape[1:])):
            raise ValueError(
                f"This detector takes inputs of shape {self.input_shape}, "
                f"but {name} has inputs of shape {tuple(x.shape[1:])}."
            )
        return x

    @contextmanager
    def _running(self) -> Iterator[nn.Module]:
        """The model in evaluation mode, frozen so that gradients reach the input alone."""
        with evaluating(self.model if self._copy is None else self._copy, self.device) as model:
            self._copy = None if model is self.model else model  # cross to the device only once
            trainable = [p for p in model.parameters() if p.requires_grad]
            try:
                yield model.requires_grad_(False)
            finally:
                for parameter in trainable:
                    parameter.requires_grad_(True)

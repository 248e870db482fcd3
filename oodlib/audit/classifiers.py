"""Training a classifier for the user's data."""

import time
from dataclasses import replace
from pathlib import Path

from torch import nn

from oodlib import data, metrics, models, store, training
from oodlib.arguments import validate
from oodlib.audit import sets
from oodlib.hardware import devices
from oodlib.models.descriptions import build_network
from oodlib.system import filesystem
from oodlib.training.batches import SMALLEST


def _suited_network(shape: tuple[int, ...]) -> str:
    """A network for inputs of this shape: vectors, spectrograms, tiny images or other images."""
    if len(shape) == 1:
        return f"mlp inputs={shape[0]}"
    if shape[0] == 1:
        return "audio-cnn"
    if shape[-1] < SMALLEST:
        return "tiny-cnn"
    return "fastnet"


def untrained(
    task: data.Task, *, network: str | None, epochs: float | None, seed: int
) -> tuple[nn.Module, training.Recipe]:
    """The network that was asked for, or else one that suits the data, and its recipe."""
    description = network or _suited_network(task.train.inputs.shape[1:])
    model = build_network(description, len(task.train.classes), seed)
    recipe = training.default_recipe(model, task.train)
    if epochs is not None:
        recipe = replace(recipe, epochs=epochs)
    return model, recipe


def rates(model: nn.Module, task: data.Task, device: devices.Device) -> metrics.Rates:
    """The shares of the task's test data that the model gets right, rejects and gets wrong."""
    predictions = models.logits(model, task.test.inputs, device=device).argmax(1)
    return metrics.rates(predictions, task.test.labels, len(task.train.classes))


def _check_replaceable(path: Path) -> None:
    """Refuse to write over anything but an earlier model."""
    filesystem.check_writable(path.parent)
    if path.is_dir():
        raise ValueError(f"--out needs a file name, but {path} is a folder.")
    if path.exists() and path.stat().st_size:
        try:
            models.load(path)
        except ValueError:
            raise ValueError(f"{path} exists and is not a model. Choose another --out.") from None


def train(
    source: str,
    out: Path,
    *,
    outliers: str | None = None,
    size: int | None = None,
    network: str | None = None,
    epochs: float | None = None,
    mirror: bool = False,
    seed: int = 0,
    device: devices.Device = None,
    say: sets.Say = sets.silent,
) -> dict[str, float]:
    """Train a classifier, or with `outliers` an A-CNN, and save it in the file `out`.

    Returns:
        Its test accuracy, with a 95% interval. For an A-CNN, also the shares of ID inputs that it
        rejects and misclassifies, and the share of held-out outliers that it rejects.
    """
    device = devices.choose(device)
    validate.whole("--seed", seed, 0)
    _check_replaceable(out)
    task = sets.load_task(source, size=size, mirror=mirror)
    say(sets.describe(task))
    outlier_splits = task.outliers(sets.source_of(outliers)) if outliers else None
    objective = training.Dustbin(outlier_splits.train) if outlier_splits else training.Plain()
    model, recipe = untrained(task, network=network, epochs=epochs, seed=seed)

    started = time.monotonic()
    model = store.train(
        model, task.train, objective=objective, recipe=recipe, seed=seed, device=device
    )
    models.save(model, out)
    say(f"Trained in {time.monotonic() - started:.0f} s, and saved to {out}")

    on_test = rates(model, task, device)
    low, high = metrics.rate_interval(on_test.accuracy, len(task.test))
    summary = {"accuracy": on_test.accuracy, "low": low, "high": high, "n": len(task.test)}
    if outlier_splits:
        predictions = models.logits(model, outlier_splits.test.inputs, device=device).argmax(1)
        on_outliers = metrics.rates(predictions, None, len(task.train.classes))
        summary["rejection"] = on_test.rejection
        summary["error"] = on_test.error
        summary["outlier_rejection"] = on_outliers.rejection
    return summary

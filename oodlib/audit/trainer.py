"""Training a classifier for the user's data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from oodlib import data, metrics, models, store, training
from oodlib.audit import outputs, sets
from oodlib.audit.options import Options
from oodlib.models.descriptions import build_network
from oodlib.training.batches import SMALLEST


def _suited_network(shape: tuple[int, ...]) -> str:
    """A network for inputs of this shape: vectors, spectrograms, tiny images or other images."""
    if len(shape) == 1:
        return "mlp"
    if shape[0] == 1:
        return "audio-cnn"
    return "tiny-cnn" if shape[-1] < SMALLEST else "fastnet"


def untrained(task: data.Task, options: Options) -> nn.Module:
    """The network that was asked for, or else one that suits the data."""
    shape = task.train.inputs.shape[1:]
    name = options.network or _suited_network(shape)
    return build_network(name, len(task.train.classes), options.seed, input_shape=shape)


def trained(
    model: nn.Module, task: data.Task, objective: training.Objective, options: Options
) -> nn.Module:
    """The model after its default recipe, from the store if it has been trained so before."""
    recipe = training.default_recipe(model, task.train)
    if options.epochs is not None:
        recipe = replace(recipe, epochs=options.epochs)
    seed, device = options.seed, options.device
    return store.train(
        model, task.train, objective=objective, recipe=recipe, seed=seed, device=device
    )


def train(
    source: str, out: Path, *, outliers: str | None = None, **shared: Any
) -> dict[str, float]:
    """Train a classifier, or with `outliers` an A-CNN, and save it in the file `out`.

    Returns:
        Its test accuracy, with a 95% interval. For an A-CNN, also the shares of ID inputs that it
        rejects and misclassifies, and the share of held-out outliers that it rejects.
    """
    options = Options(**shared)
    with outputs.reserved(out, mark="__metadata__"):  # as a safetensors file begins
        task = sets.load_task(source, options)
        options.say(sets.describe(task))
        splits = task.outliers(sets.source_of(outliers)) if outliers else None
        objective = training.Dustbin(splits.train) if splits else training.Plain()
        model = trained(untrained(task, options), task, objective, options)
        outputs.set_aside(out)
        models.save(model, out)
    options.say(f"Wrote {out}")

    def rates(samples: data.Samples, labels: Any) -> metrics.Rates:
        predictions = models.logits(model, samples.inputs, device=options.device).argmax(1)
        return metrics.rates(predictions, labels, len(task.train.classes))

    on_test = rates(task.test, task.test.labels)
    low, high = metrics.rate_interval(on_test.accuracy, len(task.test))
    summary = {"accuracy": on_test.accuracy, "low": low, "high": high, "n": len(task.test)}
    if splits:
        summary |= vars(on_test) | {"outlier_rejection": rates(splits.test, None).rejection}
    return summary

"""What `train`, `rank` and `audit` work on: the user's task, and a classifier for it."""

import argparse
import importlib
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from oodlib import _checks, _devices, data, metrics, models, store, training
from oodlib.cli.output import note
from oodlib.data import loading
from oodlib.data.samples import labels_of
from oodlib.models.descriptions import build_network
from oodlib.models.inference import forward, prepare
from oodlib.training.batches import SMALLEST


@dataclass(frozen=True, eq=False)
class Subject:
    """A task, a classifier whose outputs follow the task's classes, and how it is fed."""

    task: data.Task
    model: nn.Module
    layers: list[str] | None
    normalization: dict[str, list[float]] = field(default_factory=dict)


def load_task(arguments: argparse.Namespace, size: int | None) -> data.Task:
    """The task that the command line names."""
    task = data.task(loading.as_typed(arguments.task), size=32 if size is None else size)
    note(
        f"{arguments.task}: {len(task.train.classes)} classes; {len(task.train):,} samples to "
        f"train on, {len(task.validation):,} held out, {len(task.test):,} to test on"
    )
    return replace(task, train=replace(task.train, mirror=True)) if arguments.mirror else task


def untrained(arguments: argparse.Namespace, task: data.Task) -> tuple[nn.Module, training.Recipe]:
    """The network that was asked for, or else one that suits the data, and its recipe."""
    shape = task.train.inputs.shape[1:]
    suited = f"mlp inputs={shape[0]}" if len(shape) == 1 else "fastnet"
    suited = "tiny-cnn" if len(shape) == 3 and shape[-1] < SMALLEST else suited
    suited = "audio-cnn" if len(shape) == 3 and shape[0] == 1 else suited
    model = build_network(arguments.network or suited, len(task.train.classes), arguments.seed)
    recipe = training.default_recipe(model, task.train)
    return model, recipe if arguments.epochs is None else replace(recipe, epochs=arguments.epochs)


@contextmanager
def importable_from_here() -> Iterator[None]:
    """Let the user's modules be imported from the current folder, as ``python -m`` does."""
    sys.path.insert(0, here := str(Path.cwd()))
    try:
        yield
    finally:
        sys.path.remove(here)


def _from_factory(name: str) -> nn.Module:
    module, _, function = name.rpartition(":")
    try:
        with importable_from_here(), _devices.seeded(0):  # random weights are the same every time
            model = getattr(importlib.import_module(module), function)()
    except Exception as error:  # the user's code may raise anything
        raise ValueError(f"--model {name} failed: {type(error).__name__}: {error}") from error
    if not isinstance(model, nn.Module):
        raise ValueError(f"--model {name} returned {type(model).__name__}, not an nn.Module.")
    return model


def words(values: list[str] | None) -> list[str] | None:
    """Both ``a b c`` and ``a,b,c``."""
    return re.findall(r"[^\s,\[\]()]+", " ".join(values)) if values else None


def load_foreign(
    name: str, normalization: dict[str, Any]
) -> tuple[nn.Module, dict[str, list[float]], int | None]:
    """A factory's model, normalised as given or as it declares; those statistics; its size."""
    model = _from_factory(name)
    configs = (getattr(part, "pretrained_cfg", None) for part in model.modules())  # timm's
    declared: dict[str, Any] = next((config for config in configs if isinstance(config, dict)), {})
    chosen = {key: normalization.get(key) or declared.get(key) for key in ("mean", "std")}
    size = declared["input_size"][-1] if "input_size" in declared else None
    if not any(chosen.values()):
        return model, {}, size
    try:
        statistics = {key: [float(v) for v in values or ()] for key, values in chosen.items()}
    except ValueError as error:
        raise ValueError(f"--mean and --std take numbers: {error}.") from error
    if not {len(values) for values in statistics.values()} <= {1, 3}:
        raise ValueError("Give both --mean and --std: one number each, or one for each channel.")
    return models.wrap(model, mean=statistics["mean"], std=statistics["std"]), statistics, size


def _relabelled(samples: data.Samples, classes: tuple[str, ...], source: str) -> data.Samples:
    """The same samples, with labels that index `classes`: matched by name, never by position."""
    used = {samples.classes[label] for label in labels_of(samples).unique()}
    if unknown := sorted(used - set(classes)):
        raise ValueError(
            f"{source} has the classes {', '.join(unknown[:5])}, but the model's are "
            f"{', '.join(classes[:12])}."
        )
    index = torch.tensor([classes.index(c) if c in used else 0 for c in samples.classes])
    return replace(samples, labels=index[labels_of(samples)], classes=classes)


def load(arguments: argparse.Namespace) -> Subject:
    """The task, and the user's model or an untrained one: see `classifier`."""
    _devices.choose(arguments.device)
    _checks.whole("--seed", arguments.seed, 0)
    name, size = arguments.model, arguments.size
    statistics: dict[str, list[float]] = {}
    given = {"mean": words(arguments.mean), "std": words(arguments.std)}
    foreign = bool(name and re.fullmatch(r"[\w.]+:\w+", name) and not Path(name).exists())
    if any(given.values()) and not foreign:
        raise ValueError(
            "--mean and --std are for a package.module:factory; ours normalise inside."
        )
    if name and (arguments.network or arguments.epochs is not None):
        raise ValueError("--network and --epochs are for training, but --model is already trained.")

    model: nn.Module | None = None
    if foreign:
        model, statistics, declared = load_foreign(name, given)
        size = size or declared
        note(f"Model input: {size or 32} px, {statistics or 'pixels in [0, 1], not normalised'}")
    elif name:
        model = saved = models.load(name)
        shape = saved.input_shape or ()
        size = size or (shape[-1] if len(shape) == 3 and shape[0] == 3 else None)
    task = load_task(arguments, size)
    if isinstance(model, models.Network) and model.classes:
        names = ("train", "validation", "test")
        parts: Any = {n: _relabelled(getattr(task, n), model.classes, task.name) for n in names}
        task = replace(task, **parts)
    if arguments.validation:
        source = loading.as_typed(arguments.validation)
        split = next((s for s in ("validation", "test") if s in loading.splits(source)), None)
        validation = data.load(source, split, size=task.size, sound=task.sound)
        if validation.inputs.shape[1:] != task.train.inputs.shape[1:]:
            raise ValueError(f"--validation {source} is another kind of data than {task.name}.")
        task = replace(task, validation=validation)

    model = untrained(arguments, task)[0] if model is None else model
    layers, classes = words(arguments.layers), len(task.train.classes)
    with torch.no_grad():
        probe = prepare(task.train.inputs[:2], torch.device("cpu"))
        try:
            logits = forward(model.cpu().eval(), probe, layers)[0]
        except ValueError as error:
            hint = " Is --size right?" if foreign and "of shape" in str(error) else ""
            raise ValueError(f"{error}{hint}") from error
    outputs = logits.shape[1]
    if any(torch.allclose(p.sum(1), torch.ones(len(p))) for p in (logits.abs(), logits.exp())):
        warnings.warn(
            "The model seems to end in a softmax. Energy and ODIN need the logits before it.",
            stacklevel=1,
        )
    if outputs != classes + (isinstance(model, models.Network) and model.dustbin):
        raise ValueError(
            f"The model has {outputs} outputs, but {task.name} has {classes} classes. "
            "Fit a new last layer to them, in this order: " + ", ".join(task.train.classes[:12])
        )
    return Subject(task, model, layers, statistics)


def classifier(arguments: argparse.Namespace, subject: Subject) -> tuple[nn.Module, float]:
    """The trained classifier and its test accuracy. One that merely guesses is refused."""
    task, model = subject.task, subject.model
    if not arguments.model:
        recipe, device = untrained(arguments, task)[1], arguments.device
        model = store.train(
            model,
            task.train,
            objective=training.Plain(),
            recipe=recipe,
            seed=arguments.seed,
            device=device,
        )
    predictions = models.logits(model, task.test.inputs, device=arguments.device).argmax(1)
    classes = len(task.train.classes)
    accuracy = metrics.rates(predictions, task.test.labels, classes).accuracy
    note(f"Test accuracy: {accuracy:.1%}")
    if accuracy <= 1 / classes + 0.1 * (1 - 1 / classes):
        problem = f"The model's accuracy is {accuracy:.1%}, near chance ({1 / classes:.1%})."
        if arguments.model:
            raise ValueError(
                f"{problem} Likely causes: the wrong --size (now {task.size}); the wrong --mean "
                "and --std; outputs in another order than " + ", ".join(task.train.classes[:12])
            )
        note(f"Warning: {problem} It needs more data or --epochs, or these results mean little.")
    return model, accuracy

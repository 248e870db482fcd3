"""From ``--model`` to a network that takes inputs in [0, 1], and gives the task's classes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from oodlib import data, models
from oodlib.arguments import specs
from oodlib.audit import sets
from oodlib.audit.options import Options
from oodlib.data.formats.listing import class_key, some
from oodlib.data.tasks import NoClasses, Set
from oodlib.hardware import devices
from oodlib.models import hub, modules, processors, published
from oodlib.models.network import Normalized
from oodlib.models.outputs import is_headless

#: A module, a file from `models.save`, "package.module:factory", or what `models.pretrained` takes.
Model = nn.Module | str | Path

UNCHANGED = {"mean": 0, "std": 1}  # as arguments of `models.wrap`


def is_factory(given: Model | None) -> bool:
    """Whether it has the form ``package.module:factory``."""
    return isinstance(given, str) and bool(specs.IMPORT_PATH.fullmatch(given))


def module_of(given: Model, **settings: Any) -> nn.Module:
    """The module that ``--model`` stands for. `settings` are for one from a hub or its folder."""
    if is_factory(given):
        factory = specs.read("model", given).target
        try:
            with devices.seeded(0):  # random weights are the same every time
                model = factory()
        except Exception as error:  # the user's code may raise anything
            raise ValueError(f"--model {given} failed: {error!r}") from error
        if not isinstance(model, nn.Module):
            raise ValueError(f"--model {given} returned {type(model).__name__}, not an nn.Module.")
        return model
    if not isinstance(given, str | Path):
        modules.check_is_module(given)
        return given
    if Path(given).is_file():
        return models.load(given)
    if given in published.NETWORKS:
        return models.pretrained(given)
    return hub.load(given, **settings)


def width(model: nn.Module, task: data.Task) -> int:
    """The number of the model's logits or, if it is a backbone, of its embedding's features."""
    run = models.features if is_headless(model) else models.logits
    return run(model, task.train.inputs[:4], device="cpu").shape[1]


def with_task(
    given: Model, id_data: Set | data.Task, options: Options
) -> tuple[nn.Module, data.Task, dict[str, Any]]:
    """The user's model, the task as it reads it, and the arguments of any `models.wrap` on it."""
    options.refuse(["network", "epochs"], "--model is already trained")
    settings = options.statistics()
    model = module_of(given, **settings, **{"size": options.size} if options.size else {})
    if isinstance(model, hub.Pretrained):
        return *_pretrained(model, id_data, options), {}
    if not isinstance(model, models.Network):
        return _foreign(model, id_data, options)

    shape = model.input_shape or ()
    task = sets.load_task(id_data, options, shape[-1] if shape[:-2] == (3,) else None)
    return model, _matched(task, model.classes), {}


def _pretrained(
    model: hub.Pretrained, id_data: Set | data.Task, options: Options
) -> tuple[nn.Module, data.Task]:
    """A model from a hub. Its head is kept only if that has the task's classes."""
    if isinstance(model.crop, processors.Processor):
        unused = ["mean", "std"] if options.size == model.crop.size else ["size", "mean", "std"]
        options.refuse(unused, "the model's own processor prepares its images")
    task = _task_with_any_labels(id_data, options, model.size, model.crop)
    if not model.headless and width(model, task) == len(task.train.classes):
        with suppress(ValueError):
            return model, _matched(task, model.classes)
    options.say("The model has no head for the data's classes, so it serves as a backbone")
    return model.changed(headless=True), task


def _task_with_any_labels(
    id_data: Set | data.Task, options: Options, size: int | None, crop: Any
) -> data.Task:
    try:
        return sets.load_task(id_data, options, size, crop=crop)
    except NoClasses:
        return sets.load_task(id_data, options, size, crop=crop, labelled=False)


def _foreign(
    module: nn.Module, id_data: Set | data.Task, options: Options
) -> tuple[nn.Module, data.Task, dict[str, Any]]:
    """Any other module, wrapped so that it takes the task's inputs and gives a logit a class."""
    processor = processors.processor_of(module)
    wrapping = options.statistics()
    if processor and not isinstance(module, Normalized):  # never normalise twice
        wrapping = processor.normalization | wrapping
    if processor and options.size in (None, processor.size):
        task = _task_with_any_labels(id_data, options, processor.size, processor)
    else:
        task = _task_with_any_labels(id_data, options, None, 1)
        is_resized = isinstance(id_data, str | Path) and sets.has_images(task)
        if is_resized and not options.size:
            raise ValueError("The model does not say what size of images it takes: give --size.")

    def wrapped(wrapping: dict[str, Any]) -> nn.Module:
        return models.wrap(module, **wrapping) if wrapping else module

    try:
        outputs = width(wrapped(wrapping), task)
    except ValueError as error:
        wrapping = UNCHANGED | wrapping | {"grey": True}
        try:
            outputs = width(wrapped(wrapping), task)
        except ValueError:
            raise error from None
    if outputs == 1:
        wrapping = UNCHANGED | wrapping | {"binary": True}
    names = getattr(getattr(module, "config", None), "id2label", {})  # as transformers has them
    if not is_headless(module) and names.get(0, "LABEL_0") != "LABEL_0":
        task = _matched(task, [names[label] for label in sorted(names)])
    return wrapped(wrapping), task, wrapping


def _matched(task: data.Task, classes: Sequence[str]) -> data.Task:
    """The task with labels that index a model's `classes`.

    They are matched by name, in any case. Data whose labels are only numbers is taken at its word,
    and so is a model that names no classes.
    """
    classes = classes or task.train.classes
    label_of = {class_key(name): label for label, name in enumerate(classes)}
    own = list(map(class_key, task.train.classes))
    if label_of.keys().isdisjoint(own) and all(map(str.isdecimal, own)):
        label_of = {str(label): label for label in range(len(classes))}
    unknown = [name for name in own if name not in label_of]
    if unknown:
        raise ValueError(
            f"{task.name} has the classes {some(unknown)}, but the model's are {some(classes)}."
        )
    new_labels = torch.tensor([label_of[name] for name in own])
    train, test = (
        replace(part, labels=new_labels[part.labels], classes=tuple(classes))
        for part in (task.train, task.test)
    )
    return replace(task, train=train, test=test)

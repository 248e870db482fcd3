"""What a ranking or an audit is about: the user's task, and a classifier for it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from oodlib import _checks, _devices, data, models, store, training
from oodlib.audit import classifiers, foreign, sets
from oodlib.models.inference import evaluating, forward, prepare

#: A module, a file from `models.save`, or "package.module:factory".
Model = nn.Module | str | Path


@dataclass(frozen=True, eq=False)
class Classifier:
    """A model that takes inputs in [0, 1], and where it came from.

    Attributes:
        name: The file, the factory or the class of a model that the user gave.
        factory: The "package.module:factory" that made it, if one did.
        is_foreign: Whether it is the user's own kind of module, which `models.load` cannot read.
        size: The side of the images that it takes, if it says.
        crop: The share of an image's side that it expects to see.
        normalization: The mean and std that a foreign model has been wrapped in.
        recipe: How to train it. None for a model that the user gave, which is trained already.
    """

    model: nn.Module
    name: str = ""
    factory: str | None = None
    is_foreign: bool = False
    size: int | None = None
    crop: float = 1.0
    normalization: dict[str, list[float]] = field(default_factory=dict)
    recipe: training.Recipe | None = None

    @property
    def is_given(self) -> bool:
        """Whether the user trained it, on data that we cannot see."""
        return self.recipe is None

    @property
    def has_dustbin(self) -> bool:
        """Whether it is an A-CNN."""
        return isinstance(self.model, models.Network) and self.model.dustbin


@dataclass(frozen=True, eq=False)
class Subject:
    """A task, a classifier whose outputs follow the task's classes, and its feature layers."""

    task: data.Task
    classifier: Classifier
    layers: list[str] | None

    @property
    def model(self) -> nn.Module:
        return self.classifier.model


def load(
    id_data: sets.Set | data.Task,
    model: Model | None,
    *,
    size: int | None,
    mean: foreign.PerChannel | None,
    std: foreign.PerChannel | None,
    layers: Sequence[str] | None,
    validation: sets.Set | None,
    network: str | None,
    epochs: float | None,
    mirror: bool,
    seed: int,
    device: _devices.Device,
    say: sets.Say,
) -> Subject:
    """The task and the user's model, checked against each other.

    Without a model, the subject has an untrained one, so that every mistake is found before
    `trained` spends time on it.
    """
    _devices.choose(device)
    _checks.whole("--seed", seed, 0)
    if (mean is not None or std is not None) and not _is_foreign(model):
        raise ValueError(
            "--mean and --std are for a package.module:factory; ours normalise inside."
        )
    if model is not None and (network or epochs is not None):
        raise ValueError("--network and --epochs are for training, but --model is already trained.")

    size = sets.size_of(id_data, size)
    classifier = None
    if model is not None:
        classifier = resolve(model, mean=mean, std=std)
        size = size or classifier.size
        if classifier.is_foreign:
            pixels = classifier.normalization or "pixels in [0, 1], not normalised"
            say(f"Model input: {size or sets.DEFAULT_SIZE} px, {pixels}")

    crop = classifier.crop if classifier else 1.0
    task = sets.load_task(id_data, size=size, crop=crop, mirror=mirror, say=say)
    if task.crop < 1:
        say(f"Images are cropped to the middle {task.crop:.1%} of each side")
    if classifier and isinstance(classifier.model, models.Network) and classifier.model.classes:
        task = sets.with_classes(task, classifier.model.classes)
    if validation is not None:
        task = sets.with_validation(task, validation)
    if classifier is None:
        untrained, recipe = classifiers.untrained(task, network=network, epochs=epochs, seed=seed)
        classifier = Classifier(untrained, recipe=recipe)

    if isinstance(layers, str):
        layers = [layers]
    subject = Subject(task, classifier, list(layers) if layers else None)
    _check_outputs(subject)
    return subject


def resolve(
    model: Model, *, mean: foreign.PerChannel | None = None, std: foreign.PerChannel | None = None
) -> Classifier:
    """The classifier that ``--model`` stands for, in every command."""
    return _foreign(model, mean, std) if _is_foreign(model) else _ours(model)


def _is_foreign(model: Model | None) -> bool:
    if isinstance(model, nn.Module):
        return not isinstance(model, models.Network)
    return isinstance(model, str) and foreign.is_factory(model)


def _ours(given: Model) -> Classifier:
    """One of our networks, or its file."""
    if isinstance(given, models.Network):
        network, name = given, given.architecture
    elif isinstance(given, str | Path):
        network, name = models.load(given), str(given)
    else:
        raise ValueError(
            "model must be a torch.nn.Module, a model file or package.module:factory; "
            f"got {type(given).__name__}."
        )
    shape = network.input_shape or ()
    takes_images = len(shape) == 3 and shape[0] == 3
    return Classifier(network, name, size=shape[-1] if takes_images else None)


def _foreign(
    given: Model, mean: foreign.PerChannel | None, std: foreign.PerChannel | None
) -> Classifier:
    """Any other module, or its factory, wrapped in its normalisation."""
    if isinstance(given, nn.Module):
        model, factory = given, None
    else:
        model, factory = foreign.from_factory(str(given)), str(given)
    name = factory or type(model).__name__
    size = foreign.declared_size(model)
    crop = foreign.declared_crop(model)
    normalization = foreign.normalization(model, mean, std)
    if normalization:
        model = models.wrap(model, mean=normalization["mean"], std=normalization["std"])
    return Classifier(
        model, name, factory, is_foreign=True, size=size, crop=crop, normalization=normalization
    )


def _check_outputs(subject: Subject) -> None:
    """Run the model on two inputs, and check that it gives a logit for each class."""
    task, cpu = subject.task, torch.device("cpu")
    with torch.no_grad(), evaluating(subject.model, cpu) as model:
        try:
            logits, _ = forward(model, prepare(task.train.inputs[:2], cpu), subject.layers)
        except ValueError as error:
            if subject.classifier.is_foreign and "of shape" in str(error):
                raise ValueError(f"{error} Is --size right?") from error
            raise
    if _sums_to_one(logits.abs()) or _sums_to_one(logits.exp()):
        warnings.warn(
            "The model seems to end in a softmax. Energy and ODIN need the logits before it.",
            stacklevel=1,
        )
    classes = len(task.train.classes)
    expected = classes + 1 if subject.classifier.has_dustbin else classes
    if logits.shape[1] != expected:
        raise ValueError(
            f"The model has {logits.shape[1]} outputs, but {task.name} has {classes} classes. "
            f"Fit a new last layer to them, in this order: {_class_order(task)}"
        )


def _sums_to_one(values: Tensor) -> bool:
    return torch.allclose(values.sum(1), torch.ones(len(values)))


def _class_order(task: data.Task) -> str:
    return ", ".join(task.train.classes[:12])


def trained(subject: Subject, *, seed: int, device: _devices.Device, say: sets.Say) -> Subject:
    """The subject with its classifier trained. A user's model that merely guesses is refused."""
    task, classifier = subject.task, subject.classifier
    if classifier.recipe is not None:
        model = store.train(
            classifier.model,
            task.train,
            objective=training.Plain(),
            recipe=classifier.recipe,
            seed=seed,
            device=device,
        )
        classifier = replace(classifier, model=model)

    accuracy = classifiers.rates(classifier.model, task, device).accuracy
    say(f"Test accuracy: {accuracy:.1%}")
    chance = 1 / len(task.train.classes)
    if accuracy <= chance + 0.1 * (1 - chance):
        problem = f"The model's accuracy is {accuracy:.1%}, near chance ({chance:.1%})."
        if classifier.is_given:
            raise ValueError(
                f"{problem} Likely causes: the wrong --size (now {task.size}); the wrong --mean "
                f"and --std; outputs in another order than {_class_order(task)}"
            )
        warnings.warn(
            f"{problem} It needs more data or --epochs, or these results mean little.", stacklevel=1
        )
    return replace(subject, classifier=classifier)

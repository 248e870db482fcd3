"""What a ranking or an audit is about: the user's task, and a classifier for it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from oodlib import data, models, store, training
from oodlib.arguments import validate
from oodlib.audit import classifiers, foreign, sets
from oodlib.audit.resolving import Classifier, Model, resolve
from oodlib.hardware import devices
from oodlib.models.hub import Pretrained
from oodlib.models.inference import evaluating, forward, output_of, prepare

ABOUT_SIZE = re.compile("shape|size|height|width", re.IGNORECASE)
ABOUT_ELSE = re.compile("channels|type", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Subject:
    """A task, a backbone or a classifier for the task's classes, and its feature layers.

    Attributes:
        width: The number of the model's outputs: its logits, or the features of its embedding.
    """

    task: data.Task
    classifier: Classifier
    layers: list[str] | None
    width: int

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
    device: devices.Device,
    say: sets.Say,
) -> Subject:
    """The task and the user's model, checked against each other.

    Without a model, the subject has an untrained one, so that every mistake is found before
    `trained` spends time on it.
    """
    devices.choose(device)
    validate.whole("--seed", seed, 0)
    if model is None and (mean is not None or std is not None):
        raise ValueError("--mean and --std are for a model of your own; ours normalise inside.")
    if model is not None and (network or epochs is not None):
        raise ValueError("--network and --epochs are for training, but --model is already trained.")

    side = sets.size_of(id_data, size)
    classifier = None if model is None else resolve(model, size=size, mean=mean, std=std)
    if classifier is None:
        task = sets.load_task(id_data, size=side, mirror=mirror)
        untrained, recipe = classifiers.untrained(task, network=network, epochs=epochs, seed=seed)
        classifier = Classifier(untrained, recipe=recipe)
    else:
        task = sets.load_task(
            id_data,
            size=side or classifier.size,
            crop=classifier.crop,
            mirror=mirror,
            needs_classes=not (classifier.is_backbone or isinstance(classifier.model, Pretrained)),
        )
        task, classifier = _matched(task, classifier, say)
    if classifier.is_foreign and _has_images(task):
        say(f"Model input: {task.size} px, {classifier.pixels}")
        if not (side or classifier.size):
            doubt = (
                f"The model does not say what size it takes, so images are {task.size} px. If it "
                "was trained otherwise, these results are wrong: give --size, --mean and --std."
            )
            classifier = replace(classifier, doubts=(*classifier.doubts, doubt))
    if task.crop < 1:
        say(f"Images are cropped to the middle {task.crop:.1%} of each side")
    if validation is not None:
        task = sets.with_validation(task, validation)
    elif classifier.is_backbone:
        task = sets.with_more_held_out(task)
    say(sets.describe(task))

    if isinstance(layers, str):
        layers = [layers]
    outputs = _outputs(classifier, task, layers)
    subject = Subject(task, classifier, list(layers) if layers else None, outputs.shape[1])
    if not classifier.is_backbone:
        _check_logits(subject, outputs)
    return subject


def _has_images(task: data.Task) -> bool:
    return task.train.inputs.ndim == 4 and task.train.inputs.shape[1] == 3


def _matched(task: data.Task, given: Classifier, say: sets.Say) -> tuple[data.Task, Classifier]:
    """The task with its classes in the model's order, and the model as it can serve the task."""
    model = given.model
    if isinstance(model, models.Network) and model.classes:
        return sets.with_classes(task, model.classes), given

    if isinstance(model, Pretrained) and not model.headless:
        count = _outputs(given, task).shape[1]
        if count != len(task.train.classes):
            say(f"The model's {count:,} classes are not the data's, so it serves as a backbone")
            return task, replace(given, model=model.changed(headless=True))
        if set(model.classes) == set(task.train.classes):
            return sets.with_classes(task, model.classes), given

    if given.is_foreign and _has_images(task) and not _runs(given, task):
        grey = given.wrapped(grey=True)
        if _runs(grey, task):
            given = grey
    may_be_binary = given.is_foreign and len(task.train.classes) == 2 and not given.is_backbone
    if may_be_binary and _runs(given, task) and _outputs(given, task).shape[1] == 1:
        given = given.wrapped(binary=True)
    return task, given


def _runs(classifier: Classifier, task: data.Task) -> bool:
    try:
        _outputs(classifier, task)
    except ValueError:
        return False
    return True


def _outputs(
    classifier: Classifier, task: data.Task, layers: Sequence[str] | None = None
) -> Tensor:
    """What the model gives for two of the task's inputs. Any `layers` are checked too."""
    x = prepare(task.train.inputs[:2], devices.CPU)
    with torch.no_grad(), evaluating(classifier.model, devices.CPU) as model:
        try:
            outputs = output_of(model, x)
        except ValueError as error:
            cause = str(error.__cause__ or "")
            may_be_size = ABOUT_SIZE.search(cause) and not ABOUT_ELSE.search(cause)
            if classifier.is_foreign and _has_images(task) and may_be_size:
                raise ValueError(f"{error} Is --size right?") from error
            raise
        if layers:
            forward(model, x, layers)
    return outputs


def _check_logits(subject: Subject, logits: Tensor) -> None:
    """Check that the model gives a logit for each class."""
    task = subject.task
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
            "If the outputs are an embedding, set model.headless = True. Otherwise, "
            f"fit a new last layer to the classes, in this order: {_class_order(task)}"
        )


def _sums_to_one(values: Tensor) -> bool:
    return torch.allclose(values.sum(1), torch.ones(len(values)))


def _class_order(task: data.Task) -> str:
    return ", ".join(task.train.classes[:12])


def is_near_chance(accuracy: float, class_count: int) -> bool:
    """Whether an accuracy is within a tenth of the way from guessing to perfection."""
    chance = 1 / class_count
    return accuracy <= chance + 0.1 * (1 - chance)


def trained(subject: Subject, *, seed: int, device: devices.Device, say: sets.Say) -> Subject:
    """The subject with its classifier trained. A user's model that merely guesses is refused."""
    task, classifier = subject.task, subject.classifier
    if classifier.is_backbone:
        return subject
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
    if is_near_chance(accuracy, len(task.train.classes)):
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

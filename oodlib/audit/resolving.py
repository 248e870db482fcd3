"""From ``--model`` to a network that takes inputs in [0, 1], and what is known about it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from torch import nn

from oodlib import models, training
from oodlib.audit import foreign
from oodlib.models import hub, published
from oodlib.models.network import Normalized, unwrapped
from oodlib.models.outputs import is_headless

#: A module, a file from `models.save`, "package.module:factory", or what `models.pretrained` takes.
Model = nn.Module | str | Path


@dataclass(frozen=True, eq=False)
class Classifier:
    """A model that takes inputs in [0, 1], and where it came from. It may be a backbone.

    Attributes:
        name: The file, the id, the factory or the class of a model that the user gave.
        factory: The "package.module:factory" that made it, if one did.
        is_foreign: Whether it is a kind of module that `models.load` cannot read.
        size: The side of the images that it takes, if it says.
        crop: The share of an image's side that it expects to see.
        normalization: The arguments of `models.wrap` that a foreign model has been wrapped in.
        recipe: How to train it. None for a model that the user gave, which is trained already.
        doubts: A sentence for each reason to think that its inputs are prepared wrongly.
    """

    model: nn.Module
    name: str = ""
    factory: str | None = None
    is_foreign: bool = False
    size: int | None = None
    crop: float = 1.0
    normalization: dict = field(default_factory=dict)
    recipe: training.Recipe | None = None
    doubts: tuple[str, ...] = ()

    @property
    def is_given(self) -> bool:
        """Whether the user trained it, on data that we cannot see."""
        return self.recipe is None

    @property
    def has_dustbin(self) -> bool:
        """Whether it is an A-CNN."""
        return isinstance(self.model, models.Network) and self.model.dustbin

    @property
    def is_backbone(self) -> bool:
        """Whether it gives an embedding, and no logits."""
        return is_headless(self.model)

    @property
    def pixels(self) -> str:
        """What is done to pixels in [0, 1] before the network reads them, in words."""
        if not isinstance(self.model, Normalized):
            return "in [0, 1], not normalised"
        mean = ", ".join(f"{value:.3g}" for value in self.model.mean.tolist())
        std = ", ".join(f"{value:.3g}" for value in self.model.std.tolist())
        grey = "made grey, and " if self.model.grey else ""
        return f"{grey}normalised with mean {mean} and std {std}"

    def wrapped(self, **options: bool) -> "Classifier":
        """The same foreign model, with these further options of `models.wrap`."""
        model = unwrapped(self.model) if self.normalization else self.model
        unchanged: dict[str, Any] = {"mean": [0.0], "std": [1.0]}
        normalization = unchanged | self.normalization | options
        return replace(self, model=models.wrap(model, **normalization), normalization=normalization)


def resolve(
    given: Model,
    *,
    size: int | None = None,
    mean: foreign.PerChannel | None = None,
    std: foreign.PerChannel | None = None,
) -> Classifier:
    """The classifier that ``--model`` stands for, in every command."""
    factory = given if isinstance(given, str) and foreign.is_factory(given) else None
    model = foreign.from_factory(factory) if factory else _module(given)
    if isinstance(model, hub.Pretrained):
        return _pretrained(model, size, mean, std)
    if factory or not isinstance(model, models.Network):
        return _foreign(model, factory, mean, std)

    if mean is not None or std is not None:
        raise ValueError("--mean and --std are for a model of your own; ours normalise inside.")
    name = model.architecture if model is given else str(given)
    shape = model.input_shape or ()
    takes_images = len(shape) == 3 and shape[0] == 3
    return Classifier(model, name, size=shape[-1] if takes_images else None)


def _module(given: Model) -> nn.Module:
    if isinstance(given, nn.Module):
        return given
    if not isinstance(given, str | Path):
        raise ValueError(
            "model must be a torch.nn.Module, a file, a folder, a pretrained model's id or "
            f"package.module:factory; got {type(given).__name__}."
        )
    if Path(given).is_file():
        return models.load(given)
    return models.pretrained(given) if given in published.NETWORKS else hub.load(given)


def _pretrained(
    model: hub.Pretrained,
    size: int | None,
    mean: foreign.PerChannel | None,
    std: foreign.PerChannel | None,
) -> Classifier:
    """A model of timm or Hugging Face, with its own settings unless the user gave others."""
    doubts = []
    changes: dict = foreign.normalization(model, mean, std)
    if changes:
        models.wrap(model, **changes)  # which checks their range
    elif model.guess:
        doubts.append(f"{model.guess} Or give --size, --mean and --std.")
    if size not in (None, model.size):
        doubts.append(f"The model is made for {model.size} px, but --size runs it at {size} px.")
        changes["size"] = size
    if changes:
        model = model.changed(**changes)
    return Classifier(
        model, model.source, is_foreign=True, size=model.size, crop=model.crop, doubts=tuple(doubts)
    )


def _foreign(
    model: nn.Module,
    factory: str | None,
    mean: foreign.PerChannel | None,
    std: foreign.PerChannel | None,
) -> Classifier:
    """Any other module, wrapped in its normalisation."""
    name = factory or type(model).__name__
    size = foreign.declared_size(model)
    crop = foreign.declared_crop(model)
    normalization = foreign.normalization(model, mean, std)
    if normalization:
        model = models.wrap(model, mean=normalization["mean"], std=normalization["std"])
    doubts = []
    is_normalised = any(isinstance(part, Normalized) for part in model.modules())
    if foreign.of_transformers(model) and not is_normalised:
        doubts.append(
            "No image processor was found for this model of transformers, so its inputs are not "
            "normalised. Give --mean and --std, if only as 0 and 1."
        )
    return Classifier(
        model,
        name,
        factory,
        is_foreign=True,
        size=size,
        crop=crop,
        normalization=normalization,
        doubts=tuple(doubts),
    )

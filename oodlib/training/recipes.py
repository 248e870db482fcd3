"""How to train: the optimiser, its schedule and the augmentation, for each kind of network."""

from dataclasses import dataclass, replace

import torch
from torch import nn

from oodlib import _checks
from oodlib.data.samples import Samples
from oodlib.models.network import Network
from oodlib.training.muon import Muon

OPTIMIZERS = ("muon", "sgd", "adam")
PRECISIONS = ("auto", "float32", "bfloat16")
MIN_STEPS = 200
TUNING_STEPS = 120


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of one training run.

    Attributes:
        epochs: Passes over the ID samples; fractions are allowed.
        optimizer: "sgd" (momentum 0.9), "adam" (AdamW), or "muon" (Muon for the convolutions,
            and AdamW at a quarter of the rate for the rest).
        learning_rate: The peak rate. It rises linearly over the first `warmup` share of the
            steps, then falls linearly to zero.
        batch_size: ID samples in a step; outliers come on top.
        shift: Images are moved at random by up to this many pixels. Whether they are also
            mirrored is a property of the data: see `Samples.mirror`.
        precision: "auto" uses bfloat16 for images where the hardware has it, else float32.
    """

    epochs: float = 10
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    warmup: float = 0.1
    weight_decay: float = 0.0
    batch_size: int = 64
    shift: int = 2
    precision: str = "auto"

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS:
            raise _checks.unknown("optimizer", self.optimizer, OPTIMIZERS)
        if self.precision not in PRECISIONS:
            raise _checks.unknown("precision", self.precision, PRECISIONS)
        _checks.number("epochs", self.epochs, above=True)
        _checks.number("learning_rate", self.learning_rate, above=True)
        _checks.number("warmup", self.warmup, 0, 0.99)
        _checks.number("weight_decay", self.weight_decay)
        _checks.whole("batch_size", self.batch_size, 2)
        _checks.whole("shift", self.shift, 0)

    def steps(self, count: int) -> int:
        """The number of steps on `count` samples."""
        return max(1, round(self.epochs * max(1, count // self.batch_size)))

    def rate_factor(self, step: int, steps: int) -> float:
        """The learning rate of a step, as a share of the peak."""
        rising = (step + 1) / (self.warmup * steps) if self.warmup else 1.0
        return min(1.0, rising, (1 - step / steps) / (1 - self.warmup))

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        """The optimisers that between them cover the model's trainable parameters."""
        weights = [p for p in model.parameters() if p.requires_grad]
        if not weights:
            raise ValueError("The model has no trainable parameters.")
        rate, decay = self.learning_rate, self.weight_decay
        if self.optimizer == "sgd":
            return [torch.optim.SGD(weights, rate, momentum=0.9, weight_decay=decay)]
        if self.optimizer == "adam":
            return [torch.optim.AdamW(weights, rate, weight_decay=decay)]
        filters, rest = [p for p in weights if p.ndim == 4], [p for p in weights if p.ndim != 4]
        if not (filters and rest):
            raise ValueError('"muon" is for CNNs with a linear head; use "adam" for this model.')
        return [Muon(filters, rate), torch.optim.AdamW(rest, rate / 4, weight_decay=decay)]


RECIPES = {
    "mlp": Recipe(epochs=100, learning_rate=1e-2, batch_size=100),
    "tiny-cnn": Recipe(epochs=6, learning_rate=8e-3, shift=1, precision="float32"),
    "fastnet": Recipe(
        epochs=6, optimizer="muon", learning_rate=0.1, warmup=0, batch_size=256, shift=1
    ),
    "audio-cnn": Recipe(epochs=10, learning_rate=3e-3, weight_decay=0.01, batch_size=32, shift=0),
    "vgg16": Recipe(epochs=50, optimizer="sgd", learning_rate=0.01, weight_decay=1e-4, shift=0),
    "wide-resnet": Recipe(
        epochs=200, optimizer="sgd", learning_rate=0.1, weight_decay=2e-4, batch_size=128, shift=4
    ),
}
RECIPES["densenet"] = RECIPES["wide-resnet"]


def default_recipe(model: nn.Module, samples: Samples) -> Recipe:
    """The recipe that `train` uses when given none.

    An untrained network gets its architecture's, for at least 200 steps however few the samples.
    A trained one is fine-tuned for 120 steps at a lower rate. Any other model gets AdamW.
    """
    if isinstance(model, Network):
        return adapted(RECIPES[model.architecture], samples, trained=model.input_shape is not None)
    return adapted(Recipe(), samples, trained=False)


def adapted(recipe: Recipe, samples: Samples, *, trained: bool) -> Recipe:
    """A recipe made long enough for these samples, or short and gentle for a trained network."""
    per_epoch = max(1, len(samples) // recipe.batch_size)
    if trained:
        rate = recipe.learning_rate * 0.3
        return replace(recipe, epochs=TUNING_STEPS / per_epoch, learning_rate=rate)
    return replace(recipe, epochs=max(recipe.epochs, MIN_STEPS / per_epoch))

"""How to train: the optimiser, its schedule and the augmentation, for each kind of network."""

import math
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, get_args

import torch
from torch import nn, optim

from oodlib.arguments import validate
from oodlib.data.samples import Samples
from oodlib.hardware import devices
from oodlib.models.network import Network
from oodlib.training.muon import Muon

OptimizerName = Literal["muon", "sgd", "nesterov", "adam"]
Schedule = Literal["linear", "cosine", "steps"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]

MIN_STEPS = 200  # of a network's first training
TUNING_STEPS = 120  # of any later one


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of one training run.

    Attributes:
        epochs: Passes over the ID samples; fractions are allowed.
        optimizer: "sgd", "nesterov", "adam" (AdamW), or "muon" (Muon for the convolutions, and
            AdamW at a quarter of the rate for the rest).
        learning_rate: The peak rate. It rises linearly over the first `warmup` share of the steps.
        hold: The share of the steps for which it stays there.
        schedule: How it then falls: to zero ("linear" or "cosine"), or in "steps".
        drops: For "steps", the shares of the training at which the rate is divided by 10.
        momentum: That of "sgd" and "nesterov".
        batch_size: ID samples in a step; outliers come on top.
        shift: Images are moved at random by up to this many pixels. Whether they are also
            mirrored is a property of the data: see `Samples.mirror`.
        small_start: Pairs (scale, share): until that share of the training, images are shrunk to
            that scale. Half the side is a quarter of the work. The network must take any size.
        precision: "float32", "bfloat16" or "float16". For images, "auto" takes bfloat16 where the
            hardware has it, and float16 on an older CUDA card. Otherwise it takes float32.
    """

    epochs: float = 10
    optimizer: OptimizerName = "adam"
    learning_rate: float = 1e-3
    warmup: float = 0.1
    hold: float = 0.0
    schedule: Schedule = "linear"
    drops: tuple[float, ...] = ()
    momentum: float = 0.9
    weight_decay: float = 0.0
    batch_size: int = 64
    shift: int = 2
    small_start: tuple[tuple[float, float], ...] = ()
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        validate.all_known("optimizer", [self.optimizer], get_args(OptimizerName))
        validate.all_known("precision", [self.precision], get_args(Precision))
        validate.all_known("schedule", [self.schedule], get_args(Schedule))
        if any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in self.small_start):
            raise ValueError(f"small_start takes pairs (scale, share); got {self.small_start}.")
        for share in chain(self.drops, *self.small_start):
            validate.number("Each value in drops and small_start", share, 0, 1, above=True)
        validate.number("momentum", self.momentum, 0, 0.999)
        validate.number("epochs", self.epochs, above=True)
        validate.number("learning_rate", self.learning_rate, above=True)
        validate.number("warmup", self.warmup, 0, 0.99)
        validate.number("hold", self.hold, 0, 0.99 - self.warmup)
        validate.number("weight_decay", self.weight_decay)
        validate.whole("batch_size", self.batch_size, 2)
        validate.whole("shift", self.shift, 0)

    def steps_per_epoch(self, count: int) -> int:
        """The number of full batches in `count` samples, and at least one."""
        return max(1, count // self.batch_size)

    def steps(self, count: int) -> int:
        """The number of steps on `count` samples."""
        return max(1, round(self.epochs * self.steps_per_epoch(count)))

    def rate_factor(self, step: int, steps: int) -> float:
        """The learning rate of a step, as a share of the peak."""
        rising = (step + 1) / (self.warmup * steps) if self.warmup else 1.0
        remaining = min(1.0, (1 - step / steps) / (1 - self.warmup - self.hold))  # of the fall
        if self.schedule == "linear":
            falling = remaining
        elif self.schedule == "cosine":
            falling = (1 - math.cos(math.pi * remaining)) / 2
        else:
            falling = 0.1 ** sum(step >= round(share * steps) for share in self.drops)
        return min(rising, falling)

    def image_scale(self, step: int, steps: int) -> float:
        """The side of a step's images, as a share of their own."""
        for scale, share in self.small_start:
            if step < share * steps:
                return scale
        return 1.0

    def dtype(self, samples: Samples, device: torch.device) -> torch.dtype | None:
        """The type that mixed precision computes in, or None for plain float32."""
        if self.precision == "auto" and samples.inputs.ndim == 4:
            return devices.fast_dtype(device)
        return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(self.precision)

    def optimizers(self, model: nn.Module) -> list[optim.Optimizer]:
        """The optimisers that between them cover the model's trainable parameters."""
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        if self.optimizer in ("sgd", "nesterov"):
            sgd = optim.SGD(
                weights,
                lr=self.learning_rate,
                momentum=self.momentum,
                weight_decay=self.weight_decay,
                nesterov=self.optimizer == "nesterov",
            )
            return [sgd]
        if self.optimizer == "adam":
            return [optim.AdamW(weights, self.learning_rate, weight_decay=self.weight_decay)]

        filters = [weight for weight in weights if weight.ndim == 4]
        others = [weight for weight in weights if weight.ndim != 4]
        if not (filters and others):
            raise ValueError('"muon" is for CNNs with a linear head; use "adam" for this model.')
        return [
            Muon(filters, self.learning_rate),
            optim.AdamW(others, self.learning_rate / 4, weight_decay=self.weight_decay),
        ]


_FAST = Recipe(
    epochs=8,
    optimizer="muon",
    learning_rate=0.05,
    warmup=0,
    hold=0.25,
    batch_size=128,
    shift=1,
    small_start=((0.5, 0.2), (0.75, 0.65)),
)
_FULL_SIZE = replace(_FAST, shift=2, small_start=())
_AUDIO = Recipe(epochs=10, learning_rate=3e-3, weight_decay=0.01, batch_size=32, shift=0)
_SGD = Recipe(epochs=50, optimizer="sgd", learning_rate=0.01, warmup=0, schedule="steps", shift=0)
_SONG = replace(
    _SGD,
    epochs=250,
    learning_rate=0.1,
    drops=(0.4, 0.6, 0.8),  # epochs 100, 150 and 200
    weight_decay=2e-4,
    batch_size=128,
    shift=4,
)
_EXPOSURE = replace(
    _SONG,
    epochs=10,
    optimizer="nesterov",
    learning_rate=1e-3,
    schedule="cosine",
    weight_decay=5e-4,
)
RECIPES = {
    "mlp": Recipe(epochs=100, learning_rate=1e-2, batch_size=100),
    "tiny-cnn": Recipe(epochs=6, learning_rate=8e-3, shift=1, precision="float32"),
    "fastnet": replace(_FAST, epochs=7, small_start=((0.5, 0.2), (0.75, 0.8))),
    "fastnet-long": replace(_FAST, epochs=17, learning_rate=0.06, batch_size=256, shift=2),
    "fastnet-tuning": replace(_FULL_SIZE, learning_rate=0.015),
    "fastnet-robust": replace(_FAST, learning_rate=0.02, small_start=((0.75, 0.7),)),
    "vgg16-muon": replace(_FULL_SIZE, epochs=10, learning_rate=0.02, batch_size=256),
    "resnet20-tuning": Recipe(),
    "densenet-tuning": replace(_EXPOSURE, batch_size=32),  # 128 need 12 GB
    "audio-cnn": _AUDIO,
    "audio-cnn-muon": replace(_AUDIO, epochs=12, optimizer="muon", learning_rate=0.02, shift=2),
    # The rest are the papers' own.
    "salamon-cnn": replace(_SGD, momentum=0, weight_decay=1e-3, batch_size=100),
    "vgg16": replace(_SGD, weight_decay=1e-4),
    "vgg16-svhn": replace(_SGD, weight_decay=1e-4, epochs=30, learning_rate=0.1),
    "wide-resnet": _SONG,
    "densenet": _SONG,
    "resnet20": _SONG,
    "outlier-exposure": _EXPOSURE,
}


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
    steps_per_epoch = recipe.steps_per_epoch(len(samples))
    if trained:
        return replace(
            recipe,
            epochs=TUNING_STEPS / steps_per_epoch,
            learning_rate=recipe.learning_rate * 0.3,
            schedule="linear",
            small_start=(),
        )
    return replace(recipe, epochs=max(recipe.epochs, MIN_STEPS / steps_per_epoch))

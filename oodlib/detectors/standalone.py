"""Detectors that use no classifier: each trains a network of its own on the ID images."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from oodlib import models, training
from oodlib.arguments import validate
from oodlib.data.samples import Samples
from oodlib.data.streams import Stream
from oodlib.detectors.base import Detector
from oodlib.hardware import devices
from oodlib.models import inference
from oodlib.models.autoencoder import MagNet, SVDDAutoencoder, SVDDEncoder
from oodlib.training.unsupervised import OneClass, Reconstruction

AUTOENCODER_STEPS = 600
SVDD_WEIGHT_DECAY = 5e-7


@dataclass(eq=False, kw_only=True)
class Standalone(Detector):
    """A detector whose `model` is its own network, which `fit` builds and trains."""

    width: int
    learning_rate: float
    batch_size: int
    stepped: bool = False
    seed: int = 0
    device: Any = None

    layers = ()
    _builds_its_model = True

    def __post_init__(self) -> None:
        super().__init__(nn.Identity(), device=self.device)
        validate.whole("width", self.width)  # training checks the others

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        """The untrained network for images of this shape."""
        raise NotImplementedError

    def _samples(self, x: Tensor | Stream) -> Samples:
        x = x.gathered() if isinstance(x, Stream) else x
        if x.ndim != 4 or len(x) < 2:
            raise ValueError(f"This detector needs two or more images; got shape {tuple(x.shape)}.")
        return Samples(x)

    def _train(
        self,
        model: nn.Module,
        samples: Samples,
        objective: training.Objective,
        drops: tuple[float, ...] = (),
        **options: Any,
    ) -> nn.Module:
        """Adam without augmentation, and with these `options` of a `training.Recipe`.

        The `drops` in its rate apply only if it is `stepped`.
        """
        if self.stepped:
            options |= {"warmup": 0, "schedule": "steps", "drops": drops}
        recipe = training.Recipe(
            learning_rate=self.learning_rate, batch_size=self.batch_size, shift=0, **options
        )
        return training.train(
            model, samples, objective=objective, recipe=recipe, seed=self.seed, device=self.device
        )


@dataclass(eq=False, kw_only=True)
class Autoencoder(Standalone):
    """MagNet's denoising autoencoder (Meng & Chen, 2017): the mean of (x - AE(x))².

    The defaults suit a CPU. The authors' are epochs=400, learning_rate=1e-3, batch_size=256.

    Args:
        epochs: Passes over the training images; by default, enough for 600 steps.
        noise: The σ of the Gaussian noise that it learns to remove. Scoring adds none.
        width: The filters in each hidden layer.
        learning_rate: Adam's peak rate.
        batch_size: Images in a step.
        stepped: Keep the rate constant, as the authors do. Otherwise it falls to zero.
        seed: Fixes the initial weights, the batches and the noise.
        device: By default, the best one present.
    """

    epochs: float | None = None
    noise: float = 0.025
    width: int = 3
    learning_rate: float = 0.05
    batch_size: int = 32

    def build(self, shape: tuple[int, ...]) -> MagNet:
        with devices.seeded(self.seed):
            return MagNet(shape[0], self.width)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        samples = self._samples(x)
        steps_per_epoch = max(1, len(samples) // validate.whole("batch_size", self.batch_size, 2))
        self.model = self._train(
            self.build(samples.inputs.shape[1:]),
            samples,
            Reconstruction(validate.number("noise", self.noise)),
            epochs=AUTOENCODER_STEPS / steps_per_epoch if self.epochs is None else self.epochs,
            weight_decay=0.0,
            precision="float32",  # the errors are tiny
        )

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return logits[:, 0]

    def _logits_and_features(self, model: nn.Module, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """It has no logits, so each input's mean squared error takes their place."""
        errors = (model(x) - x.flatten(1)).square().mean(1, keepdim=True)
        return self._measurable(errors), []


@dataclass(eq=False, kw_only=True)
class DeepSVDD(Standalone):
    """Deep SVDD (Ruff et al., 2018): ‖φ(x) - c‖², with φ trained to keep ID images near c.

    φ is first trained as the encoder of an autoencoder, and c is then fixed at its mean output.
    A fit that collapses, giving every image the same score, is an error. The defaults suit a CPU.
    The authors' are epochs=150, pretrain_epochs=350, learning_rate=1e-4, batch_size=200.

    Args:
        epochs: Passes over the training images that pull them towards c.
        pretrain_epochs: Passes as an autoencoder before that; 0 leaves them out.
        width: The filters in the first block, doubled in each of the other two.
        learning_rate: Adam's peak rate.
        batch_size: Images in a step.
        stepped: Divide the rate by 10 once in each training, as the authors do. Otherwise it
            falls to zero.
        seed: Fixes the initial weights and the batches.
        device: By default, the best one present.
    """

    epochs: float = 3
    pretrain_epochs: float = 3
    width: int = 32
    learning_rate: float = 1e-3
    batch_size: int = 64

    def build(self, shape: tuple[int, ...]) -> SVDDEncoder:
        with devices.seeded(self.seed):
            return SVDDEncoder(shape, self.width)

    def learn(self, x: Tensor | Stream, y: Tensor | None) -> None:
        samples = self._samples(x)
        encoder = self.build(tuple(samples.inputs.shape[1:]))
        encoder.adapt(samples.inputs)
        train = partial(self._train, samples=samples, weight_decay=SVDD_WEIGHT_DECAY)
        if self.pretrain_epochs:
            with devices.seeded(self.seed):
                autoencoder = SVDDAutoencoder(encoder, self.width)
            trained = train(
                autoencoder,
                objective=Reconstruction(),
                epochs=self.pretrain_epochs,
                drops=(250 / 350,),
            )
            encoder.load_state_dict(trained.get_submodule("encoder").state_dict())

        subset = samples.draw(1000).inputs
        mean = self._settled_outputs(encoder, subset).mean(0)
        # Keep c away from 0, which weights of zero would reach for every input.
        self.centre = torch.copysign(mean.abs().clamp(min=0.1), mean)

        objective = OneClass(self.centre.to(self.device))
        self.model = train(encoder, objective=objective, epochs=self.epochs, drops=(50 / 150,))
        self._check_not_collapsed(self._settled_outputs(self.model, subset).double())

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return (logits - self.centre).square().sum(1)  # this network's outputs are φ(x)

    def _check_not_collapsed(self, outputs: Tensor) -> None:
        scores = self.measure(outputs, outputs)
        rounding = 1e-5 * scores.mean() + 1e-10 * self.centre.square().sum()
        if not scores.std() > rounding:
            raise ValueError(
                "Deep SVDD collapsed: every training image gets the same score. "
                "Check that the images differ, or train for fewer epochs."
            )

    def _settled_outputs(self, encoder: nn.Module, x: Tensor) -> Tensor:
        """φ(x), once batch norm has the statistics of x: a short training leaves them behind."""
        batches = (
            inference.prepare(batch, self.device) for batch in x.split(inference.batch_size(x))
        )
        with devices.exact(self.device):
            update_bn(batches, encoder.to(self.device))
        return models.logits(encoder.cpu().eval(), x, device=self.device)

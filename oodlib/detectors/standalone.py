"""Detectors that use no classifier: each trains a network of its own on the ID images."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from oodlib import models, training
from oodlib.arguments import validate
from oodlib.data.samples import Samples
from oodlib.detectors.base import Detector
from oodlib.hardware import devices
from oodlib.models import inference
from oodlib.models.autoencoder import MagNet, SVDDAutoencoder, SVDDEncoder
from oodlib.training.unsupervised import OneClass, Reconstruction

AUTOENCODER_STEPS = 600
SVDD_WEIGHT_DECAY = 5e-7


class Standalone(Detector):
    """A detector whose `model` is its own network, which `fit` builds and trains."""

    layers = ()
    _stored_fields = Detector._stored_fields | {
        "width": "width",
        "learning_rate": "learning_rate",
        "batch_size": "batch_size",
        "stepped": "stepped",
        "seed": "seed",
    }

    def __init__(
        self,
        width: int,
        learning_rate: float,
        batch_size: int,
        stepped: bool,
        seed: int,
        device: devices.Device,
    ) -> None:
        super().__init__(nn.Identity(), device=device)
        self.width = validate.whole("width", width)
        self.seed = validate.whole("seed", seed, 0)
        self.learning_rate = validate.number("learning_rate", learning_rate, above=True)
        self.batch_size = validate.whole("batch_size", batch_size, 2)
        self.stepped = bool(stepped)

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        """The untrained network for images of this shape."""
        raise NotImplementedError

    def _can_rebuild_model(self) -> bool:
        return True

    def _samples(self, x: Tensor) -> Samples:
        if x.ndim != 4 or len(x) < 2:
            raise ValueError(
                f"{type(self).__name__} needs two or more images; x has shape {tuple(x.shape)}."
            )
        return Samples(x)

    def _recipe(
        self, epochs: float, *, drops: tuple[float, ...] = (), weight_decay: float = 0.0
    ) -> training.Recipe:
        """Adam without augmentation. The `drops` in its rate apply only if it is `stepped`."""
        recipe = training.Recipe(
            epochs=epochs,
            learning_rate=self.learning_rate,
            weight_decay=weight_decay,
            batch_size=self.batch_size,
            shift=0,
        )
        if self.stepped:
            return replace(recipe, warmup=0, schedule="steps", drops=drops)
        return recipe

    def _train(
        self,
        model: nn.Module,
        samples: Samples,
        objective: training.Objective,
        recipe: training.Recipe,
    ) -> nn.Module:
        return training.train(
            model, samples, objective=objective, recipe=recipe, seed=self.seed, device=self.device
        )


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

    _stored_fields = Standalone._stored_fields | {"epochs": "epochs", "noise": "noise"}

    def __init__(
        self,
        *,
        epochs: float | None = None,
        noise: float = 0.025,
        width: int = 3,
        learning_rate: float = 0.05,
        batch_size: int = 32,
        stepped: bool = False,
        seed: int = 0,
        device: devices.Device = None,
    ) -> None:
        super().__init__(width, learning_rate, batch_size, stepped, seed, device)
        self.epochs = None if epochs is None else validate.number("epochs", epochs, above=True)
        self.noise = validate.number("noise", noise)

    def build(self, shape: tuple[int, ...]) -> MagNet:
        with devices.seeded(self.seed):
            return MagNet(shape[0], self.width)

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        samples = self._samples(x)
        steps_per_epoch = max(1, len(x) // self.batch_size)
        epochs = self.epochs or AUTOENCODER_STEPS / steps_per_epoch
        recipe = replace(self._recipe(epochs), precision="float32")  # the errors are tiny
        network = self.build(tuple(x.shape[1:]))
        self.model = self._train(network, samples, Reconstruction(self.noise), recipe)

    def _score_batch(self, model: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        errors = (model(x) - x.flatten(1)).square().mean(1).to(self._measuring_device)
        return errors[:, None], errors  # it has no logits, so the errors are its outputs too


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

    _stored_fields = Standalone._stored_fields | {
        "epochs": "epochs",
        "pretrain_epochs": "pretrain_epochs",
        "centre": "centre",
    }

    def __init__(
        self,
        *,
        epochs: float = 3,
        pretrain_epochs: float = 3,
        width: int = 32,
        learning_rate: float = 1e-3,
        batch_size: int = 64,
        stepped: bool = False,
        seed: int = 0,
        device: devices.Device = None,
    ) -> None:
        super().__init__(width, learning_rate, batch_size, stepped, seed, device)
        self.epochs = validate.number("epochs", epochs, above=True)
        self.pretrain_epochs = validate.number("pretrain_epochs", pretrain_epochs)

    def build(self, shape: tuple[int, ...]) -> SVDDEncoder:
        with devices.seeded(self.seed):
            return SVDDEncoder(shape, self.width)

    def learn(self, x: Tensor, y: Tensor | None) -> None:
        samples = self._samples(x)
        encoder = self.build(tuple(x.shape[1:]))
        encoder.adapt(x)
        if self.pretrain_epochs:
            self._pretrain(encoder, samples)

        subset = samples.draw(1000).inputs
        mean = self._settled_outputs(encoder, subset).mean(0)
        # Keep c away from 0, which weights of zero would reach for every input.
        self.centre = torch.copysign(mean.abs().clamp(min=0.1), mean)

        recipe = self._recipe(self.epochs, drops=(50 / 150,), weight_decay=SVDD_WEIGHT_DECAY)
        objective = OneClass(self.centre.to(self.device))
        self.model = self._train(encoder, samples, objective, recipe)
        self._check_not_collapsed(self._settled_outputs(self.model, subset).double())

    def measure(self, logits: Tensor, features: Tensor) -> Tensor:
        return (logits - self.centre).square().sum(1)  # this network's outputs are φ(x)

    def _pretrain(self, encoder: SVDDEncoder, samples: Samples) -> None:
        """Train the encoder, in place, as the first half of an autoencoder."""
        with devices.seeded(self.seed):
            autoencoder = SVDDAutoencoder(encoder, self.width)
        recipe = self._recipe(
            self.pretrain_epochs, drops=(250 / 350,), weight_decay=SVDD_WEIGHT_DECAY
        )
        trained = self._train(autoencoder, samples, Reconstruction(), recipe)
        encoder.load_state_dict(trained.get_submodule("encoder").state_dict())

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

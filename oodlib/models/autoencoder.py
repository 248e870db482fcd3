"""The networks of the two detectors that use no classifier.

Like a classifier, each returns one row per input: a reconstruction comes flattened.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.data.samples import to_float
from oodlib.models.inference import batch_size

CODE = 128  # the length of Deep SVDD's output φ(x)
MAX_SIDE = 64


class MagNet(nn.Sequential):
    """Meng & Chen's autoencoder for CIFAR-10: three 3 x 3 convolutions, each with a sigmoid."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(
            nn.Conv2d(channels, width, 3, padding=1),
            nn.Sigmoid(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.Sigmoid(),
            nn.Conv2d(width, channels, 3, padding=1),
            nn.Sigmoid(),
            nn.Flatten(),
        )


def _block(inputs: int, outputs: int) -> list[nn.Module]:
    """Layers with no bias or learned shift, with which φ could output the centre for any input."""
    return [
        nn.Conv2d(inputs, outputs, 5, padding=2, bias=False),
        nn.BatchNorm2d(outputs, eps=1e-4, affine=False),
        nn.LeakyReLU(),
    ]


class SVDDEncoder(nn.Module):
    """The φ of Ruff et al.: three convolutional blocks and a linear layer, with no bias anywhere.

    Images with a side over 64 px are first averaged down to at most that.
    """

    low: Tensor
    high: Tensor

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        channels, *sides = shape
        self.shrink = math.ceil(max(sides) / MAX_SIDE)
        sides = [math.ceil(side / self.shrink) for side in sides]
        self.shape = (channels, *sides)
        last_area = math.prod(math.ceil(side / 8) for side in sides)  # after three poolings
        self.body = nn.Sequential(
            *_block(channels, width),
            nn.MaxPool2d(2, ceil_mode=True),
            *_block(width, 2 * width),
            nn.MaxPool2d(2, ceil_mode=True),
            *_block(2 * width, 4 * width),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.Flatten(),
            nn.Linear(4 * width * last_area, CODE, bias=False),
        )
        self.register_buffer("low", torch.tensor(0.0))
        self.register_buffer("high", torch.tensor(1.0))

    def _contrast(self, x: Tensor) -> Tensor:
        """Each image with mean 0 and mean absolute value 1."""
        if self.shrink > 1:
            x = F.avg_pool2d(x, self.shrink, ceil_mode=True)
        x = x - x.mean((1, 2, 3), keepdim=True)
        return x / x.abs().mean((1, 2, 3), keepdim=True).clamp(min=1e-3)

    def adapt(self, x: Tensor) -> None:
        """Take the range for `normalize` from the training inputs."""
        ranges = [self._contrast(to_float(batch)).aminmax() for batch in x.split(batch_size(x))]
        self.low.fill_(min(float(low) for low, _ in ranges))
        self.high.fill_(max(float(high) for _, high in ranges))

    def normalize(self, x: Tensor) -> Tensor:
        """L1 contrast normalisation of each image, then the training range mapped to [0, 1]."""
        return (self._contrast(x) - self.low) / (self.high - self.low).clamp(min=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(self.normalize(x))


class SVDDAutoencoder(nn.Module):
    """φ and a decoder that mirrors it, for pre-training. It rebuilds the normalised image."""

    def __init__(self, encoder: SVDDEncoder, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = nn.Sequential(
            nn.BatchNorm1d(CODE, eps=1e-4, affine=False),
            nn.Unflatten(1, (CODE // 16, 4, 4)),
            *_block(CODE // 16, 4 * width),
            nn.Upsample(scale_factor=2),
            *_block(4 * width, 2 * width),
            nn.Upsample(scale_factor=2),
            *_block(2 * width, width),
            nn.Upsample(encoder.shape[1:]),
            nn.Conv2d(width, encoder.shape[0], 5, padding=2, bias=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.decoder(self.encoder(x)).sigmoid().flatten(1)

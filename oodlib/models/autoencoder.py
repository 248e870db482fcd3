"""The networks of the two detectors that use no classifier.

Like a classifier, each returns one row per input: a reconstruction comes flattened.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.data.samples import to_float
from oodlib.models.inference import batch_size

CODE = 128
MAX_SIDE = 64


class MagNet(nn.Sequential):
    """Meng & Chen's autoencoder for CIFAR-10: three 3 x 3 convolutions, each with a sigmoid."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        for inputs, outputs in ((channels, width), (width, width), (width, channels)):
            self.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.Sigmoid()])
        self.append(nn.Flatten())


def _block(inputs: int, outputs: int) -> list[nn.Module]:
    """No bias and no learned shift: with one, the network could give c whatever its input."""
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
        self.shrink = math.ceil(max(shape[1:]) / MAX_SIDE)
        self.shape = (shape[0], *(math.ceil(side / self.shrink) for side in shape[1:]))
        self.body = nn.Sequential()
        for inputs, outputs in ((shape[0], width), (width, 2 * width), (2 * width, 4 * width)):
            self.body.extend([*_block(inputs, outputs), nn.MaxPool2d(2, ceil_mode=True)])
        area = math.prod(math.ceil(side / 8) for side in self.shape[1:])
        self.body.extend([nn.Flatten(), nn.Linear(4 * width * area, CODE, bias=False)])
        self.register_buffer("low", torch.tensor(0.0))
        self.register_buffer("high", torch.tensor(1.0))

    def _contrast(self, x: Tensor) -> Tensor:
        x = F.avg_pool2d(x, self.shrink, ceil_mode=True) if self.shrink > 1 else x
        x = x - x.mean((1, 2, 3), keepdim=True)
        return x / x.abs().mean((1, 2, 3), keepdim=True).clamp(min=1e-3)

    def adapt(self, x: Tensor) -> None:
        """Take the range for `normalize` from the training inputs."""
        ends = [self._contrast(to_float(batch)).aminmax() for batch in x.split(batch_size(x))]
        self.low.fill_(min(float(low) for low, _ in ends))
        self.high.fill_(max(float(high) for _, high in ends))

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
            nn.BatchNorm1d(CODE, eps=1e-4, affine=False), nn.Unflatten(1, (CODE // 16, 4, 4))
        )
        self.decoder.extend([*_block(CODE // 16, 4 * width), nn.Upsample(scale_factor=2)])
        self.decoder.extend([*_block(4 * width, 2 * width), nn.Upsample(scale_factor=2)])
        self.decoder.extend([*_block(2 * width, width), nn.Upsample(encoder.shape[1:])])
        self.decoder.append(nn.Conv2d(width, encoder.shape[0], 5, padding=2, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        return self.decoder(self.encoder(x)).sigmoid().flatten(1)

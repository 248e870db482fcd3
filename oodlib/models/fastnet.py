"""A CNN that learns CIFAR-10 in minutes on a CPU.

It follows the ideas of Keller Jordan's airbench (arXiv:2404.00498): whiten small patches first,
start each convolution as the identity, and pool early.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LOGIT_SCALE = 1 / 9


def _convolution(inputs: int, outputs: int, side: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, padding=(side - 1) // 2, bias=False)
    nn.init.dirac_(layer.weight.data[:inputs])
    return layer


def _batch_norm(channels: int) -> nn.BatchNorm2d:
    layer = nn.BatchNorm2d(channels, momentum=0.4)
    layer.weight.requires_grad_(False)  # it learns a shift but no scale
    return layer


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        _convolution(inputs, outputs, 2),  # at 3 x 3, these would be most of the work
        nn.MaxPool2d(2),
        _batch_norm(outputs),
        nn.GELU(),
        _convolution(outputs, outputs, 3),
        _batch_norm(outputs),
        nn.GELU(),
    )


class FastNet(nn.Module):
    """A frozen whitening layer, three blocks of two convolutions, and a global maximum."""

    feature_layers = ("stem", "block1", "block2", "block3")

    def __init__(
        self, num_classes: int, *, channels: int = 3, widths: Sequence[int] = (32, 96, 192)
    ) -> None:
        super().__init__()
        if not isinstance(widths, Sequence) or len(widths) != 3:
            raise ValueError(f"fastnet has three blocks, so it needs three widths; got {widths}.")
        self.whiten = nn.Conv2d(channels, 8 * channels, 2, bias=False).requires_grad_(False)
        self.stem = nn.GELU()
        self.block1 = _block(8 * channels, widths[0])
        self.block2 = _block(widths[0], widths[1])
        self.block3 = _block(widths[1], widths[2])
        self.head = nn.Linear(widths[2], num_classes, bias=False)

    @torch.no_grad()
    def fit_whitening(self, x: Tensor) -> None:
        """Make the first layer decorrelate the 2 x 2 patches of these inputs.

        Each direction appears with both signs, so that the activation after it loses nothing.
        """
        patches = F.unfold(x.cpu(), 2).transpose(1, 2).flatten(0, 1)
        covariance = patches.T @ patches / len(patches)
        variances, directions = torch.linalg.eigh(covariance.double())
        filters = (directions / (variances.clamp(min=0) + 5e-4).sqrt()).T
        self.whiten.weight.copy_(torch.cat([filters, -filters]).view(self.whiten.weight.shape))

    def forward(self, x: Tensor) -> Tensor:
        # Whitening magnifies the directions in which patches hardly vary, such as the colours of a
        # grey image. In mixed precision it would magnify rounding errors there, and the network
        # would learn from a signal that is gone when it is tested in float32.
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            x = self.whiten(x)
        x = self.block3(self.block2(self.block1(self.stem(x))))
        return self.head(F.max_pool2d(x, x.shape[2:]).flatten(1)) * LOGIT_SCALE

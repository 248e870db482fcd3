"""The residual network that He et al. (2016) made for CIFAR-10."""

import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.models.layers import convolution


class ResNet20(nn.Module):
    """Three stages of three residual blocks, with 16, 32 and 64 channels."""

    feature_layers = ("stem", "stage1", "stage2", "stage3")

    def __init__(self, num_classes: int, *, channels: int = 3) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(channels, 16, 3), nn.BatchNorm2d(16), nn.ReLU())
        self.stage1 = _stage(16, 16)
        self.stage2 = _stage(16, 32)
        self.stage3 = _stage(32, 64)
        self.head = nn.Linear(64, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stage3(self.stage2(self.stage1(self.stem(x))))
        return self.head(x.mean((2, 3)))


class _Block(nn.Module):
    """ReLU(x + f(x)). Where f widens, the shortcut takes every second pixel, and appends zeros."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.new_channels = outputs - inputs
        self.residual = nn.Sequential(
            convolution(inputs, outputs, 3, stride=outputs // inputs),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            convolution(outputs, outputs, 3),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        shortcut = x
        if self.new_channels:
            shortcut = F.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 0, self.new_channels))
        return F.relu(shortcut + self.residual(x))


def _stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        _Block(inputs, outputs), _Block(outputs, outputs), _Block(outputs, outputs)
    )

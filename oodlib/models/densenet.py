"""The densely connected network of Huang et al. (2017), for 32 and 64 px images."""

import torch
from torch import Tensor, nn

from oodlib.models.layers import activation, blocks_per_stage, convolution


class DenseNet(nn.Module):
    """DenseNet-BC, without dropout. The default has 100 layers, as in Song et al. (2020).

    Each of three blocks has (depth - 4) / 6 bottleneck layers, which add `growth` channels apiece.
    A transition between blocks halves the channels and the resolution. Inputs are not normalised
    here.
    """

    #: The submodules whose outputs the Mahalanobis detector reads.
    feature_layers = ("stem", "transition1", "transition2", "final")

    def __init__(
        self, num_classes: int, *, channels: int = 3, depth: int = 100, growth: int = 12
    ) -> None:
        super().__init__()
        layers = blocks_per_stage(depth)
        width1 = 2 * growth + layers * growth  # The channels that leave each block.
        width2 = width1 // 2 + layers * growth
        width3 = width2 // 2 + layers * growth
        self.stem = convolution(channels, 2 * growth, 3)
        self.block1 = _block(2 * growth, layers, growth)
        self.transition1 = _transition(width1)
        self.block2 = _block(width1 // 2, layers, growth)
        self.transition2 = _transition(width2)
        self.block3 = _block(width2 // 2, layers, growth)
        self.final = activation(width3)
        self.head = nn.Linear(width3, num_classes)
        nn.init.zeros_(self.head.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = self.transition1(self.block1(self.stem(x)))
        x = self.transition2(self.block2(x))
        return self.head(self.final(self.block3(x)).mean((2, 3)))


class _Bottleneck(nn.Module):
    """[x, f(x)], where f is BN-ReLU-conv twice: 1 x 1 to 4 × growth, then 3 x 3 to growth."""

    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__()
        self.new_features = nn.Sequential(
            activation(inputs),
            convolution(inputs, 4 * growth, 1),
            activation(4 * growth),
            convolution(4 * growth, growth, 3),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, self.new_features(x)], dim=1)


def _block(inputs: int, layers: int, growth: int) -> nn.Sequential:
    return nn.Sequential(*(_Bottleneck(inputs + i * growth, growth) for i in range(layers)))


def _transition(inputs: int) -> nn.Sequential:
    return nn.Sequential(activation(inputs), convolution(inputs, inputs // 2, 1), nn.AvgPool2d(2))

"""The wide residual network of Zagoruyko & Komodakis (2016), for 32 and 64 px images."""

from torch import Tensor, nn

from oodlib.models.layers import activation, blocks_per_stage, convolution


class WideResNet(nn.Module):
    """WRN-depth-width, without dropout. The default is WRN-28-10, as in Song et al. (2020).

    Three groups of (depth - 4) / 6 residual blocks have 16, 32 and 64 times `width` channels.
    The second and third halve the resolution. Inputs are not normalised here.
    """

    #: The submodules whose outputs the Mahalanobis detector reads.
    feature_layers = ("stem", "group1", "group2", "final")

    def __init__(
        self, num_classes: int, *, channels: int = 3, depth: int = 28, width: int = 10
    ) -> None:
        super().__init__()
        blocks = blocks_per_stage(depth)
        self.stem = convolution(channels, 16, 3)
        self.group1 = _group(16, 16 * width, blocks, stride=1)
        self.group2 = _group(16 * width, 32 * width, blocks, stride=2)
        self.group3 = _group(32 * width, 64 * width, blocks, stride=2)
        self.final = activation(64 * width)
        self.head = nn.Linear(64 * width, num_classes)
        nn.init.zeros_(self.head.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = self.group3(self.group2(self.group1(self.stem(x))))
        return self.head(self.final(x).mean((2, 3)))


class _Block(nn.Module):
    """x + f(x), where f is BN-ReLU-conv twice. A 1 x 1 conv reshapes x where it must."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activation = activation(inputs)
        self.residual = nn.Sequential(
            convolution(inputs, outputs, 3, stride),
            activation(outputs),
            convolution(outputs, outputs, 3),
        )
        reshapes = inputs != outputs or stride != 1
        self.projection = convolution(inputs, outputs, 1, stride) if reshapes else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activation(x)
        shortcut = x if self.projection is None else self.projection(activated)
        return shortcut + self.residual(activated)


def _group(inputs: int, outputs: int, blocks: int, stride: int) -> nn.Sequential:
    first = _Block(inputs, outputs, stride)
    return nn.Sequential(first, *(_Block(outputs, outputs, 1) for _ in range(blocks - 1)))

"""The two smallest networks: one for points in the plane, one for digits.

As in any `nn.Sequential`, the layers run in the order in which they are assigned.
"""

from torch import nn

from oodlib.models.layers import AdaptiveAvgPool2d


class MLP(nn.Sequential):
    """Three linear layers with ReLUs between them."""

    def __init__(self, num_classes: int, *, inputs: int = 2, width: int = 64) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.head = nn.Linear(width, num_classes)


def _halving(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride=2, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class TinyCNN(nn.Sequential):
    """Three strided convolutions and a hidden layer: it learns digits in seconds."""

    feature_layers = ("block1", "block2", "block3", "hidden")

    def __init__(self, num_classes: int, *, channels: int = 3, width: int = 16) -> None:
        super().__init__()
        self.block1 = _halving(channels, width, 5)
        self.block2 = _halving(width, 2 * width, 3)
        self.block3 = _halving(2 * width, 2 * width, 3)
        self.hidden = nn.Sequential(
            AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(32 * width, 4 * width), nn.ReLU()
        )
        self.head = nn.Linear(4 * width, num_classes)

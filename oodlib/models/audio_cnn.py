"""The CNN for environmental sounds of Salamon and Bello (2017), which Abbasi et al. use."""

from torch import Tensor, nn


def _block(inputs: int, outputs: int, pool: tuple[int, int] | None = None) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 5, padding=2, bias=False),
        nn.MaxPool2d(pool, ceil_mode=True) if pool else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class AudioCNN(nn.Module):
    """Three 5 x 5 convolutions and a hidden layer, for log-mel patches of any size.

    The layers and their widths are the paper's. We add batch norm, pad the convolutions so that
    64 bands are enough, and average over time (and down to four bands) before the hidden layer.
    The average takes the place of the paper's random crops and dropout against overfitting.
    """

    feature_layers = ("block1", "block2", "block3", "hidden")

    def __init__(self, num_classes: int, *, width: int = 24) -> None:
        super().__init__()
        self.block1 = _block(1, width, (4, 2))
        self.block2 = _block(width, 2 * width, (4, 2))
        self.block3 = _block(2 * width, 2 * width)
        self.hidden = nn.Sequential(
            nn.AdaptiveAvgPool2d((4, 1)), nn.Flatten(), nn.Linear(8 * width, 64), nn.ReLU()
        )
        self.head = nn.Linear(64, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.hidden(self.block3(self.block2(self.block1(x)))))

"""The CNN for environmental sounds of Salamon and Bello (2017), which Abbasi et al. use."""

from torch import nn

from oodlib.models.layers import AdaptiveAvgPool2d


def _block(inputs: int, outputs: int, pool: tuple[int, int] | None = None) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 5, padding=2, bias=False),
        nn.MaxPool2d(pool, ceil_mode=True) if pool else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class SalamonCNN(nn.Sequential):
    """The network as published, for patches of 128 bands by 128 frames."""

    feature_layers = ("convolutions.2", "convolutions.5", "convolutions", "hidden")

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, 24, 5),
            nn.MaxPool2d((4, 2)),
            nn.ReLU(),
            nn.Conv2d(24, 48, 5),
            nn.MaxPool2d((4, 2)),
            nn.ReLU(),
            nn.Conv2d(48, 48, 5),
            nn.ReLU(),
        )
        self.hidden = nn.Sequential(
            nn.Flatten(), nn.Dropout(0.5), nn.Linear(48 * 2 * 25, 64), nn.ReLU(), nn.Dropout(0.5)
        )
        self.head = nn.Linear(64, num_classes)


class AudioCNN(nn.Sequential):
    """Our form of it, which learns from little data and takes log-mel patches of any size.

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
            AdaptiveAvgPool2d((4, 1)), nn.Flatten(), nn.Linear(8 * width, 64), nn.ReLU()
        )
        self.head = nn.Linear(64, num_classes)

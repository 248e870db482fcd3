"""VGG-16 for small images, in the form that Abbasi et al. use."""

from torch import nn


class VGG16(nn.Sequential):
    """torchvision's 13 convolutions with batch norm, then two hidden layers of 512."""

    feature_layers = ("convolutions.6", "convolutions.13", "convolutions.23", "hidden")

    def __init__(self, num_classes: int) -> None:
        from torchvision.models import vgg

        super().__init__()
        self.convolutions = vgg.make_layers(vgg.cfgs["D"], batch_norm=True)
        self.hidden = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(0.5),
            nn.Linear(512, 512),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(512, 512),
            nn.ReLU(),
        )
        self.head = nn.Linear(512, num_classes)

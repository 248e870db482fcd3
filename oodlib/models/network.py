"""Building a network by name, and giving any network its input normalisation."""

import ast
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.samples import to_grey
from oodlib.hardware import devices
from oodlib.models.audio_cnn import AudioCNN, SalamonCNN
from oodlib.models.densenet import DenseNet
from oodlib.models.fastnet import FastNet
from oodlib.models.small import MLP, TinyCNN
from oodlib.models.unpacking import as_logits, two_logits
from oodlib.models.vgg import VGG16
from oodlib.models.wide_resnet import WideResNet

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "mlp": MLP,
    "tiny-cnn": TinyCNN,
    "fastnet": FastNet,
    "vgg16": VGG16,
    "wide-resnet": WideResNet,
    "densenet": DenseNet,
    "audio-cnn": AudioCNN,
    "salamon-cnn": SalamonCNN,
}
NAMES = tuple(ARCHITECTURES)


class Normalized(nn.Module):
    """``body((x - mean) / std)``, so that callers and attacks work in pixel units.

    With `grey`, the body takes one channel, and colour images are made grey for it. With `binary`,
    it gives one logit for two classes.
    """

    mean: Tensor
    std: Tensor
    grey = False
    binary = False

    def __init__(
        self,
        body: nn.Module,
        mean: Tensor,
        std: Tensor,
        *,
        grey: bool = False,
        binary: bool = False,
    ) -> None:
        super().__init__()
        self.body = body
        self.grey = grey
        self.binary = binary
        if grey:
            mean = mean.mean(0, keepdim=True)
            std = std.mean(0, keepdim=True)
        self.register_buffer("mean", mean)
        self.register_buffer("std", std)

    def normalize(self, x: Tensor) -> Tensor:
        if self.grey and x.ndim == 4 and x.shape[1] == 3:
            x = to_grey(x)
        shape = (-1, 1, 1) if x.ndim == 4 else (-1,)
        return (x - self.mean.view(shape)) / self.std.view(shape)

    def forward(self, x: Tensor) -> Tensor:
        output = self.body(self.normalize(x))
        return two_logits(as_logits(output)) if self.binary else output


def unwrapped(model: nn.Module) -> nn.Module:
    """The model inside its normalisation, if it has one. Layer names start from there."""
    return model.body if isinstance(model, Normalized) else model


class Network(Normalized):
    """One of our architectures, from `build` or `load`, with what is needed to save it.

    Attributes:
        architecture: Its name in `NAMES`.
        options: The options that it was built with.
        num_classes: K, the number of ID classes.
        dustbin: Whether it has one more output, number K, which means "reject".
        classes: The names of the classes that it was trained on.
        input_shape: The shape of one training input; None until it has been trained.
        trained_on: The `Samples.fingerprint` of the ID data that it was last trained on.
    """

    def __init__(
        self, architecture: str, num_classes: int, options: dict[str, Any], dustbin: bool = False
    ) -> None:
        outputs = num_classes + 1 if dustbin else num_classes
        body = ARCHITECTURES[architecture](outputs, **options)
        super().__init__(body, mean=torch.zeros(1), std=torch.ones(1))
        self.architecture = architecture
        self.options = options
        self.num_classes = num_classes
        self.dustbin = dustbin
        self.classes: tuple[str, ...] = ()
        self.input_shape: tuple[int, ...] | None = None
        self.trained_on: str | None = None

    @torch.no_grad()
    def adapt(self, x: Tensor) -> None:
        """Take the normalisation, and any data-dependent weights, from training inputs."""
        self.mean.fill_(x.mean())
        self.std.fill_(float(x.std(correction=0)) or 1.0)  # constant inputs have no spread
        if x.ndim == 2:
            self._scale_columns_apart(x)
        if isinstance(self.body, FastNet):
            self.body.fit_whitening(self.normalize(x))

    def _scale_columns_apart(self, vectors: Tensor) -> None:
        """Give each column its own mean and spread, if one scale for all would drown any."""
        spreads, means = torch.std_mean(vectors, dim=0, correction=0)
        varies = spreads > 0
        if (spreads[varies] < self.std / 10).any():
            self.mean = means
            self.std = torch.where(varies, spreads, 1)


def build(name: str, num_classes: int, *, seed: int = 0, **options: Any) -> Network:
    """An untrained network. Training sets its input normalisation from the data.

    Args:
        name: One of `NAMES`. Options may follow it, as in "densenet depth=22 growth=8".
        num_classes: K, the number of ID classes. The dustbin objective adds its own output.
        seed: Fixes the initial weights.
        **options: "mlp" takes `inputs` and `width`; "tiny-cnn" and "audio-cnn" `width`;
            "fastnet" `widths`; "wide-resnet" `depth` and `width`; "densenet" `depth` and `growth`.
    """
    name, inline_options = _split_options(name)
    options = inline_options | options
    if name not in ARCHITECTURES:
        raise validate.unknown("network", name, NAMES)
    allowed = list(inspect.signature(ARCHITECTURES[name]).parameters)
    allowed.remove("num_classes")
    for option, value in options.items():
        if option not in allowed:
            raise validate.unknown(f"{name} option", option, allowed or ["none"])
        numbers = value if isinstance(value, list | tuple) else [value]
        for number in numbers:
            validate.whole(option, number)
    seed = validate.whole("seed", seed, 0)
    num_classes = validate.whole("num_classes", num_classes, 2)
    with devices.seeded(seed):
        return Network(name, num_classes, options).eval()


def _split_options(description: str) -> tuple[str, dict[str, Any]]:
    name, *words = str(description).split() or [""]
    options = {}
    for word in words:
        option, _, text = word.partition("=")
        try:
            options[option] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise ValueError(
                f"Write options as 'densenet depth=22'; got {description!r}."
            ) from None
    return name, options


def wrap(
    model: nn.Module,
    *,
    mean: float | Sequence[float],
    std: float | Sequence[float],
    grey: bool = False,
    binary: bool = False,
) -> nn.Module:
    """Let a model that expects normalised images take them in [0, 1], as the library gives them.

    `mean` and `std` are those of its training, in [0, 1] units: one number, or one per channel.
    With `grey`, colour images are reduced to one channel first. With `binary`, the model's one
    logit z becomes the two logits -z/2 and z/2. The wrapper shares the model's weights.
    """
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module; got {type(model).__name__}.")
    device = next(model.parameters(), torch.zeros(())).device
    means = torch.as_tensor(mean, device=device).float().flatten()
    stds = torch.as_tensor(std, device=device).float().flatten()
    means_fit = ((means >= 0) & (means <= 1)).all()
    stds_fit = ((stds > 0) & (stds <= 1)).all()
    if not (means_fit and stds_fit):
        raise ValueError(
            f"mean must lie in [0, 1] and std in (0, 1]; got {mean} and {std}. "
            "Divide values on the 0-255 scale by 255."
        )
    return Normalized(model, means, stds, grey=grey, binary=binary)

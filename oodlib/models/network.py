"""Building a network by name, and giving any network its input normalisation."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from oodlib.arguments import specs, validate
from oodlib.data.samples import to_grey
from oodlib.hardware import devices
from oodlib.models.audio_cnn import AudioCNN, SalamonCNN
from oodlib.models.densenet import DenseNet
from oodlib.models.fastnet import FastNet
from oodlib.models.modules import check_is_module
from oodlib.models.outputs import as_logits, two_logits
from oodlib.models.resnet import ResNet20
from oodlib.models.small import MLP, TinyCNN
from oodlib.models.vgg import VGG16
from oodlib.models.wide_resnet import WideResNet

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "mlp": MLP,
    "tiny-cnn": TinyCNN,
    "fastnet": FastNet,
    "vgg16": VGG16,
    "wide-resnet": WideResNet,
    "densenet": DenseNet,
    "resnet20": ResNet20,
    "audio-cnn": AudioCNN,
    "salamon-cnn": SalamonCNN,
}
NAMES = tuple(ARCHITECTURES)
PerChannel = float | Sequence[float]


class Normalized(nn.Module):
    """``body((x - mean) / std)``, so that callers and attacks work in pixel units. See `wrap`."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        body: nn.Module,
        mean: PerChannel,
        std: PerChannel,
        *,
        grey: bool = False,
        binary: bool = False,
        bgr: bool = False,
    ) -> None:
        super().__init__()
        self.body = body
        self.grey = grey
        self.binary = binary
        self.bgr = bgr
        device = next(body.parameters(), torch.zeros(())).device
        for name, given in {"mean": mean, "std": std}.items():
            values = torch.as_tensor(given, dtype=torch.float32, device=device).flatten()
            self.register_buffer(name, values.mean(0, keepdim=True) if grey else values)

    def normalize(self, x: Tensor) -> Tensor:
        if self.grey and x.ndim == 4 and x.shape[1] == 3:
            x = to_grey(x)
        if self.bgr:
            x = x.flip(1)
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

    headless = False
    channels_first = True  # in the output of every layer

    def __init__(
        self, architecture: str, num_classes: int, options: dict[str, Any], dustbin: bool = False
    ) -> None:
        outputs = num_classes + 1 if dustbin else num_classes
        body = ARCHITECTURES[architecture](outputs, **options)
        super().__init__(body, mean=0, std=1)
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
            spreads, means = torch.std_mean(x.to(self.std), dim=0, correction=0)
            if (spreads[spreads > 0] < self.std / 10).any():  # one scale would drown a column
                self.mean = means
                self.std = torch.where(spreads > 0, spreads, 1)
        if isinstance(self.body, FastNet):
            self.body.fit_whitening(self.normalize(x))


def build(name: str, num_classes: int, *, seed: int = 0, **options: Any) -> Network:
    """An untrained network. Training sets its input normalisation from the data.

    Args:
        name: One of `NAMES`. Options may follow it, as in "densenet depth=22 growth=8".
        num_classes: K, the number of ID classes. The dustbin objective adds its own output.
        seed: Fixes the initial weights.
        **options: "mlp" takes `inputs` and `width`; "tiny-cnn" and "audio-cnn" `width`;
            "fastnet" `widths`; "wide-resnet" `depth` and `width`; "densenet" `depth` and `growth`.
    """
    spec = specs.read("network", name)
    validate.all_known("network", [spec.target], NAMES)
    options = {**spec.options, **options}
    specs.check_options(specs.Spec(ARCHITECTURES[spec.target], options), supplied=["num_classes"])
    for option, value in options.items():
        for number in value if isinstance(value, list | tuple) else [value]:
            validate.whole(option, number)
    seed = validate.whole("seed", seed, 0)
    num_classes = validate.whole("num_classes", num_classes, 2)
    with devices.seeded(seed):
        return Network(spec.target, num_classes, options).eval()


def wrap(
    model: nn.Module,
    *,
    mean: PerChannel,
    std: PerChannel,
    grey: bool = False,
    binary: bool = False,
    bgr: bool = False,
) -> nn.Module:
    """Let a model that expects normalised images take them in [0, 1], as the library gives them.

    `mean` and `std` are those of its training, in [0, 1] units: one number, or one per channel.
    With `grey`, colour images are reduced to one channel first, and with `bgr` their channels are
    reversed. With `binary`, the model's one logit z becomes the two logits -z/2 and z/2. The
    wrapper shares the model's weights.
    """
    check_is_module(model)
    wrapped = Normalized(model, mean, std, grey=grey, binary=binary, bgr=bgr)
    if not all(0 <= m <= 1 for m in wrapped.mean) or not all(0 < s <= 1 for s in wrapped.std):
        raise ValueError(
            f"mean must lie in [0, 1] and std in (0, 1]; got {mean} and {std}. "
            "Divide values on the 0-255 scale by 255."
        )
    return wrapped

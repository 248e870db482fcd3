"""Twenty-two image corruptions at five severities, in the five groups of Song et al. (2020).

Song et al. name only the groups. Ours hold the 19 corruptions of CIFAR-10-C and three from
CIFAR-10-P (Hendrycks & Dietterich 2019).

Each group's file ends in a table, which gives each corruption's parameters at severities 1 to 5.
"""

import torch
from torch import Tensor

from oodlib.arguments import validate
from oodlib.corruptions import blurring, geometric, noise, photometric, weather
from oodlib.data.samples import Array, as_inputs, to_float

__all__ = ["GROUPS", "NAMES", "apply"]

_TABLES = {
    "geometric": geometric.TABLE,
    "blurring": blurring.TABLE,
    "noise": noise.TABLE,
    "photometric": photometric.TABLE,
    "weather": weather.TABLE,
}
_CORRUPTIONS = {one.function.__name__: one for table in _TABLES.values() for one in table}
_CHUNK_PIXELS = 2**16  # Bounds the working memory, and keeps it in the processor's cache.

GROUPS: dict[str, tuple[str, ...]] = {
    group: tuple(one.function.__name__ for one in table) for group, table in _TABLES.items()
}
NAMES: tuple[str, ...] = tuple(_CORRUPTIONS)


def apply(x: Array, name: str, severity: int, *, seed: int = 0) -> Tensor:
    """Corrupt a batch of images, then clip it and round it to 8 bits.

    Images whose shorter side is under 48 px take the parameters of CIFAR-10-C, and others those
    of the 64 px Tiny-ImageNet-C. Beyond 64 px, lengths given in pixels grow with the shorter
    side, so a blur or a snowflake covers the same share of the picture. Noise and JPEG blocks
    stay tied to pixels.

    Args:
        x: N x C x H x W images, uint8 or float in [0, 1], with 1 or 3 channels and sides of at
            least 28 px. They are not modified.
        name: One of `NAMES`.
        severity: From 1 to 5.
        seed: The same seed and batch give the same result. The work is done on the CPU, so that
            holds whichever device `x` is on.

    Returns:
        A tensor of the same shape, on the same device. It is uint8 if `x` is, and otherwise
        float32.
    """
    validate.all_known("corruption", [name], NAMES)
    validate.number("severity", validate.whole("severity", severity), 1, 5)
    rng = torch.Generator().manual_seed(validate.whole("seed", seed, 0))
    x = as_inputs(x).detach()
    if x.ndim != 4 or x.shape[1] not in (1, 3) or min(x.shape[2:]) < 28:
        raise ValueError(
            "Corruptions are for N x C x H x W images with 1 or 3 channels, and sides of at least "
            f"28 px; got shape {tuple(x.shape)}."
        )

    height, width = x.shape[2:]
    corruption = _CORRUPTIONS[name]
    parameters = corruption.parameters(severity, min(height, width))
    chunk_size = max(1, _CHUNK_PIXELS // (height * width))
    result = x.new_empty(x.shape)
    for chunk, target in zip(x.split(chunk_size), result.split(chunk_size), strict=True):
        images = to_float(chunk.cpu().contiguous()).clamp(0, 1)
        corrupted = corruption.function(images, rng, **parameters)
        levels = corrupted.clamp(0, 1).mul_(255).round_()
        target.copy_(levels if x.dtype == torch.uint8 else levels / 255)
    return result

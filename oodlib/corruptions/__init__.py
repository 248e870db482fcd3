"""Twenty-two image corruptions at five severities, in the five groups of Song et al. (2020).

Song et al. name only the groups. Ours hold the 19 corruptions of CIFAR-10-C and three from
CIFAR-10-P (Hendrycks & Dietterich 2019).

Each group's file ends in a table, which gives each corruption's parameters at severities 1 to 5.
"""

from difflib import get_close_matches
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from oodlib.corruptions import blurring, geometric, noise, photometric, weather

__all__ = ["GROUPS", "NAMES", "apply"]

_TABLES = {
    "geometric": geometric.TABLE,
    "blurring": blurring.TABLE,
    "noise": noise.TABLE,
    "photometric": photometric.TABLE,
    "weather": weather.TABLE,
}
_CORRUPTIONS = {name: table[name] for table in _TABLES.values() for name in table}
_CHUNK_PIXELS = 2**16  # Bounds the working memory, and keeps it in the processor's cache.

GROUPS: dict[str, tuple[str, ...]] = {group: tuple(table) for group, table in _TABLES.items()}
NAMES: tuple[str, ...] = tuple(_CORRUPTIONS)


def apply(x: Tensor | np.ndarray, name: str, severity: int, *, seed: int = 0) -> Tensor:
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
    if name not in NAMES:
        raise ValueError(f"unknown corruption {name!r}; {_hint(name)}")
    if not _is_integer(severity) or not 1 <= severity <= 5:
        raise ValueError(f"severity must be an integer from 1 to 5, not {severity!r}")
    if not _is_integer(seed) or not 0 <= seed < 2**64:
        raise ValueError(f"seed must be an integer from 0 to 2**64 - 1, not {seed!r}")
    x = _as_images(x)

    height, width = x.shape[2:]
    corruption = _CORRUPTIONS[name]
    parameters = corruption.parameters(severity, min(height, width))
    rng = torch.Generator().manual_seed(int(seed))

    is_bytes = x.dtype == torch.uint8
    result = x.new_empty(x.shape, dtype=torch.uint8 if is_bytes else torch.float32)
    chunk_size = max(1, _CHUNK_PIXELS // (height * width))
    for start in range(0, len(x), chunk_size):
        rows = slice(start, start + chunk_size)
        chunk = x[rows].to("cpu", torch.float32).contiguous()
        chunk = chunk / 255 if is_bytes else chunk.clamp(0, 1)
        corrupted = corruption.function(chunk, rng, **parameters)
        rounded = corrupted.clamp(0, 1).mul_(255).round_()
        result[rows] = rounded if is_bytes else rounded / 255
    return result


def _hint(name: object) -> str:
    """The corruption that was probably meant, or else all of them."""
    typed = str(name).lower()
    nearest = [known for known in NAMES if typed in known] or get_close_matches(typed, NAMES)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(NAMES)}"


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _as_images(x: Tensor | np.ndarray) -> Tensor:
    """Return `x` as a tensor, or say why it is not a batch of images."""
    if isinstance(x, np.ndarray):
        if x.dtype.kind not in "uif":
            raise ValueError(f"images must be uint8 or float, not {x.dtype}")
        # A copy, because torch refuses reversed views and warns about read-only ones.
        x = torch.from_numpy(np.array(x, dtype=x.dtype.newbyteorder("="), order="C"))
    if not isinstance(x, Tensor):
        raise ValueError(f"images must be a tensor or a NumPy array, not {type(x).__name__}")
    x = x.detach()
    shape = tuple(x.shape)
    if x.dtype != torch.uint8 and not x.is_floating_point():
        raise ValueError(f"images must be uint8 or float, not {x.dtype}")
    if x.ndim != 4:
        raise ValueError(f"images must have shape N x C x H x W, not {shape}")
    if shape[1] not in (1, 3):
        if shape[3] in (1, 3):
            raise ValueError(f"shape {shape} looks channels-last; move the channels to axis 1")
        raise ValueError(f"images must have 1 or 3 channels, not {shape[1]}")
    if min(shape[2:]) < 28:
        raise ValueError(f"images of {shape[2]} x {shape[3]} px are too small; 28 px is the least")
    if x.is_floating_point() and len(x):
        low, high = x.amin(), x.amax()
        if low.isnan():
            raise ValueError("images contain NaN")
        if low < -1e-6 or high > 1 + 1e-6:  # Resizing can overshoot by a rounding error.
            raise ValueError(f"float images must lie in [0, 1], not [{low:.7g}, {high:.7g}]")
    return x

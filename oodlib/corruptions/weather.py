"""Corruptions that lay a random pattern over the image. Grey images get a grey pattern."""

import math

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from oodlib.corruptions.filters import canvas, enlarge, smooth, streak, zoom
from oodlib.corruptions.severities import Corruption
from oodlib.data.samples import to_grey

ICE = (220, 238, 255)
WATER = (175, 238, 238)
MUD = (63, 42, 20)


def fog(x: Tensor, rng: Generator, a: float, decay: float) -> Tensor:
    """(x + a F) max(x) / (max(x) + a), where F is a fractal cloud in [0, 1]."""
    cloud = enlarge(_cloud(x, rng, decay), x)
    return (x + a * cloud) * _peak(x) / (_peak(x) + a)


def frost(x: Tensor, rng: Generator, a: float, b: float) -> Tensor:
    """a x + b T, where T is a texture of ice.

    Hendrycks & Dietterich crop T from photographs. Here it is generated: a rough haze, and
    needles that grow from scattered points in three directions, 60° apart.
    """
    haze = _cloud(x, rng, decay=1.4)
    degrees = x.new_empty(len(x)).uniform_(0, 360, generator=rng)
    texture = 0.3 + 0.5 * haze
    for turn in (0, 60, 120):
        points = torch.bernoulli(0.05 * haze, generator=rng)
        texture += 1.5 * streak(points, 4, 4, degrees + turn)
    return a * x + b * enlarge(texture.clamp(max=1), x) * _colour(ICE, x)


def snow(
    x: Tensor,
    rng: Generator,
    mean: float,
    spread: float,
    size: float,
    cut: float,
    radius: int,
    sigma: float,
    w: float,
) -> Tensor:
    """w x + (1 - w) max(x, 1.5 grey(x) + 0.5) + L + (L turned by 180°).

    The flakes L are a normal field, zoomed by `size`, zeroed below `cut` and smeared downwards.
    """
    flakes = zoom(canvas(x).normal_(mean, spread, generator=rng), size)
    degrees = x.new_empty(len(x)).uniform_(-135, -45, generator=rng)
    flakes = torch.where(flakes >= cut, flakes, 0).clamp(max=1)
    flakes = enlarge(streak(flakes, radius, sigma, degrees), x)
    grey = x if x.shape[1] == 1 else to_grey(x)
    whitened = torch.maximum(x, 1.5 * grey + 0.5)
    return w * x + (1 - w) * whitened + flakes + flakes.flip(2, 3)


def spatter(
    x: Tensor,
    rng: Generator,
    mean: float,
    spread: float,
    sigma: float,
    cut: float,
    strength: float,
    mud: bool = False,
) -> Tensor:
    """Drops wherever a normal field, smoothed with σ, reaches `cut`.

    Water adds light, peaking at `strength`, and is embossed so that one side of a drop shines.
    Mud covers the image through the drops' mask, smoothed with `strength` and zeroed below 0.8.
    """
    field = smooth(canvas(x).normal_(mean, spread, generator=rng), sigma)
    drops = (field >= cut).to(x)
    if mud:
        cover = smooth(drops, strength)
        cover = torch.where(cover >= 0.8, cover, 0)
        return torch.lerp(x, _colour(MUD, x), enlarge(cover, x))
    emboss = x.new_tensor([[[[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]]])
    relief = F.conv2d(F.pad(smooth(drops, 1), [1] * 4, mode="replicate"), emboss)
    shine = field * drops * (0.5 + relief).clamp(0, 1)
    shine = shine / _peak(shine).clamp(min=1e-6)  # An image may have no drops at all.
    return x + strength * enlarge(shine, x) * _colour(WATER, x)


def _cloud(x: Tensor, rng: Generator, decay: float) -> Tensor:
    """A diamond-square fractal in [0, 1] on `canvas(x)`.

    Each level doubles the resolution of a grid that wraps around. A new point is the mean of its
    four neighbours plus uniform noise, whose amplitude falls by decay² from level to level.
    """

    def between(total: Tensor, level: int) -> Tensor:
        noise = torch.empty_like(total).uniform_(-1, 1, generator=rng)
        return total / 4 + noise / decay ** (2 * level)

    height, width = canvas(x).shape[2:]
    levels = math.ceil(math.log2(min(height, width)))
    grid = x.new_zeros(len(x), 1, math.ceil(height / 2**levels), math.ceil(width / 2**levels))
    for level in range(levels):
        across = grid + grid.roll(-1, 3)
        down = grid + grid.roll(-1, 2)
        centres = between(across + across.roll(-1, 2), level)
        tops = between(across + centres + centres.roll(1, 2), level)
        lefts = between(down + centres + centres.roll(1, 3), level)
        grid = F.pixel_shuffle(torch.cat([grid, tops, lefts, centres], dim=1), 2)
    grid = grid - grid.amin((2, 3), keepdim=True)
    return (grid / _peak(grid))[..., :height, :width]


def _peak(x: Tensor) -> Tensor:
    return x.amax((1, 2, 3), keepdim=True)


def _colour(rgb: tuple[int, int, int], x: Tensor) -> Tensor:
    """An 8-bit colour as a pixel with the channels of `x`."""
    pixel = x.new_tensor(rgb).view(1, 3, 1, 1) / 255
    return to_grey(pixel) if x.shape[1] == 1 else pixel


TABLE = [
    Corruption(
        fog,
        at_32_px={"a": (0.2, 0.5, 0.75, 1, 1.5), "decay": (3, 3, 2.5, 2, 1.75)},
        at_64_px={"a": (0.4, 0.7, 1, 1.5, 2)},
    ),
    Corruption(
        frost,
        at_32_px={"a": (1, 1, 0.9, 0.85, 0.75), "b": (0.2, 0.3, 0.4, 0.4, 0.45)},
        at_64_px={"a": (1, 0.9, 0.8, 0.75, 0.7), "b": (0.3, 0.4, 0.45, 0.5, 0.55)},
    ),
    Corruption(
        snow,
        at_32_px={
            "mean": (0.1, 0.1, 0.15, 0.25, 0.3),
            "spread": (0.2, 0.2, 0.3, 0.3, 0.3),
            "size": (1, 1, 1.75, 2.25, 1.25),
            "cut": (0.6, 0.5, 0.55, 0.6, 0.65),
            "radius": (8, 10, 10, 12, 14),
            "sigma": (3, 4, 4, 6, 12),
            "w": (0.95, 0.9, 0.9, 0.85, 0.8),
        },
        at_64_px={"w": (0.8, 0.8, 0.7, 0.65, 0.6)},
    ),
    Corruption(
        spatter,
        at_32_px={
            "mean": (0.62, 0.65, 0.65, 0.65, 0.65),
            "spread": (0.1, 0.1, 0.3, 0.1, 0.1),
            "sigma": (0.7, 0.8, 1, 0.7, 0.5),
            "cut": (0.7, 0.7, 0.69, 0.69, 0.68),
            "strength": (0.5, 0.5, 0.5, 0.6, 0.6),
            "mud": (False, False, False, True, True),
        },
        at_64_px={"cut": (0.7, 0.7, 0.69, 0.68, 0.67), "strength": (0.6, 0.6, 0.6, 0.6, 0.6)},
    ),
]

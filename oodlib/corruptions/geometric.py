"""Corruptions that move pixels. Sampling is bilinear, and borders are reflected."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from oodlib.corruptions.filters import canvas, enlarge, smooth, stretch, zoom
from oodlib.corruptions.severities import Corruption


def elastic_transform(x: Tensor, rng: Generator, a: float, sigma: float, jitter: float) -> Tensor:
    """A random affine warp, then a displacement by a × (U(-1, 1) noise smoothed with σ).

    The warp moves three anchors by U(-jitter, jitter). Parameters are shares of the shorter side.
    """
    side = min(x.shape[2:])
    anchors = x.new_tensor([[1, 1], [1, -1], [-1, -1]]) * (side // 3)
    moved = anchors + side * x.new_empty(len(x), 3, 2).uniform_(-jitter, jitter, generator=rng)
    # Solve [moved, 1] M = anchors, so that M takes an output position back to its source.
    affine = torch.linalg.solve(F.pad(moved, (0, 1), value=1), anchors.expand_as(moved))
    positions = _positions(x)
    x = _sample(x, F.pad(positions, (0, 1), value=1).flatten(0, 1) @ affine)
    if a == 0:
        return x
    field = canvas(x, channels=2).uniform_(-1, 1, generator=rng)
    field = smooth(field, sigma * side / stretch(x), truncate=3, reflect=True)
    return _sample(x, positions + a * side * enlarge(field, x).permute(0, 2, 3, 1))


def translate(x: Tensor, rng: Generator, pixels: int) -> Tensor:
    """Shift left or right, at random, by a whole number of pixels."""
    shift = _signs(x, rng) * round(pixels * stretch(x))
    return _sample(x, _positions(x) + shift[..., None] * x.new_tensor([1, 0]))


def rotate(x: Tensor, rng: Generator, degrees: float) -> Tensor:
    """Turn about the centre, either way at random."""
    angle = (_signs(x, rng) * degrees).deg2rad()
    cos, sin = angle.cos(), angle.sin()
    u, v = _positions(x).unbind(-1)
    return _sample(x, torch.stack([cos * u - sin * v, sin * u + cos * v], dim=-1))


def scale(x: Tensor, rng: Generator, factor: float) -> Tensor:
    """Magnify about the centre."""
    return zoom(x, factor)


def _signs(x: Tensor, rng: Generator) -> Tensor:
    """N x 1 x 1: -1 or 1 for each image, with equal chance."""
    return 2 * x.new_empty(len(x), 1, 1).bernoulli_(0.5, generator=rng) - 1


def _positions(x: Tensor) -> Tensor:
    """H x W x 2: how far each pixel lies to the right of the centre, and below it."""
    down, right = (torch.arange(side).to(x) - (side - 1) / 2 for side in x.shape[2:])
    return torch.stack(torch.meshgrid(right, down, indexing="xy"), dim=-1)


def _sample(x: Tensor, positions: Tensor) -> Tensor:
    """Read each image at its own H × W `positions`, measured as in `_positions`."""
    count, _, height, width = x.shape
    grid = positions.reshape(count, height, width, 2) / x.new_tensor([width / 2, height / 2])
    return F.grid_sample(x, grid, padding_mode="reflection", align_corners=False)


TABLE = [
    Corruption(
        elastic_transform,
        at_32_px={
            "a": (0, 0.05, 0.08, 0.1, 0.1),
            "sigma": (0, 0.2, 0.06, 0.04, 0.03),
            "jitter": (0.08, 0.07, 0.06, 0.05, 0.03),
        },
        at_64_px={
            "a": (0, 0.05, 0.1, 0.1, 0.16),
            "sigma": (0, 0.3, 0.08, 0.03, 0.03),
            "jitter": (0.08, 0.06, 0.06, 0.03, 0.02),
        },
    ),
    Corruption(
        translate, at_32_px={"pixels": (2, 3, 5, 6, 8)}, at_64_px={"pixels": (3, 6, 9, 12, 15)}
    ),
    Corruption(rotate, at_32_px={"degrees": (3, 6, 9, 12, 15)}),
    Corruption(scale, at_32_px={"factor": (1.06, 1.12, 1.18, 1.24, 1.3)}),
]

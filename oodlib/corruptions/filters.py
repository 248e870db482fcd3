"""Image operations that several groups share. Batches are N x C x H x W floats."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def stretch(x: Tensor) -> float:
    """The factor on lengths in pixels: 1 up to 64 px, and the shorter side / 64 beyond."""
    return max(1.0, min(x.shape[2:]) / 64)


def canvas(x: Tensor, channels: int = 1) -> Tensor:
    """An empty layer for each image, at no more than 64 px, on which to draw a random pattern."""
    height, width = (round(side / stretch(x)) for side in x.shape[2:])
    return x.new_empty(len(x), channels, height, width)


def enlarge(layer: Tensor, x: Tensor) -> Tensor:
    """Bring a pattern drawn on `canvas(x)` to the size of `x`."""
    return F.interpolate(layer, x.shape[2:], mode="bilinear")


def separable(x: Tensor, matrix: Callable[[int], Tensor]) -> Tensor:
    """A x Bᵀ: the linear map `matrix(side)`, applied down the columns and along the rows."""
    return matrix(x.shape[2]).to(x) @ (x @ matrix(x.shape[3]).to(x).T)


def smooth(x: Tensor, sigma: float, *, truncate: float = 4, reflect: bool = False) -> Tensor:
    """Convolve with exp(-t² / 2σ²), cut at `truncate` σ. Borders are repeated or reflected."""
    radius = int(truncate * sigma + 0.5)
    if radius == 0:
        return x
    taps = torch.arange(-radius, radius + 1)
    weights = torch.softmax(-0.5 * (taps / sigma) ** 2, dim=0)

    def matrix(side: int) -> Tensor:
        source = torch.arange(side)[:, None] + taps
        if reflect:
            source = torch.minimum(source % (2 * side), (-1 - source) % (2 * side))
        source = source.clamp(0, side - 1)
        return weights.new_zeros(side, side).scatter_add_(1, source, weights.expand(side, -1))

    return separable(x, matrix)


def zoom(x: Tensor, factor: float) -> Tensor:
    """Magnify about the centre c: pixel p reads from c + (p - c) / factor, bilinearly."""

    def matrix(side: int) -> Tensor:
        position = torch.arange(side) - (side - 1) / 2
        return (1 - (position[:, None] / factor - position).abs()).clamp(min=0)

    return separable(x, matrix)


def streak(x: Tensor, radius: int, sigma: float, degrees: Tensor) -> Tensor:
    """Σ w_t x(p + t u) over t = 0 ... 2 radius, with w_t ∝ exp(-t² / 2σ²).

    The direction u has one angle for each image. Steps are rounded to whole pixels, and borders
    are repeated.
    """
    reach = min(2 * radius, math.ceil(5 * sigma))  # Later taps weigh under a millionth in all.
    weights = torch.softmax(-0.5 * (torch.arange(reach + 1) / sigma) ** 2, dim=0)
    padded = F.pad(x, [reach] * 4, mode="replicate")
    shifted = padded.unfold(2, x.shape[2], 1).unfold(3, x.shape[3], 1)  # A view of every shift.
    images = torch.arange(len(x))
    angle = degrees.deg2rad()
    result = torch.zeros_like(x)
    for t, weight in enumerate(weights.tolist()):
        down = (t * angle.sin()).round().long()
        right = (t * angle.cos()).round().long()
        result.add_(shifted[images, :, reach + down, reach + right], alpha=weight)
    return result

"""The grain that a resize leaves if it does not antialias: how to make it, and to measure it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

__all__ = ["dial", "roughness"]


def dial(images: Tensor, size: Sequence[int], share: float) -> Tensor:
    """The images shrunk to `size`, in 8 bits: a blend that is aliased at 0 and antialiased at 1."""
    levels = images.float() if images.dtype == torch.uint8 else 255 * images
    aliased = F.interpolate(levels, size, mode="bilinear")
    antialiased = F.interpolate(levels, size, mode="bilinear", antialias=True)
    return ((1 - share) * aliased + share * antialiased).round().clamp(0, 255).byte()


def roughness(images: Tensor) -> Tensor:
    """The mean size of the second differences between neighbouring pixels, over that of the first.

    It is 0 for an even slope and 2 for a chessboard, at any contrast.
    """

    def mean_difference(order: int) -> Tensor:
        down = images.double().diff(n=order, dim=2).abs().mean(dim=(1, 2, 3))
        across = images.double().diff(n=order, dim=3).abs().mean(dim=(1, 2, 3))
        return down + across

    return mean_difference(2) / mean_difference(1).clamp(min=1e-12)

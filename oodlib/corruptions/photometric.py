"""Corruptions of light and colour.

In HSV, value is V = max(R, G, B) and saturation is S = (V - min(R, G, B)) / V. Each channel is
V (1 - S h), where h in [0, 1] depends on the hue alone, so S and V can change without leaving RGB.
"""

import torch
from torch import Generator, Tensor

from oodlib.corruptions.severities import Corruption


def brightness(x: Tensor, rng: Generator, amount: float) -> Tensor:
    """V becomes min(V + amount, 1). Black turns grey."""
    value = x.amax(1, keepdim=True)
    return torch.where(value > 0, x / value, 1) * (value + amount).clamp(max=1)


def contrast(x: Tensor, rng: Generator, factor: float) -> Tensor:
    """m + factor (x - m), where m is the channel's mean over the image."""
    mean = x.mean((2, 3), keepdim=True)
    return mean + factor * (x - mean)


def saturate(x: Tensor, rng: Generator, a: float, b: float) -> Tensor:
    """S becomes min(a S + b, 1).

    A grey pixel has hue 0 by convention, so b > 0 tints it red. One-channel images are unchanged.
    """
    if x.shape[1] == 1:
        return x
    value = x.amax(1, keepdim=True)
    chroma = value - x.amin(1, keepdim=True)  # V S
    hue = torch.where(chroma > 0, (value - x) / chroma, x.new_tensor([0, 1, 1]).view(3, 1, 1))
    return value - hue * torch.minimum(a * chroma + b * value, value)


TABLE = [
    Corruption(
        brightness,
        at_32_px={"amount": (0.05, 0.1, 0.15, 0.2, 0.3)},
        at_64_px={"amount": (0.1, 0.2, 0.3, 0.4, 0.5)},
    ),
    Corruption(
        contrast,
        at_32_px={"factor": (0.75, 0.5, 0.4, 0.3, 0.15)},
        at_64_px={"factor": (0.4, 0.3, 0.2, 0.1, 0.05)},
    ),
    Corruption(
        saturate,
        at_32_px={"a": (0.3, 0.1, 1.5, 2, 2.5), "b": (0, 0, 0, 0.1, 0.2)},
        at_64_px={"a": (0.3, 0.1, 2, 5, 30)},
    ),
]

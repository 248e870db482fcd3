"""Corruptions that add fine detail: sensor noise and compression artefacts."""

from io import BytesIO

import numpy as np
import torch
from PIL import Image
from torch import Generator, Tensor

from oodlib.corruptions.severities import Corruption


def gaussian_noise(x: Tensor, rng: Generator, sigma: float) -> Tensor:
    """x + N(0, σ²)."""
    return x + torch.empty_like(x).normal_(0, sigma, generator=rng)


def shot_noise(x: Tensor, rng: Generator, photons: float) -> Tensor:
    """Poisson(c x) / c, where a white pixel catches c photons on average."""
    return torch.poisson(photons * x, generator=rng) / photons


def impulse_noise(x: Tensor, rng: Generator, share: float) -> Tensor:
    """Set a share of the values to 0 or 1, with equal chance."""
    draw = torch.empty_like(x).uniform_(generator=rng)
    white_or_black = (draw < share / 2).to(x)
    return torch.where(draw < share, white_or_black, x)


def speckle_noise(x: Tensor, rng: Generator, sigma: float) -> Tensor:
    """x + x N(0, σ²)."""
    return x * torch.empty_like(x).normal_(1, sigma, generator=rng)


def jpeg_compression(x: Tensor, rng: Generator, quality: int) -> Tensor:
    """Save each image as a JPEG, and read it back."""
    images = (255 * x).round().byte().permute(0, 2, 3, 1).contiguous()
    for image in images.squeeze(3).numpy():
        file = BytesIO()
        Image.fromarray(image).save(file, "JPEG", quality=quality)
        image[:] = np.asarray(Image.open(file))
    return images.permute(0, 3, 1, 2).to(x) / 255


TABLE = [
    Corruption(
        gaussian_noise,
        at_32_px={"sigma": (0.04, 0.06, 0.08, 0.09, 0.1)},
        at_64_px={"sigma": (0.04, 0.08, 0.12, 0.15, 0.18)},
    ),
    Corruption(
        shot_noise,
        at_32_px={"photons": (500, 250, 100, 75, 50)},
        at_64_px={"photons": (250, 100, 50, 30, 15)},
    ),
    Corruption(
        impulse_noise,
        at_32_px={"share": (0.01, 0.02, 0.03, 0.05, 0.07)},
        at_64_px={"share": (0.01, 0.02, 0.05, 0.08, 0.14)},
    ),
    Corruption(
        speckle_noise,
        at_32_px={"sigma": (0.06, 0.1, 0.12, 0.16, 0.2)},
        at_64_px={"sigma": (0.15, 0.2, 0.25, 0.3, 0.35)},
    ),
    Corruption(
        jpeg_compression,
        at_32_px={"quality": (80, 65, 58, 50, 40)},
        at_64_px={"quality": (65, 58, 50, 40, 25)},
    ),
]

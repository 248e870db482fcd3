"""Corruptions that add fine detail: sensor noise and compression artefacts."""

from io import BytesIO

import numpy as np
import torch
from PIL import Image
from torch import Generator, Tensor

from .filters import Table


def gaussian_noise(x: Tensor, rng: Generator, sigma: float) -> Tensor:
    """x + N(0, σ²)."""
    return x + torch.empty_like(x).normal_(0, sigma, generator=rng)


def shot_noise(x: Tensor, rng: Generator, photons: float) -> Tensor:
    """Poisson(c x) / c, where a white pixel catches c photons on average."""
    return torch.poisson(photons * x, generator=rng) / photons


def impulse_noise(x: Tensor, rng: Generator, share: float) -> Tensor:
    """Set a share of the values to 0 or 1, with equal chance."""
    draw = torch.empty_like(x).uniform_(generator=rng)
    return torch.where(draw < share, (draw < share / 2).to(x), x)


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


# fmt: off
TABLE: Table = {
    "gaussian_noise": (gaussian_noise, [[.04, .06, .08, .09, .1], [.04, .08, .12, .15, .18]]),
    "shot_noise": (shot_noise, [[500, 250, 100, 75, 50], [250, 100, 50, 30, 15]]),
    "impulse_noise": (impulse_noise, [[.01, .02, .03, .05, .07], [.01, .02, .05, .08, .14]]),
    "speckle_noise": (speckle_noise, [[.06, .1, .12, .16, .2], [.15, .2, .25, .3, .35]]),
    "jpeg_compression": (jpeg_compression, [[80, 65, 58, 50, 40], [65, 58, 50, 40, 25]]),
}
# fmt: on

"""Corruptions that remove fine detail. None of them mixes the colour channels."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from oodlib.corruptions.filters import separable, smooth, streak, stretch, zoom
from oodlib.corruptions.severities import Corruption


def gaussian_blur(x: Tensor, rng: Generator, sigma: float) -> Tensor:
    """Convolve with a Gaussian of width σ."""
    return smooth(x, sigma * stretch(x))


def defocus_blur(x: Tensor, rng: Generator, radius: float, sigma: float) -> Tensor:
    """Convolve with a disc, whose rim is softened by a 3 x 3 Gaussian of width σ."""
    radius *= stretch(x)
    reach = int(radius) + 1
    taps = torch.arange(-reach, reach + 1)
    disc = (taps[:, None] ** 2 + taps**2 <= radius**2).to(x)
    kernel = smooth(disc[None, None], sigma, truncate=1 / sigma)
    # A product of Fourier transforms costs the same however wide the disc is.
    padded = F.pad(x, [reach] * 4, mode="reflect")
    size = padded.shape[2:]
    spectrum = torch.fft.rfft2(padded) * torch.fft.rfft2(kernel / kernel.sum(), size)
    return torch.fft.irfft2(spectrum, size)[..., 2 * reach :, 2 * reach :]


def glass_blur(x: Tensor, rng: Generator, sigma: float, d: int, passes: int) -> Tensor:
    """Blur; let each inner pixel copy the one at a random offset in [-d, d - 1]²; blur again."""
    sigma = sigma * stretch(x)
    d = round(d * stretch(x))
    count, _, height, width = x.shape
    x = smooth(x, sigma)
    for _ in range(passes):
        shape = (2, count, height - 2 * d, width - 2 * d)
        down, right = torch.randint(-d, d, shape, generator=rng)
        offsets = F.pad(down * width + right, [d + 1, d - 1] * 2)
        x = _copy_backwards(x.flatten(2), offsets.flatten(1)).view(x.shape)
    return smooth(x, sigma)


def _copy_backwards(x: Tensor, offsets: Tensor) -> Tensor:
    """The result of `x[i] = x[i + offsets[i]]` for i from last to first, without that loop.

    A pixel that reads a later one gets what that one has already copied, so copies form chains.
    Each round below doubles the distance covered along every chain, until all have ended.
    """
    own = torch.arange(x.shape[2])
    end = own + offsets.clamp(min=0)
    further = end.gather(1, end)
    while not torch.equal(further, end):
        end = further
        further = end.gather(1, end)
    source = (own + offsets).gather(1, end)
    return x.gather(2, source[:, None].expand_as(x))


def motion_blur(x: Tensor, rng: Generator, radius: int, sigma: float) -> Tensor:
    """Smear to one side, along a random direction within 45° of the horizontal."""
    degrees = x.new_empty(len(x)).uniform_(-45, 45, generator=rng)
    return streak(x, round(radius * stretch(x)), sigma * stretch(x), degrees)


def zoom_blur(x: Tensor, rng: Generator, largest: float) -> Tensor:
    """The mean of x and its zooms by 1.00, 1.01, ... up to `largest`."""
    percents = range(100, round(100 * largest) + 1)
    total = sum((zoom(x, percent / 100) for percent in percents), start=x)
    return total / (len(percents) + 1)


def pixelate(x: Tensor, rng: Generator, factor: float) -> Tensor:
    """Box-resize by `factor` and back: each pixel becomes the mean of its cell in a coarse grid."""

    def matrix(side: int) -> Tensor:
        cells = int(side * factor / stretch(x))
        cell = (2 * torch.arange(side) + 1) * cells // (2 * side)  # Where its centre falls.
        together = cell[:, None] == cell
        return together / together.sum(1, keepdim=True)

    return separable(x, matrix)


TABLE = [
    Corruption(
        gaussian_blur,
        at_32_px={"sigma": (0.4, 0.6, 0.7, 0.8, 1)},
        at_64_px={"sigma": (0.5, 0.75, 1, 1.25, 1.5)},
    ),
    Corruption(
        defocus_blur,
        at_32_px={"radius": (0.3, 0.4, 0.5, 1, 1.5), "sigma": (0.4, 0.5, 0.6, 0.2, 0.1)},
        at_64_px={"radius": (0.5, 1, 1.5, 2.5, 3), "sigma": (0.6, 0.1, 0.1, 0.01, 0.1)},
    ),
    Corruption(
        glass_blur,
        at_32_px={
            "sigma": (0.05, 0.25, 0.4, 0.25, 0.4),
            "d": (1, 1, 1, 1, 1),
            "passes": (1, 1, 1, 2, 2),
        },
        at_64_px={
            "sigma": (0.1, 0.5, 0.6, 0.7, 0.9),
            "d": (1, 1, 1, 2, 2),
            "passes": (1, 1, 2, 1, 2),
        },
    ),
    Corruption(
        motion_blur,
        at_32_px={"radius": (6, 6, 6, 8, 9), "sigma": (1, 1.5, 2, 2, 2.5)},
        at_64_px={"radius": (10, 10, 10, 10, 12), "sigma": (1, 1.5, 2, 2.5, 3)},
    ),
    Corruption(zoom_blur, at_32_px={"largest": (1.06, 1.11, 1.15, 1.2, 1.25)}),
    Corruption(
        pixelate,
        at_32_px={"factor": (0.95, 0.9, 0.85, 0.75, 0.65)},
        at_64_px={"factor": (0.9, 0.8, 0.7, 0.6, 0.5)},
    ),
]

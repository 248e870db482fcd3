"""Decoding an image file, and the one resize that every set goes through."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)


def resize(image: Image.Image, size: int) -> np.ndarray:
    """The central square of `image` as 3 x size x size uint8, by antialiased bilinear resizing.

    A resize without antialiasing leaves a pattern of its own, which a detector would learn in
    place of the content. So no set may be resized in any other way.
    """
    image = image.convert("RGB")
    if image.size != (size, size):
        image = ImageOps.fit(image, (size, size), Image.Resampling.BILINEAR)
    return np.asarray(image).transpose(2, 0, 1)


def decode(file: Path | IO[bytes], size: int, name: str) -> np.ndarray:
    """The picture that a viewer would show, resized. `name` identifies the file in an error."""
    try:
        with Image.open(file) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I"):  # 16 bits: Pillow would clip these, not scale them
                levels = np.asarray(image).clip(0, 65535) / 257
                image = Image.fromarray(levels.round().astype(np.uint8))
            if image.has_transparency_data:
                paper = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(paper, image.convert("RGBA"))
            return resize(image, size)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {name}: {error}") from error

"""Decoding an image file, and the one resize that every set goes through."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

# Pillow needs a plug-in for .heic. It is listed so that such a file is reported, not passed over.
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
    | {".pgm", ".ppm"}
)
MAX_PIXELS = 80_000_000


def resize(image: Image.Image, size: int) -> np.ndarray:
    """The central square of `image` as 3 x size x size uint8, by antialiased bilinear resizing.

    A resize without antialiasing leaves a pattern of its own, which a detector would learn in
    place of the content. So no set may be resized in any other way.
    """
    image = image.convert("RGB")
    if image.size != (size, size):
        image = ImageOps.fit(image, (size, size), Image.Resampling.BILINEAR)
    return np.asarray(image).transpose(2, 0, 1)


def _as_shown(image: Image.Image) -> Image.Image:
    """Eight bits a channel, and anything transparent laid on white."""
    if image.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them
        levels = np.nan_to_num(np.asarray(image))
        if image.mode.startswith("I"):
            white = 65535
        elif levels.max() > 1:
            white = 255
        else:
            white = 1
        scaled = levels.clip(0, white) / (white / 255)
        image = Image.fromarray(scaled.round().astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image


def decode(source: Path | IO[bytes] | np.ndarray, size: int, name: str) -> np.ndarray:
    """The picture that a viewer would show, resized. `name` identifies it in an error.

    `source` is an image file, or uint8 pixels with any channels last.
    """
    if isinstance(source, np.ndarray):
        return resize(_as_shown(Image.fromarray(source)), size)
    try:
        with Image.open(source) as opened:
            if opened.format == "EPS":  # whatever its suffix, Pillow would have Ghostscript run it
                raise ValueError("it is a PostScript program. Export it as PNG.")
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels. Shrink it.")
            return resize(_as_shown(ImageOps.exif_transpose(opened)), size)
    except Exception as error:  # Pillow's decoders raise errors of every kind on damaged input
        raise ValueError(f"Cannot read the image {name}: {error}") from error

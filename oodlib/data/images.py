"""Decoding an image file, and the two ways of resizing it."""

from pathlib import Path
from typing import IO, Literal, get_args

import numpy as np
from PIL import Image, ImageOps

Resize = Literal["antialiased", "aliased"]

RESIZES: tuple[Resize, ...] = get_args(Resize)
# Pillow needs a plug-in for .heic. It is listed so that such a file is reported, not passed over.
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
    | {".pgm", ".ppm"}
)
MAX_PIXELS = 80_000_000


def resize(image: Image.Image, size: int, method: Resize = "antialiased") -> np.ndarray:
    """`image` as 3 x size x size uint8. One that has this size already keeps its pixels.

    "antialiased" takes the central square, and averages all the pixels under each new one.
    "aliased" squashes the whole image, and looks at only the four pixels around each new one.
    That leaves a rough pattern of its own, which a detector may notice in place of the content.
    """
    image = image.convert("RGB")
    if image.size == (size, size):
        pixels = np.asarray(image)
    elif method == "aliased":
        pixels = _squashed(np.asarray(image), size)
    else:
        pixels = np.asarray(ImageOps.fit(image, (size, size), Image.Resampling.BILINEAR))
    return pixels.transpose(2, 0, 1)


def _squashed(pixels: np.ndarray, size: int) -> np.ndarray:
    """Bilinear interpolation with no antialiasing: OpenCV's default, but for its rounding."""
    rows_done = _interpolate_rows(pixels, size)
    both_done = _interpolate_rows(rows_done.swapaxes(0, 1), size).swapaxes(0, 1)
    return np.floor(both_done + 0.5).astype(np.uint8)


def _interpolate_rows(pixels: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced rows, each a blend of the two old rows on either side of its centre."""
    last = len(pixels) - 1
    centres = (np.arange(count) + 0.5) * len(pixels) / count - 0.5  # in old rows
    centres = centres.clip(0, last)
    above = np.floor(centres).astype(int)
    below = np.minimum(above + 1, last)
    share_below = (centres - above)[:, None, None]
    return (1 - share_below) * pixels[above] + share_below * pixels[below]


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


def decode(
    source: Path | IO[bytes] | np.ndarray, size: int, method: Resize, name: str
) -> np.ndarray:
    """The picture that a viewer would show, resized. `name` identifies it in an error.

    `source` is an image file, or uint8 pixels with any channels last.
    """
    if isinstance(source, np.ndarray):
        return resize(_as_shown(Image.fromarray(source)), size, method)
    try:
        with Image.open(source) as opened:
            if opened.format == "EPS":  # whatever its suffix, Pillow would have Ghostscript run it
                raise ValueError("it is a PostScript program. Export it as PNG.")
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels. Shrink it.")
            return resize(_as_shown(ImageOps.exif_transpose(opened)), size, method)
    except Exception as error:  # Pillow's decoders raise errors of every kind on damaged input
        raise ValueError(f"Cannot read the image {name}: {error}") from error

"""Decoding an image file, and the two ways of resizing it."""

import io
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

Resize = Literal["antialiased", "aliased"]
Content = Path | bytes | np.ndarray  # a file, or pixels with any channels last

RESIZES: tuple[Resize, ...] = get_args(Resize)
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
    | {".heic", ".heif", ".j2k", ".jp2", ".pbm", ".pgm", ".pnm", ".ppm", ".tga"}
)
MAX_PIXELS = 80_000_000
DEEP_COLOUR = re.compile(r"RGB\w?;16")  # Pillow's name for 16 bits a channel, less the byte order

# An editor may leave megabytes of history in a PNG. Pillow's limit on all of its text still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
_OPENING = threading.Lock()

with suppress(ImportError):  # the optional plug-in for the iPhone's format
    from pillow_heif import register_heif_opener

    register_heif_opener()


def decode(content: Content, to_8_bits: Callable[[np.ndarray], np.ndarray]) -> Image.Image:
    """The picture that a viewer would show: upright, in 8 bits, and laid on white."""
    image = _stored(content)
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image if image.dtype == np.uint8 else to_8_bits(image))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(paper, image.convert("RGBA"))
    return image


def peak(content: Content) -> float:
    """A picture's highest value if it is not 8-bit, and otherwise 0."""
    with suppress(Exception):  # a broken file is reported when it is decoded
        values = np.atleast_3d(np.asarray(_stored(content)))
        if values.dtype != np.uint8:
            return float(values[..., :3].max())
    return 0


def shorter_side(content: Content) -> int:
    """The lesser of a picture's height and width, from its header."""
    if isinstance(content, np.ndarray):
        return min(content.shape[:2])
    with _open(content) as image:
        return min(image.size)


def resize(image: Image.Image, size: int, method: Resize = "antialiased") -> np.ndarray:
    """`image` as 3 x size x size uint8. One that has this size already keeps its pixels.

    "antialiased" takes the central square, and averages all the pixels under each new one.
    "aliased" squashes the whole image, and looks at only the four pixels around each new one.
    That leaves a rough pattern of its own, which a detector may notice in place of the content.
    """
    if image.mode != "L":  # grey is resized as one channel
        image = image.convert("RGB")
    if method != "aliased" and image.size != (size, size):
        image = ImageOps.fit(image, (size, size), Image.Resampling.BILINEAR)
    pixels = np.atleast_3d(np.asarray(image))
    if image.size != (size, size):  # OpenCV's default, but for its rounding
        rows_done = _interpolate_rows(pixels, size)
        both_done = _interpolate_rows(rows_done.swapaxes(0, 1), size).swapaxes(0, 1)
        pixels = np.floor(both_done + 0.5).astype(np.uint8)
    return np.broadcast_to(pixels.transpose(2, 0, 1), (3, size, size))


def _interpolate_rows(pixels: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced rows, each a blend of the two old rows on either side of its centre."""
    last = len(pixels) - 1
    centres = (np.arange(count) + 0.5) * len(pixels) / count - 0.5  # in old rows
    centres = centres.clip(0, last)
    above = centres.astype(int)
    below = np.minimum(above + 1, last)
    share_below = (centres - above)[:, None, None]
    return (1 - share_below) * pixels[above] + share_below * pixels[below]


def _stored(content: Content) -> Image.Image | np.ndarray:
    """The upright picture: an array, unless it is a file of 8 bits."""
    if isinstance(content, np.ndarray):
        return content
    image = _open(content)
    deep_colour = DEEP_COLOUR.search(str(image.tile))
    image = _upright(image)
    if image.mode.startswith(("I", "F")):
        return np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
    if deep_colour:
        return 256 * np.asarray(image, np.uint16) + _lower_bytes(content, deep_colour[0])
    return image


def _lower_bytes(content: Path | bytes, layout: str) -> np.ndarray:
    """Pillow keeps the upper byte of a 16-bit colour. Told the other byte order, it gives these."""
    image = _open(content)
    for index, tile in enumerate(image.tile):
        mode, *others = tile.args if isinstance(tile.args, tuple) else [tile.args]
        swapped = layout + ("L" if mode == f"{layout}B" else "B")
        image.tile[index] = tile._replace(args=(swapped, *others))
    return np.asarray(_upright(image))


def _upright(image: ImageFile.ImageFile) -> ImageFile.ImageFile:
    with image:
        image.load()
        with suppress(SyntaxError, TypeError, ValueError):  # damaged EXIF data spoils no pixel
            ImageOps.exif_transpose(image, in_place=True)
    return image


def _open(content: Path | bytes) -> ImageFile.ImageFile:
    """An image whose header has been read and checked, and none of its pixels yet."""
    with _OPENING:  # our limit on pixels takes the place of Pillow's, for this moment only
        pillows_limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None
        try:
            image = Image.open(content if isinstance(content, Path) else io.BytesIO(content))
        except UnidentifiedImageError:
            raise ValueError(
                "it is empty, damaged or no image. HEIC needs `pip install pillow-heif`, "
                "and a Git LFS pointer `git lfs pull`."
            ) from None
        finally:
            Image.MAX_IMAGE_PIXELS = pillows_limit

    width, height = image.size
    if width * height > MAX_PIXELS:
        image.draft(None, (width // 2, height // 2))  # a JPEG can be decoded at half its size
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise ValueError(f"at {width:,} x {height:,} it has over {MAX_PIXELS:,} pixels. Shrink it.")
    if image.format == "EPS":  # whatever its suffix, Pillow would have Ghostscript run it
        image.close()
        raise ValueError("it is a PostScript program. Export it as PNG.")
    return image

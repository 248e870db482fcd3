"""Decoding an image file, and the two ways of resizing it."""

import io
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Literal, get_args

import numpy as np
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from oodlib.data.formats import levels

Resize = Literal["antialiased", "aliased"]

RESIZES: tuple[Resize, ...] = get_args(Resize)
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
    | {".heic", ".heif", ".j2k", ".jp2", ".pbm", ".pgm", ".pnm", ".ppm", ".tga"}
)
MAX_PIXELS = 80_000_000
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1")  # from a file's fifth byte

# An editor may leave megabytes of history in a PNG. Pillow's limit on all of its text still holds.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)
_OPENING = threading.Lock()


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


def side_before_crop(size: int, crop: float) -> int:
    """The side to resize to, so that its `middle` of `size` pixels is the share `crop` of it."""
    return int(size / crop)


def middle(side: int, size: int) -> slice:
    """The central `size` of `side` rows or columns."""
    margin = round((side - size) / 2)
    return slice(margin, margin + size)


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


def _on_white(image: Image.Image) -> Image.Image:
    """The image with anything transparent laid on white."""
    if not image.has_transparency_data:
        return image
    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA"))


def _in_8_bits(image: Image.Image, name: str, survey: levels.Survey) -> Image.Image:
    """A grey image of integers or floats, scaled. Pillow would clip it."""
    values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    white = 65535
    if image.mode == "F":
        white = levels.lowest_white(high, levels.USUAL_WHITES, is_float=True)
    survey.add(name, low, high, white)
    return Image.fromarray(levels.to_8_bits(values, white))


def _as_shown(image: ImageFile.ImageFile, name: str, survey: levels.Survey) -> Image.Image:
    """An opened file's picture: upright, with eight bits a channel, and opaque."""
    has_16_bits = any(";16B" in str(tile) or ";16L" in str(tile) for tile in image.tile)
    image.load()
    with suppress(SyntaxError, TypeError, ValueError):  # damaged EXIF data spoils no pixel
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        return _in_8_bits(image, name, survey)
    if has_16_bits:  # of a colour, Pillow has kept the upper eight
        survey.add(name, 0, 257 * int(np.asarray(image.convert("RGB")).max()), 65535)
    return _on_white(image)


@cache
def _reads_heic() -> bool:
    """Whether the optional plug-in for the iPhone's format is there. Asking hands it to Pillow."""
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        return False
    register_heif_opener()
    return True


def _why_unidentified(start: bytes) -> str:
    """Why Pillow does not know a file that begins with these bytes."""
    if not start:
        return "it is empty."
    if start[4:12] in HEIC_BRANDS and not _reads_heic():
        return "it is HEIC. Run `pip install pillow-heif`, or export it as JPEG."
    if start.startswith(b"version https://git-lfs"):
        return "it is only a Git LFS pointer. Run `git lfs pull`."
    return "it is damaged, or is no image in a format that we read, such as JPEG or PNG."


def _open(file: IO[bytes]) -> ImageFile.ImageFile:
    """An image whose header has been read and checked, and none of its pixels yet."""
    start = file.read(32)
    if start[4:12] in HEIC_BRANDS:
        _reads_heic()
    with _OPENING:  # our limit on pixels takes the place of Pillow's, for this moment only
        pillows_limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None
        try:
            image = Image.open(file)
        except UnidentifiedImageError:
            raise ValueError(_why_unidentified(start)) from None
        finally:
            Image.MAX_IMAGE_PIXELS = pillows_limit

    if image.format == "EPS":  # whatever its suffix, Pillow would have Ghostscript run it
        raise ValueError("it is a PostScript program. Export it as PNG.")
    width, height = image.size
    if width * height > MAX_PIXELS:
        image.draft(None, (width // 2, height // 2))  # a JPEG can be decoded at half its size
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(
            f"at {width:,} x {height:,} it is over the limit of {MAX_PIXELS:,} pixels. Shrink it."
        )
    return image


def decode(
    source: Path | io.BytesIO | np.ndarray,
    size: int,
    method: Resize,
    name: str,
    survey: levels.Survey,
) -> np.ndarray:
    """The picture that a viewer would show, resized. `name` identifies it in an error.

    `source` is an image file, or uint8 pixels with any channels last. A file of more than
    8 bits is noted in `survey`.
    """
    if isinstance(source, np.ndarray):
        return resize(_on_white(Image.fromarray(source)), size, method)
    try:
        with source.open("rb") if isinstance(source, Path) else source as file:
            return resize(_as_shown(_open(file), name, survey), size, method)
    except Exception as error:  # Pillow's decoders raise errors of every kind on damaged input
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read the image {name}: {cause}") from error

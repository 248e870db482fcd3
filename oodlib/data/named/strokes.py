"""Pens that draw white strokes on black, framed as MNIST frames its digits."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont, ImageOps

CANVAS = 96
# Characters that could pass for a digit (B, G, I, O, S, Z and their kin) are left out.
LETTERS = "ACEFHKMNPRUVWXY"
GLYPHS = {
    "greek": "ΓΔΛΞΠΣΦΨΩαβεζηκλμξπτφχψω",
    "cyrillic": "ДЖИЙЛФЦШЩЪЫЮЯджюя",
    "latin": "acefhkmnprtuvwxyÆßðþ",
    "symbols": "#%&@$£¥€§¶+±×÷=<>≈≠≤∞∑∏√∆",
}
CHARACTERS = "".join(GLYPHS.values())
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Oblique",
    "DejaVuSansMono",
    "DejaVuSerif",
    "DejaVuSerif-Italic",
    "STIXGeneral",
)

Drawing = tuple[np.ndarray, str]  # a 28 x 28 picture, and the name of its class
Pen = Callable[[Generator], Drawing]


@cache
def _character(character: str, font: str, weight: int) -> Image.Image:
    import matplotlib

    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")
    canvas = Image.new("L", (CANVAS, CANVAS))
    face = ImageFont.truetype(file, CANVAS // 2)
    centre = (CANVAS / 2, CANVAS / 2)
    ImageDraw.Draw(canvas).text(centre, character, 255, face, "mm", stroke_width=weight)
    return canvas


def _framed(canvas: Image.Image, rng: Generator) -> np.ndarray:
    """Tilt the ink, fit it into a 20 px box, and put that near the middle of 28 x 28."""
    canvas = canvas.rotate(rng.uniform(-20, 20), Image.Resampling.BILINEAR, expand=True)
    ink = canvas.crop(canvas.getbbox())
    ink = ImageOps.contain(ink, (20, 20), Image.Resampling.BILINEAR)
    left, top = (28 - np.array(ink.size)) // 2 + rng.integers(-1, 2, 2)
    frame = Image.new("L", (28, 28))
    frame.paste(ink, (left, top))
    return np.asarray(frame)


def _line(points: np.ndarray, rng: Generator) -> np.ndarray:
    """A line through `points`, which lie in the unit square."""
    canvas = Image.new("L", (CANVAS, CANVAS))
    path = (CANVAS * (0.1 + 0.8 * points)).ravel().tolist()
    ImageDraw.Draw(canvas).line(path, fill=255, width=int(rng.integers(5, 9)), joint="curve")
    return _framed(canvas, rng)


def printed(characters: str, rng: Generator) -> Drawing:
    """One of the `characters`, which is also its class, in any font and weight."""
    character = rng.choice(list(characters))
    font = rng.choice(FONTS)
    weight = int(rng.integers(2))
    return _framed(_character(character, font, weight), rng), character


def glyph(rng: Generator) -> Drawing:
    """A printed character, whose class is one of several scripts: the broad set."""
    script = rng.choice(list(GLYPHS))
    picture, _ = printed(GLYPHS[script], rng)
    return picture, script


def scribble(rng: Generator) -> Drawing:
    """A smooth curve through a few random points."""
    from scipy.interpolate import make_interp_spline

    knots = rng.random((rng.integers(5, 9), 2))
    curve = make_interp_spline(np.linspace(0, 1, len(knots)), knots, k=2)
    points = curve(np.linspace(0, 1, 30)).clip(0, 1)
    return _line(points, rng), "scribble"


def dash(rng: Generator) -> Drawing:
    """One nearly level stroke: the narrow set."""
    points = np.array([[0.1, 0.5], [0.5, rng.uniform(0.45, 0.55)], [0.9, 0.5]])
    return _line(points, rng), "dash"

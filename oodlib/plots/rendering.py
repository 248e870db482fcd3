"""From a figure to a PNG file for a page."""

import io
from dataclasses import dataclass

import PIL.Image
import PIL.ImageOps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from oodlib.plots import pieces
from oodlib.plots.panels import PaperFigure

DRAWN_DPI = 160
SHOWN_DPI = 100  # the same for every figure, so that all their text has one size
MARGIN = 8  # drawn pixels

Rectangle = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True)
class Rendering:
    """A figure's file, the width to show it at, and its `pieces` in the file's own pixels."""

    png: bytes
    width: int
    pieces: list[list[Rectangle]]


def render(figure: Figure) -> Rendering:
    """The figure on white, without its empty margins."""
    if isinstance(figure, PaperFigure):
        image, parts = _drawn_with_pieces(figure)
    else:
        image, parts = _saved(figure, "tight"), []

    if not any(axes.images for axes in figure.axes):  # only a photograph needs more colours
        image = _in_256_colours(image)
    png = io.BytesIO()
    image.save(png, "png", compress_level=4)
    return Rendering(png.getvalue(), round(image.width * SHOWN_DPI / DRAWN_DPI), parts)


def _saved(figure: Figure, inches: Bbox | str) -> PIL.Image.Image:
    """Any part of any figure, by matplotlib's own means, which lay it out and draw it twice."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DRAWN_DPI, facecolor="white", bbox_inches=inches)
    return PIL.Image.open(png).convert("RGB")


def _drawn_with_pieces(figure: PaperFigure) -> tuple[PIL.Image.Image, list[list[Rectangle]]]:
    own_dpi = figure.dpi
    figure.set_dpi(DRAWN_DPI)
    try:
        image, shown = _drawn(figure)
        return image, [[_within(box, shown) for box in piece] for piece in pieces.of(figure)]
    finally:
        figure.set_dpi(own_dpi)


def _drawn(figure: PaperFigure) -> tuple[PIL.Image.Image, Bbox]:
    """An image, and the part of the figure that it shows. It is drawn once, if nothing juts out."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    width, height = canvas.get_width_height()
    image = PIL.Image.frombytes("RGBA", (width, height), bytes(canvas.buffer_rgba())).convert("RGB")
    left, top, right, bottom = PIL.ImageOps.invert(image).getbbox() or (0, 0, 0, 0)

    if left == 0 or top == 0 or right == width or bottom == height:
        inches = figure.get_tightbbox().padded(MARGIN / DRAWN_DPI)
        return _saved(figure, inches), Bbox(inches.get_points() * DRAWN_DPI)

    inked = PIL.ImageOps.expand(image.crop((left, top, right, bottom)), MARGIN, "white")
    return inked, Bbox.from_extents(left, height - bottom, right, height - top).padded(MARGIN)


def _within(box: Bbox, shown: Bbox) -> Rectangle:
    """A box of the figure, which counts upwards, as a rectangle of its image."""
    box = Bbox.intersection(box, shown) or box
    return round(box.x0 - shown.x0), round(shown.y1 - box.y1), round(box.width), round(box.height)


def _in_256_colours(image: PIL.Image.Image) -> PIL.Image.Image:
    """A chart looks the same with a palette, and its file is a third of the size."""
    reduced = image.quantize(method=PIL.Image.Quantize.FASTOCTREE)
    # The palette's white is an average of the palest colours, which would grey the background.
    palette = reduced.getpalette() or []
    reduced.putpalette([255 if level >= 252 else level for level in palette])
    return reduced

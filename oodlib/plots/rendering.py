"""From a figure to a picture on a page."""

import io
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import PIL.Image
from IPython import display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from oodlib.plots import origins
from oodlib.plots.markup import Html, png

DRAWN_DPI = 160
SHOWN = 100 / DRAWN_DPI  # of the drawn size. It is the same for all, so that all text has one size


def _drawn(figure: Figure) -> tuple[PIL.Image.Image, list[Bbox]]:
    """A figure's picture and, if it has panels side by side, their boxes and its legend's."""
    if not figure.subfigs:
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=DRAWN_DPI, facecolor="white", bbox_inches="tight")
        return PIL.Image.open(file).convert("RGB"), []

    figure.set_dpi(DRAWN_DPI)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # `savefig` would draw it twice
    image = PIL.Image.frombytes("RGBA", size, pixels).convert("RGB")
    if not any(axes.images for axes in figure.axes):
        image = _in_256_colours(image)
    boxes = [part.get_window_extent() for part in [*figure.subfigs, *figure.legends]]
    return image, boxes if boxes[0].width < 0.6 * image.width else []


def _in_256_colours(image: PIL.Image.Image) -> PIL.Image.Image:
    """A chart looks the same with a palette, and its file is a third of the size."""
    reduced = image.quantize(method=PIL.Image.Quantize.FASTOCTREE)
    # The palette's white is an average of the palest colours, which would grey the background.
    reduced.putpalette([255 if level >= 252 else level for level in reduced.getpalette() or []])
    return reduced


def show(figure: Any, caption: str, *, origin: str | None = None) -> None:
    """Show a figure on white, with a caption that is also its alternative text.

    It may be one of ours, or any figure, axes or grid from matplotlib or seaborn. On a phone, the
    book shows the panels of ours one below another.

    A label before the caption gives its `origin`: "Paper", "Recorded", or several with commas. By
    default they are those in its panels' titles, or else it is from the run on this page.
    """
    figure = figure.figure.figure  # an axes of ours lies in a subfigure
    label = origins.label(origin or " ".join(axes.get_title() for axes in figure.axes))
    plt.close(figure)  # or a notebook would show pyplot's figures a second time
    image, panels = _drawn(figure)
    # Colab has IPython 7, whose Image takes no `alt` argument.
    width = round(SHOWN * image.width)
    display.display(display.Image(png(image), width=width, metadata={"alt": caption}))
    stacked = "".join(  # windows on the picture, which the book's script puts behind them
        f'<svg class="panel" style="display: none" role="img" aria-label="{escape(caption)}" '
        f'width="{SHOWN * box.width:.0f}" '
        f'viewBox="{box.x0:.0f} {image.height - box.y1:.0f} {box.width:.0f} {box.height:.0f}">'
        f'<image width="{image.width}" height="{image.height}"></image></svg>'
        for box in panels
    )
    display.display(Html(f"{stacked}<p>{label}<em>{escape(caption)}</em></p>"))

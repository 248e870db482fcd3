"""What all figures share: the style, the grid of panels, and the legend."""

import functools
import math
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib
import seaborn
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

P = ParamSpec("P")
WIDTH = 7.6  # inches: the width of a page's text
LONE_PANEL_WIDTH = 6.2
STYLE = seaborn.axes_style("ticks") | {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "legend.frameon": False,
}
TRUETYPE: dict[Any, int] = {"pdf.fonttype": 42, "ps.fonttype": 42}


class PaperFigure(Figure):
    """A figure whose PDF embeds TrueType fonts. Many publishers refuse matplotlib's Type 3."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # A file of many pages writes its fonts when it is closed, under the caller's own settings.
        is_one_of_many = isinstance(fname, PdfPages)
        with matplotlib.rc_context({} if is_one_of_many else TRUETYPE):
            super().savefig(fname, **options)


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the book's style, without changing the caller's own."""

    @functools.wraps(draw)
    def wrapper(*args: P.args, **options: P.kwargs) -> Figure:
        with matplotlib.rc_context(STYLE):
            return draw(*args, **options)

    return wrapper


def grid(count: int, *, columns: int = 2, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, filled row by row."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    width = WIDTH if columns > 1 else LONE_PANEL_WIDTH
    figure = PaperFigure(figsize=(width, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(figure: Figure, *, columns: int = 3) -> None:
    """One legend for all panels, below them."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        place: Any = "outside lower center"
        figure.legend(entries.values(), entries.keys(), loc=place, ncols=columns)


def nothing(text: str = "There are no results for this figure.") -> Figure:
    """What a chart shows when its table has no rows for it."""
    figure = PaperFigure(figsize=(WIDTH, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure

"""What all figures share: the style, the grid of panels, and the legend."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

P = ParamSpec("P")
WIDTH = 7.6  # inches: the width of a page's text
LONE_PANEL_WIDTH = 5.0  # a phone shrinks it, but not so far that its text is lost
LETTER_WIDTH = 0.078  # inches, on average, in a legend
SAMPLE_WIDTH = 0.65  # inches: the line before a legend's entry, and the gap after it
STYLE: dict[Any, Any] = {
    **dict.fromkeys(["axes.facecolor", "figure.facecolor"], "white"),
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "text.color"], "0.15"),
    **dict.fromkeys(["xtick.color", "ytick.color"], "0.15"),
    "axes.grid": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # or else matplotlib measures every tick again to place the title
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "legend.frameon": False,
}
TRUETYPE: dict[Any, int] = {"pdf.fonttype": 42, "ps.fonttype": 42}


class PaperFigure(Figure):
    """A figure whose PDF embeds TrueType fonts. Many publishers refuse matplotlib's Type 3."""

    #: In rows of pictures, the column before which a phone may start the rows again.
    middle_column = 0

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
        letters = max(len(line) for name in entries for line in name.split("\n"))
        room = figure.get_figwidth() // (SAMPLE_WIDTH + LETTER_WIDTH * letters)
        columns = max(1, min(columns, int(room)))
        place: Any = "outside lower center"
        figure.legend(entries.values(), entries.keys(), loc=place, ncols=columns)


class TicksWithin(MaxNLocator):
    """The usual ticks, without those that a quantity cannot reach."""

    def __init__(self, lowest: float, highest: float, *, whole: bool = False) -> None:
        super().__init__("auto", steps=[1, 2, 2.5, 5, 10], integer=whole)
        self.lowest = lowest
        self.highest = highest

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        ticks = super().tick_values(vmin, vmax)
        return [tick for tick in ticks if self.lowest <= round(tick, 9) <= self.highest]


def nothing(text: str = "There are no results for this figure.") -> Figure:
    """What a chart shows when its table has no rows for it."""
    figure = PaperFigure(figsize=(LONE_PANEL_WIDTH, 0.6), facecolor="white")
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure

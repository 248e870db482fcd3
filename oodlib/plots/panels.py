"""What all figures share: seaborn's theme, the grid of panels, and the legend."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

WIDTH = 7.6  # inches: the width of a page's text
LONE_PANEL_WIDTH = 4.6  # a phone shrinks it, but not so far that its text is lost
TITLE_LETTERS = 66  # across a row of panels
THEME = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=1.05),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # or else matplotlib measures every tick again to place the title
    "legend.fontsize": 8.5,
    "xtick.minor.size": 0,
    "font.family": "DejaVu Sans",  # it has the arrows, and comes with matplotlib
    "text.parse_math": False,  # a user's name between dollar signs is no formula
}

#: A decorator that draws in the theme, and leaves the caller's own settings as they were.
themed = matplotlib.rc_context(THEME)


class PaperFigure(Figure):
    """A figure whose PDF embeds TrueType fonts. Many publishers refuse matplotlib's Type 3."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # A file of many pages writes its fonts when it is closed, under the caller's own settings.
        fonts: Any = {} if isinstance(fname, PdfPages) else {"pdf.fonttype": 42, "ps.fonttype": 42}
        with matplotlib.rc_context(fonts):
            super().savefig(fname, **options)


def nothing(text: str = "There are no results for this figure.") -> Figure:
    """What a chart shows when its table has no rows for it."""
    figure = PaperFigure(figsize=(LONE_PANEL_WIDTH, 0.6))
    figure.suptitle(text)
    return figure


def wrapped(text: str, width: int = 21) -> str:
    """The text in lines of at most this many characters. Names such as CIFAR-10 stay whole."""
    return textwrap.fill(text, width, break_on_hyphens=False)


@themed
def grid(
    titles: int | Sequence[Sequence[str]], *, columns: int = 2, height: float = 3.2
) -> tuple[Figure, list]:
    """A figure, and its panels row by row: so many, or one for each title, given as its lines.

    Each is a subfigure with its own labels, so that a phone can show one below another. seaborn's
    ``FacetGrid`` has no subfigures, and lays its figure out several times over.
    """
    if not titles:
        return nothing(), []
    if isinstance(titles, int):
        titles = [[]] * titles
    columns = min(len(titles), columns)
    rows = math.ceil(len(titles) / columns)
    width = WIDTH if columns > 1 else LONE_PANEL_WIDTH
    figure = PaperFigure(figsize=(width, rows * height), layout="constrained")
    places = figure.add_gridspec(rows, columns)
    for index, lines in enumerate(titles):
        text = "\n".join(wrapped(line, TITLE_LETTERS // max(columns, 2)) for line in lines)
        figure.add_subfigure(places[index]).add_subplot(title=text).locator_params(nbins=5)
    return figure, figure.axes


def legend(figure: Any) -> None:
    """One legend below a figure or a subfigure, for all that has a label in its panels."""
    entries = [entry for axes in figure.axes for entry in axes.get_legend_handles_labels()[0]]
    named = {wrapped(entry.get_label()): entry for entry in entries}
    if named:
        figure.legend(named.values(), named, loc="outside lower center", ncols=2)

"""Where a wide figure may be cut, so that a phone can show its pieces one below another.

The figure is drawn once. ``book/_static/book.js`` shows these parts of that one image.
"""

from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox, BboxBase

from oodlib.plots.panels import LONE_PANEL_WIDTH, PaperFigure

Piece = list[Bbox]  # boxes, in the figure's pixels, that stay side by side
EDGE = 2  # pixels before a picture's edge, so that rounding leaves no sliver of it behind a cut


def _entries(legend: Legend) -> list[Bbox]:
    """Each entry of a legend: its text, and the sample before it."""
    boxes = []
    for text in legend.get_texts():
        em = text.get_fontproperties().get_size_in_points() * legend.figure.dpi / 72
        box = text.get_window_extent()
        left = box.x0 - (legend.handlelength + legend.handletextpad) * em
        boxes.append(Bbox.from_extents(left, box.y0, box.x1, box.y1))
    return boxes


def _halves(figure: Figure, middle: int, rows: BboxBase) -> list[Piece]:
    """The two halves of the rows of pictures that lie in `rows`, each beside their names."""
    axes = figure.axes[0]
    start, cut = axes.transData.transform([(0, 0), (middle, 0)])[:, 0] - EDGE
    names = Bbox.from_extents(0, rows.y0, start, rows.y1)
    return [
        [names, Bbox.from_extents(left, rows.y0, right, rows.y1)]
        for left, right in [(start, cut), (cut, figure.bbox.width)]
    ]


def _of_pictures(figure: Figure, middle: int) -> list[Piece]:
    """Rows of one length are cut together. Others go one by one, so that no half is empty."""
    if len({len(axes.images) for axes in figure.axes}) == 1:
        return _halves(figure, middle, figure.bbox)
    pieces = []
    for axes in figure.axes:
        first, second = _halves(figure, middle, (axes.get_tightbbox() or axes.bbox).padded(EDGE))
        pieces += [first, second] if len(axes.images) > middle else [first]
    return pieces


def of(figure: PaperFigure) -> list[Piece]:
    """The pieces of a figure that has been drawn, in reading order. A narrow one has none."""
    if figure.get_figwidth() <= LONE_PANEL_WIDTH:
        return []
    if figure.middle_column:
        return _of_pictures(figure, figure.middle_column)
    if len(figure.axes) < 2:
        return []
    boxes = [text.get_window_extent() for text in figure.texts]
    boxes += [axes.get_tightbbox() or axes.bbox for axes in figure.axes]
    for legend in figure.legends:
        boxes += _entries(legend)
    return [[box.padded(3)] for box in boxes]

"""Charts of a results table."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import NullLocator

from oodlib.plots import averaging, panels
from oodlib.plots.labels import label_points
from oodlib.plots.tables import BLANK
from oodlib.plots.vocabulary import COLUMNS, INDIGO, INK, colours, label, metric

MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("--", ":", "-.")
INTERVAL_COLOUR = "#E08214"
MOST_LEVEL_TICKS = 12  # in a row of panels; any more are slanted
MOST_ROOMY_COLUMNS = 6  # of a heat map; with more, its figures are smaller

TITLE_WIDTH = 30  # characters; a longer line would run into the next panel's
NARROW_TITLE_WIDTH = 24  # with three panels in a row
Y_LABEL_WIDTH = 24  # a longer line would be taller than its panel
NAME_WIDTH = 20  # of a row's name, which would otherwise squeeze the panel


@dataclass(frozen=True, eq=False)
class Panel:
    """One panel of a chart, and the rows of one metric that it is to show."""

    axes: Axes
    metric: str
    rows: pd.DataFrame


def _title(part: averaging.Part) -> str:
    return "\n".join(label(line) for line in part.title)


def _wrapped(text: str, width: int) -> str:
    """The text in lines of at most this many characters. Names such as CIFAR-10 stay whole."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in text.split("\n"))


def _possible_ticks(name: str, values: pd.Series) -> panels.TicksWithin:
    """No negative ticks for a metric that is never negative, and none above 100%."""
    shown = metric(name)
    lowest = 0 if values.min() >= 0 else -math.inf
    highest = 100 if shown.percent and values.max() <= 100 else math.inf
    return panels.TicksWithin(lowest, highest, whole=shown.digits == 0)


def _layout(
    table: pd.DataFrame,
    metrics: list[str],
    *,
    height: float = 2.9,
    split: str | None = None,
    most_columns: int = 3,
) -> tuple[Figure, list[Panel]]:
    """A figure with a titled panel for each source, task and metric that has rows."""
    contents = []
    for part in averaging.parts(table, metrics, split):
        for name in metrics:
            rows = part.rows[part.rows["metric"] == name]
            if not rows.empty:
                contents.append((_title(part), name, rows))
    if not contents:
        return panels.nothing(), []

    is_one_run_in_three = len(contents) == 3 and "source" not in table
    columns = most_columns if len(metrics) == 3 or is_one_run_in_three else 2
    if len(contents) <= columns:  # a single row of panels can afford to be taller
        height += 0.5
    figure, grid = panels.grid(len(contents), columns=columns, height=height)
    layout = []
    for axes, (title, name, rows) in zip(grid, contents, strict=True):
        axes.set_title(_wrapped(title, TITLE_WIDTH if columns < 3 else NARROW_TITLE_WIDTH))
        layout.append(Panel(axes, name, rows))
    return figure, layout


@panels.styled
def scatter(
    table: pd.DataFrame,
    x: str,
    y: str,
    *,
    by: str = "outliers",
    size: str | None = None,
    split: str | None = None,
    joined: bool = False,
) -> Figure:
    """One labelled point for each value of `by`, placed by the metrics `x` and `y`.

    A third metric may give their `size`, and with `joined` a line runs through them in order.
    """
    table = averaging.prepared(table)
    metrics = [x, y, size] if size else [x, y]
    contents = []
    for part in averaging.parts(table, metrics, split):
        points = averaging.wide(part.rows, by)
        if set(metrics) <= set(points.columns):
            contents.append((_title(part), points[metrics].dropna()))
    if not contents:
        return panels.nothing()

    figure, grid = panels.grid(len(contents), height=3.5)
    palette = colours(table[by].dropna())
    for axes, (title, points) in zip(grid, contents, strict=True):
        shades = [INDIGO if joined else palette[name] for name in points.index]
        if joined:
            axes.plot(points[x], points[y], color=INDIGO)
        areas = _areas(points, size)
        axes.scatter(points[x], points[y], areas, shades, alpha=0.8, edgecolors="white")
        axes.set(title=_wrapped(title, TITLE_WIDTH), xlabel=metric(x).title, ylabel=metric(y).title)
        axes.xaxis.set_major_locator(_possible_ticks(x, points[x]))
        axes.yaxis.set_major_locator(_possible_ticks(y, points[y]))
        axes.margins(0.22)

    ConstrainedLayoutEngine().execute(figure)  # the labels need every panel's final size
    for axes, (_, points) in zip(grid, contents, strict=True):
        texts = [label(name) for name in points.index]
        if size:
            texts = [f"{label(name)} ({value:z.2f})" for name, value in points[size].items()]
        label_points(axes, points[[x, y]].to_numpy(), texts, _areas(points, size), joined=joined)
    return figure


def _areas(points: pd.DataFrame, size: str | None) -> np.ndarray:
    """Each marker's area, in square points. It grows with the metric `size`, if there is one."""
    if not size:
        return np.full(len(points), 70.0)
    return 30 + 290 * points[size].to_numpy() / (points[size].max() or 1)


def bubbles(table: pd.DataFrame) -> Figure:
    """The bubble chart of Abbasi et al.: CR against SE, with CD as each bubble's size."""
    return scatter(table, "se", "cr", size="cd")


@panels.styled
def bars(table: pd.DataFrame, metrics: str | Sequence[str], *, by: str = "outliers") -> Figure:
    """A bar for each value of `by`, with its interval; a panel for each metric."""
    table = averaging.prepared(table)
    figure, layout = _layout(table, averaging.as_list(metrics), height=2.4)
    for panel in layout:
        axes = panel.axes
        shown = metric(panel.metric)
        means = averaging.average(panel.rows, [by])
        palette = colours(table[by].dropna())
        places = np.arange(len(means))
        axes.barh(places, means["value"], color=[palette[name] for name in means[by]])
        axes.hlines(places, means["low"], means["high"], color=INTERVAL_COLOUR, linewidth=2)
        ends = means[["value", "high"]].max(axis=1)
        for place, value, end in zip(places, means["value"], ends, strict=True):
            axes.text(end, float(place), f" {value:z.{shown.digits}f}", size=8, va="center")
        axes.set_yticks(places, [label(name) for name in means[by]])
        lowest = min(0, means[["value", "low"]].min(axis=None))
        axes.set(xlabel=shown.title, xlim=(lowest, 100 if shown.percent else None))
        axes.invert_yaxis()
    return figure


@panels.styled
def lines(
    table: pd.DataFrame, metrics: str | Sequence[str], *, x: str, by: str, log: bool = False
) -> Figure:
    """A line for each value of `by` against the column `x`, with its interval as a band.

    Where a `series` stands for different outlier sets on different seeds, each set has its own
    broken line, labelled with the set and its seeds.
    """
    metrics = averaging.as_list(metrics)
    named = averaging.prepared(table)
    figure, layout = _layout(named, metrics)
    for panel in layout:
        axes = panel.axes
        means = averaging.average(panel.rows, [by, x])
        styles = _line_styles(named[by], table[by] if by == "series" else named[by])
        for name, line in means.sort_values(x, kind="stable").groupby(by, sort=False):
            style = styles[name]
            axes.plot(line[x], line["value"], ms=4, **style)
            axes.fill_between(
                line[x], line["low"], line["high"], color=style["color"], alpha=0.15, lw=0
            )
        axes.set_xlabel(COLUMNS.get(x, x))
        axes.set_ylabel(_wrapped(metric(panel.metric).title, Y_LABEL_WIDTH))
        axes.yaxis.set_major_locator(_possible_ticks(panel.metric, means["value"]))
        if log:
            _logarithmic_x(axes, np.sort(means[x].unique()), panels_in_row=len(metrics))
    panels.legend(figure)
    return figure


def _line_styles(names: pd.Series, originals: pd.Series) -> dict[Any, dict[str, Any]]:
    """How to draw each line. Those that were parted from one series keep that series' colour."""
    palette = colours(originals.dropna())
    original_of = dict(zip(names.dropna(), originals.dropna(), strict=True))
    parted: Counter[str] = Counter()
    styles = {}
    for name, original in original_of.items():
        place = list(palette).index(original) + parted[original]
        marker = MARKERS[place % len(MARKERS)]
        style = {"color": palette[original], "marker": marker, "label": label(name)}
        if name != original:
            style["linestyle"] = DASHES[parted[original] % len(DASHES)]
            style["label"] = label(name).replace(": ", ":\n", 1)
            style["markerfacecolor"] = "white"
            parted[original] += 1
        styles[name] = style
    return styles


def _logarithmic_x(axes: Axes, ticks: np.ndarray, *, panels_in_row: int) -> None:
    """A logarithmic axis that also has room for 0, with these ticks and no others."""
    axes.set_xscale("symlog", linthresh=ticks[ticks > 0].min(initial=1), linscale=0.4)
    axes.set_xticks(ticks, [label(float(tick)) for tick in ticks])
    if panels_in_row * len(ticks) > MOST_LEVEL_TICKS:
        axes.tick_params("x", labelrotation=60)
    axes.xaxis.set_minor_locator(NullLocator())


@panels.styled
def matrix(
    table: pd.DataFrame,
    name: str,
    *,
    rows: str = "outliers",
    columns: str = "ood_set",
    split: str | None = None,
) -> Figure:
    """A heat map of one metric, in percent; with `split`, one for each value of that column."""
    table = averaging.prepared(table)
    parts = averaging.parts(table, [name], split)
    grids = [averaging.wide(part.rows, rows, columns) for part in parts]
    most_rows = max((len(values) for values in grids), default=0)
    has_long_names = any(len(label(row)) > NAME_WIDTH for values in grids for row in values.index)
    height = 1.6 + (0.32 if has_long_names else 0.24) * most_rows
    figure, layout = _layout(table, [name], height=height, split=split, most_columns=2)
    for panel, values in zip(layout, grids, strict=True):
        _heat_map(panel.axes, values, signed=name.endswith("change"))
        panel.axes.set(xlabel=COLUMNS.get(columns, columns), ylabel=COLUMNS.get(rows, rows))
    if layout:
        has_blanks = any(values.isna().any(axis=None) for values in grids)
        figure.suptitle(metric(name).title + (f"\n({BLANK} means no value)" if has_blanks else ""))
    return figure


def _heat_map(axes: Axes, values: pd.DataFrame, *, signed: bool) -> None:
    """Draw whole percentages. A set that is both a row and a column lies on the diagonal."""
    diagonal = [name for name in values.index if name in values.columns]
    others = [name for name in values.columns if name not in values.index]
    values = values[diagonal + others]
    cells = values.to_numpy(float).round() + 0.0  # + 0.0 turns -0 into 0
    scheme, lowest, highest = ("RdBu_r", -80, 80) if signed else ("Blues", 0, 100)
    axes.pcolormesh(cells, cmap=scheme, vmin=lowest, vmax=highest, edgecolors="white", lw=1)
    size = 9 if len(values.columns) <= MOST_ROOMY_COLUMNS else 8.5
    for (row, column), value in np.ndenumerate(cells):
        text = format(value, "+.0f" if signed and round(value) else "z.0f").replace(
            "-", "\N{MINUS SIGN}"
        )
        if np.isnan(value):
            text = BLANK
        colour = "white" if abs(value) > 0.62 * highest else INK
        place = (column + 0.5, row + 0.5)
        axes.text(*place, text, size=size, c=colour, ha="center", va="center", in_layout=False)

    across = [label(name) for name in values.columns]
    down = [_wrapped(label(name), NAME_WIDTH) for name in values.index]
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(len(across)) + 0.5, across, **slanted)
    axes.set_yticks(np.arange(len(down)) + 0.5, down, linespacing=0.9)
    axes.tick_params(length=0, labelsize=9)
    axes.invert_yaxis()
    axes.set_frame_on(False)


@panels.styled
def embedding(table: pd.DataFrame) -> Figure:
    """The t-SNE of the "mixing" experiment: a panel for each training, from the first seed."""
    table = averaging.prepared(table)
    split = "training" if "training" in table else None
    figure, layout = _layout(table, ["tsne_x"], height=3.4, split=split)
    for panel in layout:
        xs = panel.rows[panel.rows["seed"] == panel.rows["seed"].min()]
        ys = table[table["metric"] == "tsne_y"]
        keys = [column for column in xs if column not in ("metric", "value")]
        points = xs.merge(ys, on=keys, suffixes=("_x", "_y"))
        for index, (name, colour) in enumerate(colours(xs["ood_set"]).items()):
            own = points[points["ood_set"] == name]
            marker = MARKERS[index % len(MARKERS)]
            panel.axes.scatter(
                own["value_x"], own["value_y"], s=9, c=colour, marker=marker, label=label(name)
            )
        panel.axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    panels.legend(figure, columns=4)
    return figure

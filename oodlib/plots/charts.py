"""Charts of a results table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from oodlib.plots import panels
from oodlib.plots.labels import label_points
from oodlib.plots.vocabulary import COLUMNS, INDIGO, colours, label, metric

MARKERS = "os^DvPX*"


def _names(metrics: str | Sequence[str]) -> list[str]:
    return [metrics] if isinstance(metrics, str) else list(metrics)


def _layout(
    table: pd.DataFrame, metrics: list[str], height: float = 2.9, split: str | None = None
) -> tuple[Figure, list[tuple[Axes, str, pd.DataFrame]]]:
    """A panel for each source, task and metric that has rows."""
    wanted = [
        (title, name, part[part["metric"] == name])
        for title, part in panels.parts(table, metrics, split)
        for name in metrics
        if (part["metric"] == name).any()
    ]
    if not wanted:
        return panels.nothing(), []
    columns = 3 if len(metrics) == 3 or (len(wanted) == 3 and "source" not in table) else 2
    height += 0.5 * (len(wanted) <= columns)
    figure, grid = panels.grid(len(wanted), columns=columns, height=height)
    for axes, (title, _, _) in zip(grid, wanted, strict=True):
        axes.set_title(title)
    return figure, [(axes, name, rows) for axes, (_, name, rows) in zip(grid, wanted, strict=True)]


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
    names = [x, y] + ([size] if size else [])
    found = [(title, panels.wide(part, by)) for title, part in panels.parts(table, names, split)]
    found = [(title, p[names].dropna()) for title, p in found if set(names) <= set(p.columns)]
    if not found:
        return panels.nothing()
    figure, grid = panels.grid(len(found), height=3.5)
    palette, pending = colours(table[by].dropna()), []
    for axes, (title, points) in zip(grid, found, strict=True):
        areas = np.full(len(points), 70.0)
        texts = [label(name) for name in points.index]
        if size:
            areas = 30 + 290 * points[size].to_numpy() / (points[size].max() or 1)
            texts = [f"{t} ({value:.2f})" for t, value in zip(texts, points[size], strict=True)]
        shades = [INDIGO if joined else palette[name] for name in points.index]
        if joined:
            axes.plot(points[x], points[y], color=INDIGO)
        axes.scatter(points[x], points[y], areas, shades, alpha=0.8, edgecolors="white")
        axes.set(title=title, xlabel=metric(x).title, ylabel=metric(y).title)
        axes.margins(0.22)
        pending.append((axes, points[[x, y]].to_numpy(), texts, areas))
    figure.draw_without_rendering()
    for arguments in pending:
        label_points(*arguments)
    return figure


def bubbles(table: pd.DataFrame) -> Figure:
    """The bubble chart of Abbasi et al.: CR against SE, with CD as each bubble's size."""
    return scatter(table, "se", "cr", size="cd")


@panels.styled
def bars(table: pd.DataFrame, metrics: str | Sequence[str], *, by: str = "outliers") -> Figure:
    """A bar for each value of `by`, with its interval; a panel for each metric."""
    figure, layout = _layout(table, _names(metrics), 2.4)
    for axes, name, rows in layout:
        means = panels.average(rows, [by])
        places, palette = np.arange(len(means)), colours(table[by].dropna())
        axes.barh(places, means["value"], color=[palette[value] for value in means[by]])
        axes.hlines(places, means["low"], means["high"], color="#E08214", linewidth=2)
        for place, value, end in zip(
            places, means["value"], means[["value", "high"]].max(axis=1), strict=True
        ):
            axes.text(end, float(place), f" {value:.{metric(name).digits}f}", size=8, va="center")
        axes.set_yticks(places, [label(value) for value in means[by]])
        axes.set(xlabel=metric(name).title, xlim=(0, 100 if metric(name).percent else None))
        axes.invert_yaxis()
    return figure


@panels.styled
def lines(
    table: pd.DataFrame, metrics: str | Sequence[str], *, x: str, by: str, log: bool = False
) -> Figure:
    """A line for each value of `by` against the column `x`, with its interval as a band."""
    figure, layout = _layout(table, _names(metrics))
    for axes, name, rows in layout:
        means, palette = panels.average(rows, [by, x]), colours(table[by].dropna())
        for value, line in means.sort_values(x, kind="stable").groupby(by, sort=False):
            colour, marker = palette[str(value)], MARKERS[list(palette).index(str(value)) % 8]
            axes.plot(line[x], line["value"], marker=marker, ms=4, color=colour, label=label(value))
            axes.fill_between(line[x], line["low"], line["high"], color=colour, alpha=0.15, lw=0)
        axes.set(xlabel=COLUMNS.get(x, x), ylabel=metric(name).title)
        if log:
            ticks = np.sort(means[x].unique())
            axes.set_xscale("symlog", linthresh=ticks[ticks > 0].min(initial=1), linscale=0.4)
            axes.set_xticks(ticks, [label(float(tick)) for tick in ticks])
            axes.tick_params("x", labelrotation=60 * (len(_names(metrics)) * len(ticks) > 12))
            axes.xaxis.set_minor_locator(NullLocator())
    panels.legend(figure)
    return figure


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
    lengths = [part[rows].nunique() for _, part in panels.parts(table, [name], split)]
    figure, layout = _layout(table, [name], 1.6 + 0.24 * max(lengths, default=0), split)
    previous: list[str] = []
    for axes, _, part in layout:
        values = panels.wide(part, rows, columns)
        values = values[
            [c for c in values.index if c in values] + [c for c in values if c not in values.index]
        ]
        signed = name.endswith("change")
        seaborn.heatmap(
            values.rename(index=label, columns=label).round() + 0.0,  # + 0.0 turns -0 into 0
            ax=axes,
            annot=True,
            fmt="+.0f" if signed else ".0f",
            annot_kws={"size": 9},
            cmap="vlag" if signed else "Blues",
            vmin=-60 if signed else 0,
            vmax=60 if signed else 100,
            cbar=False,
            linewidths=1,
            xticklabels=True,
            yticklabels=True,
        )
        axes.set(xlabel=COLUMNS.get(columns, columns), ylabel=COLUMNS.get(rows, rows))
        axes.tick_params(length=0, labelsize=9, labelrotation=0)
        place = axes.get_subplotspec()
        if place and not place.is_first_col():
            axes.set_ylabel("")
            axes.tick_params(labelleft=list(values.index) != previous)
        previous = list(values.index)
        for text in axes.get_xticklabels():
            text.set(rotation=40, ha="right", rotation_mode="anchor")
    if layout:
        figure.suptitle(metric(name).title)
    return figure


@panels.styled
def embedding(table: pd.DataFrame) -> Figure:
    """The t-SNE of the "mixing" experiment: a panel for each training, from the first seed."""
    figure, layout = _layout(table, ["tsne_x"], 3.4, "training")
    for axes, _, rows in layout:
        rows = rows[rows["seed"] == rows["seed"].min()]
        keys = [column for column in rows if column not in ("metric", "value")]
        points = rows.merge(table[table["metric"] == "tsne_y"], on=keys)
        for index, (name, colour) in enumerate(colours(rows["ood_set"]).items()):
            own, marker = points[points["ood_set"] == name], MARKERS[index % len(MARKERS)]
            axes.scatter(
                own["value_x"], own["value_y"], 9, colour, marker=marker, label=label(name)
            )
        axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    panels.legend(figure, columns=4)
    return figure

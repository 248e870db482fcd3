"""Charts of a results table. `averaging` gives each panel its means, and seaborn draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from oodlib.plots import averaging, panels
from oodlib.plots.averaging import Part
from oodlib.plots.palette import GREY, colours
from oodlib.plots.vocabulary import column_title, metric, title


def _style(parts: list[Part], by: str) -> dict:
    """seaborn's options that give each value of `by` one colour and one marker in all panels."""
    palette = colours(name for part in parts for name in part.means[by])
    markers = dict(zip(palette, cycle("os^DvPX")))
    return {"hue": by, "style": by, "palette": palette, "markers": markers, "legend": False}


def _legend(figure: Any, style: dict, remarks: Mapping[str, str] = {}) -> None:
    """One legend for all panels of a figure or a subfigure, with the names in a `_style`."""
    for name, colour in style["palette"].items():
        label = title(name) + remarks.get(name, "")
        figure.axes[0].plot([], style["markers"][name], color=colour, label=label)
    panels.legend(figure)


def _by_metric(table: pd.DataFrame, metrics: str | Sequence[str], by: list[str]) -> list[Part]:
    """A part for each run and metric that has rows."""
    metrics = averaging.as_list(metrics)
    parts = [
        replace(part, means=part.means[part.means["metric"] == name])
        for part, name in product(averaging.parts(table, metrics, by), metrics)
    ]
    return [part for part in parts if not part.means.empty]


@panels.themed
def bars(table: pd.DataFrame, metrics: str | Sequence[str], *, by: str = "outliers") -> Figure:
    """A bar for each value of `by`, with its interval; a panel for each metric."""
    parts = _by_metric(table, metrics, [by])
    style = {"palette": _style(parts, by)["palette"], "alpha": 0.7, "legend": False}
    figure, grid = panels.grid([part.title for part in parts], height=2.9)
    for axes, part in zip(grid, parts, strict=True):
        means = part.means
        shown = metric(means["metric"].iloc[0])
        names = [
            panels.wrapped(f"{title(name)}: {value:z.{shown.digits}f}")
            for name, value in zip(means[by], means["value"], strict=True)
        ]
        sns.barplot(means, x="value", y=names, hue=by, errorbar=None, ax=axes, **style)
        axes.hlines(names, means["low"], means["high"], color="black")
        axes.set(xlabel=shown.title, xlim=(None, 100 if shown.scale == 100 else None))
    return figure


@panels.themed
def lines(
    table: pd.DataFrame, metrics: str | Sequence[str], *, x: str, by: str, log: bool = False
) -> Figure:
    """A line for each value of `by` against the column `x`, with its interval as a band.

    Where a `series` stands for different outlier sets on different seeds, each set has its own
    line. A logarithmic axis has room for 0 too.
    """
    parts = _by_metric(table, metrics, [by, x])
    style = _style(parts, by)
    figure, grid = panels.grid([part.title for part in parts], height=3)
    for axes, part in zip(grid, parts, strict=True):
        means = part.means.sort_values(x)
        ylabel = panels.wrapped(metric(means["metric"].iloc[0]).title)
        axes.set(xlabel=column_title(x), ylabel=ylabel)
        if log:
            ticks = means[x].unique()
            axes.set_xscale("symlog", linthresh=ticks[ticks > 0].min(initial=1), linscale=0.6)
            axes.set_xticks(ticks, map(title, ticks), rotation=45 if len(ticks) > 5 else 0)
        sns.lineplot(means, x=x, y="value", estimator=None, dashes=False, ax=axes, **style)
        for name, line in means.dropna().groupby(by):
            axes.fill_between(x, "low", "high", data=line, fc=style["palette"][name], alpha=0.15)
    _legend(figure, style)
    return figure


def _in_order_of(leader: pd.Index, names: pd.Index) -> pd.Index:
    """The names, with those that the leader has too first, and in its order."""
    return leader.intersection(names).union(names, sort=False)


@panels.themed
def matrix(
    table: pd.DataFrame,
    name: str,
    *,
    rows: str = "outliers",
    columns: str = "ood_set",
    split: str | None = None,
) -> Figure:
    """A heat map of one metric, in percent; with `split`, one for each value of that column."""
    parts = averaging.parts(table, [name], [rows, columns], split)
    style = {"cmap": "Blues", "vmin": 0, "vmax": 100, "fmt": "z.0f"}
    if name.endswith("change"):
        style = {"cmap": "vlag", "vmin": -80, "vmax": 80, "fmt": "+z.0f"}
    matrices = [part.wide(rows, columns) for part in parts]
    titles = [[*part.title, metric(name).title] for part in parts]
    figure, grid = panels.grid(titles, height=2 + 0.27 * max([5, *map(len, matrices)]))
    for axes, values in zip(grid, matrices, strict=True):
        values = values.loc[_in_order_of(matrices[0].index, values.index)]
        values = values[_in_order_of(values.index, values.columns)]  # a set meets itself diagonally
        sns.heatmap(
            values,
            annot=True,
            annot_kws={"size": 8.5, "in_layout": False},
            cbar=False,
            linewidths=0.5,
            xticklabels=False,
            yticklabels=False,
            ax=axes,
            **style,
        )
        across = [title(column) for column in values]
        down = [panels.wrapped(title(row)) for row in values.index]
        axes.set_xticks(np.arange(len(across)) + 0.5, across, rotation=45, ha="right")
        axes.set_yticks(np.arange(len(down)) + 0.5, down, linespacing=0.9)
        blanks = " (grey: no value)" if values.isna().any(axis=None) else ""
        axes.set(xlabel=column_title(columns) + blanks, ylabel=column_title(rows), facecolor="0.8")
    return figure


@panels.themed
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
    """One point for each value of `by`, placed by the metrics `x` and `y`, and named below.

    A third metric may give their `size`, and with `joined` a line runs through them in order.
    """
    metrics = [x, y, size] if size else [x, y]
    parts = averaging.parts(table, metrics, [by], split)
    parts = [part for part in parts if set(metrics) <= set(part.means["metric"])]
    figure, grid = panels.grid([part.title for part in parts], height=4)
    for axes, part in zip(grid, parts, strict=True):
        style = _style([part], by)
        points = part.wide(by).dropna()
        if joined:
            axes.plot(points[x], points[y], color=GREY, zorder=0)
        areas = 30 + 290 * points[size] / (points[size].max() or 1) if size else 80
        sns.scatterplot(points, x=x, y=y, s=areas, alpha=0.85, ax=axes, **style)
        axes.set(xlabel=metric(x).title, ylabel=metric(y).title, xmargin=0.1, ymargin=0.1)
        _legend(axes.figure, style, points[size].map(" ({:z.2f})".format) if size else {})
    return figure


def bubbles(table: pd.DataFrame) -> Figure:
    """The bubble chart of Abbasi et al.: CR against SE, with CD as each bubble's size."""
    return scatter(table, "se", "cr", size="cd")


@panels.themed
def embedding(table: pd.DataFrame) -> Figure:
    """The t-SNE of the "mixing" experiment: a panel for each training, from the first seed."""
    keys = ["seed", "ood_set", "point"]
    parts = averaging.parts(table, ["tsne_x", "tsne_y"], keys, "training")
    style = _style(parts, "ood_set")
    figure, grid = panels.grid([part.title for part in parts])
    for axes, part in zip(grid, parts, strict=True):
        points = part.wide(keys).loc[part.means["seed"].min()]
        sns.scatterplot(points, x="tsne_x", y="tsne_y", s=12, linewidth=0, ax=axes, **style)
        axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    _legend(figure, style)
    return figure

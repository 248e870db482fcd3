"""What all figures share: the style, the grid of panels, and averaging over seeds."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib
import pandas as pd
import seaborn
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oodlib.plots.vocabulary import label, metric

P = ParamSpec("P")
WIDTH = 7.6  # inches: the width of a page's text
STYLE = seaborn.axes_style("ticks") | {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "legend.frameon": False,
}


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
    figure = Figure(figsize=(WIDTH if columns > 1 else 6.2, rows * height), layout="constrained")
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


def parts(
    table: pd.DataFrame, metrics: Sequence[str], split: str | None = None
) -> list[tuple[str, pd.DataFrame]]:
    """The rows of these metrics for each source, task and value of `split`, with a title.

    The paper's task and ours that stands for it are adjacent.
    """
    if table.empty:
        return []
    table = table[table["metric"].isin(metrics)]
    if "task" not in table:  # straight from a table function
        table = table.assign(task="")
    recorded, extra = "source" in table, [split] if split else []
    if recorded:
        if split:  # gather each value's rows, in order of appearance
            table = table.iloc[pd.factorize(table[split])[0].argsort(kind="stable")]
        table = table.sort_values("paper_task", kind="stable")
    found = []
    for _, part in table.groupby(
        ["paper_task", "source"] * recorded + ["task", *extra], sort=False
    ):
        first = part.iloc[0]
        name = f"{label(first['source'])}: " if recorded else ""
        name += "\n".join(label(first[column]) for column in ["task", *extra] if first[column])
        found.append((name, part))
    return found


def nothing(text: str = "There are no results for this figure.") -> Figure:
    """What a chart shows when its table has no rows for it."""
    figure = Figure(figsize=(WIDTH, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def average(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """One row for each metric and value of `keys`, in the units shown on a page.

    `value` is the mean over seeds, and `low` to `high` spans every seed's interval.
    """
    table = table.reindex(columns=[*keys, "seed", "metric", "value", "low", "high"])
    if table.duplicated([*keys, "seed", "metric"]).any():
        raise ValueError(f"Several rows share one {' and '.join(keys)}: select among them first.")
    groups = table.groupby([*keys, "metric"], sort=False)
    means = groups.agg({"value": "mean", "low": "min", "high": "max"}).reset_index()
    scale = means["metric"].map(lambda name: metric(name).scale)
    return means.assign(**{column: means[column] * scale for column in ("value", "low", "high")})


def wide(table: pd.DataFrame, index: str, columns: str = "metric") -> pd.DataFrame:
    """`average`, with a row for each `index` and a column for each `columns`, in their order."""
    means = average(table, [key for key in (index, columns) if key != "metric"])
    values = means.pivot(index=index, columns=columns, values="value")
    return values.reindex(index=means[index].unique(), columns=means[columns].unique())

"""The figures of our own two questions: what predicts protection, and what robustness costs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle

from oodlib.plots import averaging, panels
from oodlib.plots.labels import label_points
from oodlib.plots.vocabulary import GREY, INDIGO, ROSE, TEAL, colours, label, metric

MARKER_AREA = 45  # square points
CHART_WIDTH = 4.4  # inches: a phone shrinks it so little that the points' names stay legible


@panels.styled
def pool_scatter(table: pd.DataFrame, predictors: Sequence[str]) -> Figure:
    """A panel for each predictor, with a point for each pool in one task's `beyond.pool_table`."""
    table = averaging.prepared(table[table["metric"].isin([*predictors, "mean_fpr"])])
    if table.empty:
        return panels.nothing()
    points = averaging.wide(table, "pool")
    sources = table.groupby("pool")["sources"].first()
    palette = colours(sources)

    figure, grid = panels.grid(len(predictors), height=2.6)
    for axes, predictor in zip(grid, predictors, strict=True):
        for mix, own in points.groupby(sources, sort=False):
            name = " + ".join(label(source) for source in str(mix).split(" + "))
            axes.scatter(own[predictor], own["mean_fpr"], 28, palette[str(mix)], label=name)
        axes.set(xlabel=metric(predictor).title, ylabel="FPR on unrelated\nsets (%) ↓")
    panels.legend(figure)
    return figure


@panels.styled
def frontier(table: pd.DataFrame, *, aim: tuple[float, float] | None = None) -> Figure:
    """Every system on one chart of its mean clean FPR against its mean OW-TSR.

    Each `source` in the table has a colour. `aim` shades the corner below that FPR and OW-TSR.
    The paper's systems are named only when they are alone, as their names would crowd out ours.
    """
    metrics = ["mean_fpr", "mean_ow_tsr"]
    parts = averaging.parts(averaging.prepared(table), metrics)
    if not parts:
        return panels.nothing()

    figure = panels.PaperFigure(figsize=(CHART_WIDTH, 5.6), layout="constrained")
    axes = figure.add_subplot()
    if aim:
        width, height = 100 * np.array(aim)
        axes.add_patch(Rectangle((0, 0), width, height, color=TEAL, alpha=0.2, label="Our aim"))
    ours = iter([INDIGO, ROSE] * len(parts))
    drawn = []
    names = []
    for part in parts:
        points = averaging.wide(part.rows, "detector")[metrics].dropna()
        is_paper = "source" in part.rows and part.rows["source"].iloc[0] == "Paper"
        colour, marker = (GREY, "s") if is_paper else (next(ours), "o")
        name = part.title[0] if part.title else None
        fpr, ow_tsr = points.to_numpy().T
        axes.scatter(fpr, ow_tsr, MARKER_AREA, colour, marker=marker, label=name)
        drawn.append(points)
        is_named = not is_paper or len(parts) == 1
        names += [label(system) if is_named else "" for system in points.index]
    axes.set(xlabel=metric("mean_fpr").title, ylabel=metric("mean_ow_tsr").title)
    every = pd.concat(drawn)
    right, top = (1.25 * every.max()).clip(20, 104)
    axes.set(xlim=(-0.04 * right, right), ylim=(-0.04 * top, top))
    panels.legend(figure)

    ConstrainedLayoutEngine().execute(figure)  # the labels need the chart's final size
    label_points(axes, every.to_numpy(), names, np.full(len(every), MARKER_AREA))
    return figure

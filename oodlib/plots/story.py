"""A figure with one finding from each paper, in the recorded runs."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oodlib.plots import averaging, panels
from oodlib.plots.vocabulary import INDIGO, WINE, colours, label


@panels.styled
def story(rejection: pd.DataFrame, attack: pd.DataFrame) -> Figure:
    """What each A-CNN rejects of unseen sets, beside what an attack gets past each detector."""
    if rejection.empty or attack.empty:
        return panels.nothing()
    figure, (left, right) = panels.grid(2, height=2.9)
    _draw_rejection(left, averaging.prepared(rejection))
    _draw_attack(right, averaging.prepared(attack))
    return figure


def _draw_rejection(axes: Axes, table: pd.DataFrame) -> None:
    rows = table[table["metric"] == "unseen_matched_rejection"]
    rates = averaging.wide(rows, "outliers")["unseen_matched_rejection"].dropna().sort_values()
    names = [label(name) for name in rates.index]
    bars = axes.barh(names, rates, color=list(colours(rates.index).values()))
    axes.bar_label(bars, fmt=" %.0f", size=9)
    axes.set(xlim=(0, 100), xlabel="Unseen OOD images rejected (%)", ylabel="Trained on")
    axes.set_title("The outliers matter", weight="bold")


def _draw_attack(axes: Axes, table: pd.DataFrame) -> None:
    rows = table[table["metric"].isin(["mean_clean_fpr", "mean_attacked_fpr"])]
    rates = averaging.wide(rows, "detector").sort_values("mean_clean_fpr", ascending=False)
    names = [label(name) for name in rates.index]
    before = rates["mean_clean_fpr"]
    after = rates["mean_attacked_fpr"]
    axes.hlines(names, before, after, color="0.75", linewidth=2)
    axes.plot(before, names, "o", color=INDIGO, label="Clean")
    axes.plot(after, names, ">", color=WINE, markersize=8, label="Attacked", clip_on=False)
    axes.set(xlim=(0, 100), xlabel="OOD images accepted (%)")
    axes.set_title("An attacker gets through", weight="bold")
    axes.legend(loc="center left", borderpad=0, handletextpad=0, borderaxespad=0.1, fontsize=9)

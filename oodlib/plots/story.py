"""The home page's figure: one finding from each paper, in the recorded runs."""

import pandas as pd
from matplotlib.figure import Figure

from oodlib.plots import panels
from oodlib.plots.vocabulary import INDIGO, WINE, colours, label


@panels.styled
def story(rejection: pd.DataFrame, attack: pd.DataFrame) -> Figure:
    """What each A-CNN rejects of unseen sets, beside what an attack gets past each detector."""
    figure, (left, right) = panels.grid(2, height=2.9)
    unseen = panels.wide(rejection, "outliers")["unseen_matched_rejection"].dropna().sort_values()
    bars = left.barh([*map(label, unseen.index)], unseen, color=[*colours(unseen.index).values()])
    left.bar_label(bars, fmt=" %.0f", size=9)
    left.set(xlim=(0, 100), xlabel="Unseen OOD images rejected (%)", ylabel="Trained on")
    left.set_title("The outliers matter", weight="bold")

    rates = panels.wide(attack, "detector").sort_values("mean_clean_fpr", ascending=False)
    names, before, after = (
        [*map(label, rates.index)],
        rates["mean_clean_fpr"],
        rates["mean_attacked_fpr"],
    )
    right.hlines(names, before, after, color="0.75", linewidth=2)
    right.plot(before, names, "o", color=INDIGO, label="Clean")
    right.plot(after, names, ">", color=WINE, markersize=8, label="Attacked", clip_on=False)
    right.set(xlim=(0, 100), xlabel="OOD images accepted (%)")
    right.set_title("An attacker gets through", weight="bold")
    right.legend(loc="center left", borderpad=0, handletextpad=0, borderaxespad=0.1, fontsize=9)
    return figure

"""Figures of raw scores. Each panel takes ``{"ID": scores, ood_set: scores, ...}``."""

from collections.abc import Mapping

import numpy as np
import seaborn as sns
import torch
from matplotlib.figure import Figure
from torch import Tensor

from oodlib import metrics
from oodlib.plots import panels
from oodlib.plots.palette import INK, colours
from oodlib.plots.vocabulary import title

Scores = Mapping[str, Mapping[str, Tensor]]
BINS = 40


def _bin_edges(sets: list[Tensor], threshold: float | None) -> np.ndarray:
    """Bins for all but the outlying scores. The threshold, if any, is the top of one bin."""
    low, high = np.quantile(np.concatenate(sets, dtype=float), [0.005, 0.98])
    id_low, id_high = np.quantile(sets[0], [0.01, 0.99])
    if id_high > id_low:  # a distant set must not squeeze the ID scores into one bin
        high = min(high, id_high + 2 * (id_high - id_low))
    cut = np.nextafter(low if threshold is None else threshold, np.inf)
    low, high = min(low, cut), max(high, cut)
    width = max(high - low, 1e-6) / BINS
    return cut + width * np.arange((low - cut) // width - 1, (high - cut) // width + 2)


@panels.themed
def histograms(
    scores: Scores,
    *,
    thresholds: Mapping[str, float] | None = None,
    xlabel: str = "Score (larger is more OOD)",
) -> Figure:
    """A panel of histograms for each entry. Outlying scores are gathered in the end bins."""
    palette = colours(name for sets in scores.values() for name in sets)
    figure, grid = panels.grid([[title(name)] for name in scores], height=2.4)
    for axes, (name, sets) in zip(grid, scores.items(), strict=True):
        threshold = (thresholds or {}).get(name)
        edges = _bin_edges(list(sets.values()), threshold)
        for set_name, values in sets.items():
            style = {"color": palette[set_name], "alpha": 0.2, "label": title(set_name)}
            clipped = values.double().clip(edges[0], edges[-1]).numpy()
            sns.histplot(x=clipped, bins=edges, stat="percent", element="step", ax=axes, **style)
        if threshold is not None:
            axes.axvline(threshold, color=INK, linestyle="--", label="Threshold τ")
        axes.set(xlabel=xlabel, ylabel="Inputs (%)")
    panels.legend(figure)
    return figure


@panels.themed
def roc(scores: Scores) -> Figure:
    """A panel for each OOD set, with each entry's ROC curve. ID is the positive class."""
    ood_sets = [name for name in next(iter(scores.values())) if name != "ID"]
    figure, grid = panels.grid([[title(name)] for name in ood_sets])
    for axes, ood_set in zip(grid, ood_sets, strict=True):
        for name, colour in colours(scores).items():
            id_scores, ood_scores = scores[name]["ID"], scores[name][ood_set]
            # With each ID score in turn as the threshold, the TPR rises by one step.
            accepted = torch.searchsorted(ood_scores.sort().values, id_scores, right=True)
            fprs = 100 * accepted.numpy() / len(ood_scores)
            sns.ecdfplot(fprs, stat="percent", color=colour, label=title(name), ax=axes)
            axes.plot(100 * metrics.fpr_at_tpr(id_scores, ood_scores), 95, "o", color=colour)
        axes.axhline(95, color=INK, linestyle=":")
        axes.set(
            xlabel="OOD accepted, FPR (%)",
            ylabel="ID accepted, TPR (%)",
            xlim=(-3, 103),
            ylim=(0, 103),
        )
    panels.legend(figure)
    return figure

"""Figures of raw scores. Each panel takes ``{"ID": scores, ood_set: scores, ...}``."""

from collections.abc import Mapping

import numpy as np
import seaborn
import torch
from matplotlib.figure import Figure
from torch import Tensor

from oodlib import metrics
from oodlib.plots import panels
from oodlib.plots.vocabulary import INK, colours, label

Scores = Mapping[str, Mapping[str, Tensor]]


@panels.styled
def histograms(
    scores: Scores,
    *,
    thresholds: Mapping[str, float] | None = None,
    xlabel: str = "Score (larger is more OOD)",
) -> Figure:
    """A panel of histograms for each entry. Outlying scores are gathered in the end bins."""
    figure, grid = panels.grid(len(scores), height=2.3 + 0.9 * (len(scores) <= 2))
    for axes, (name, sets) in zip(grid, scores.items(), strict=True):
        cut = (thresholds or {}).get(name)
        low, high = np.quantile(torch.cat(list(sets.values())).numpy(), [0.005, 0.98])
        first, last = np.quantile(next(iter(sets.values())).numpy(), [0.01, 0.99])
        if last > first:  # a distant set must not squeeze the ID scores into one bin
            high = min(high, last + 2 * (last - first))
        low, high = (low, high) if cut is None else (min(low, cut), max(high, cut))
        for (set_name, values), colour in zip(sets.items(), colours(sets).values(), strict=True):
            seaborn.histplot(
                x=values.numpy().clip(low, high),
                ax=axes,
                bins=40,
                binrange=(low, high) if low < high else None,
                stat="percent",
                element="step",
                color=colour,
                alpha=0.2,
                label=label(set_name),
            )
        if cut is not None:
            axes.axvline(cut, color=INK, linestyle="--", linewidth=1, label="Threshold τ")
        axes.set(title=label(name), xlabel=xlabel, ylabel="Inputs (%)")
        axes.locator_params(axis="x", nbins=5)
    panels.legend(figure, columns=4)
    return figure


@panels.styled
def roc(scores: Scores) -> Figure:
    """A panel for each OOD set, with each entry's ROC curve. ID is the positive class."""
    from sklearn.metrics import roc_curve

    names = [name for name in next(iter(scores.values())) if name != "ID"]
    figure, grid = panels.grid(len(names), height=3.2 + 0.8 * (len(names) <= 2))
    for axes, ood_set in zip(grid, names, strict=True):
        for (name, sets), colour in zip(scores.items(), colours(scores).values(), strict=True):
            inside, outside = sets["ID"], sets[ood_set]
            is_id = np.arange(len(inside) + len(outside)) < len(inside)
            fpr, tpr, _ = roc_curve(is_id, -torch.cat([inside, outside]).numpy())
            axes.plot(100 * fpr, 100 * tpr, color=colour, label=label(name))
            axes.plot(100 * metrics.fpr_at_tpr(inside, outside), 95, "o", color=colour, ms=4)
        axes.axhline(95, color=INK, linestyle=":", linewidth=0.8)
        axes.set(
            title=label(ood_set), xlabel="OOD accepted, FPR (%)", ylabel="ID accepted, TPR (%)"
        )
    panels.legend(figure)
    return figure

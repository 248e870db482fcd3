"""Figures of raw scores. Each panel takes ``{"ID": scores, ood_set: scores, ...}``."""

from collections.abc import Mapping

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from oodlib import metrics
from oodlib.plots import panels
from oodlib.plots.vocabulary import INK, colours, label

Scores = Mapping[str, Mapping[str, Tensor]]


def _range_shown(sets: Mapping[str, Tensor], threshold: float | None) -> tuple[float, float]:
    """The range of a panel: all but the outlying scores, and the threshold."""
    low, high = np.quantile(torch.cat(list(sets.values())).numpy(), [0.005, 0.98])
    id_scores = next(iter(sets.values()))
    id_low, id_high = np.quantile(id_scores.numpy(), [0.01, 0.99])
    if id_high > id_low:  # a distant set must not squeeze the ID scores into one bin
        high = min(high, id_high + 2 * (id_high - id_low))
    if threshold is None:
        return low, high
    return min(low, threshold), max(high, threshold)


@panels.styled
def histograms(
    scores: Scores,
    *,
    thresholds: Mapping[str, float] | None = None,
    xlabel: str = "Score (larger is more OOD)",
) -> Figure:
    """A panel of histograms for each entry. Outlying scores are gathered in the end bins."""
    figure, grid = panels.grid(len(scores), height=3.2 if len(scores) <= 2 else 2.3)
    for axes, (name, sets) in zip(grid, scores.items(), strict=True):
        threshold = (thresholds or {}).get(name)
        low, high = _range_shown(sets, threshold)
        for set_name, colour in colours(sets).items():
            values = sets[set_name].numpy().clip(low, high)
            counts, edges = np.histogram(values, bins=40, range=(low, high))
            axes.stairs(
                100 * counts / len(values),
                edges,
                fill=True,
                facecolor=(colour, 0.2),
                edgecolor=colour,
                linewidth=1,
                label=label(set_name),
            )
        if threshold is not None:
            axes.axvline(threshold, color=INK, linestyle="--", linewidth=1, label="Threshold τ")
        axes.set(title=label(name), xlabel=xlabel, ylabel="Inputs (%)")
        axes.locator_params(axis="x", nbins=5)
    panels.legend(figure, columns=4)
    return figure


@panels.styled
def roc(scores: Scores) -> Figure:
    """A panel for each OOD set, with each entry's ROC curve. ID is the positive class."""
    from sklearn.metrics import roc_curve

    ood_sets = [name for name in next(iter(scores.values())) if name != "ID"]
    figure, grid = panels.grid(len(ood_sets), height=4.0 if len(ood_sets) <= 2 else 3.2)
    for axes, ood_set in zip(grid, ood_sets, strict=True):
        for name, colour in colours(scores).items():
            id_scores = scores[name]["ID"]
            ood_scores = scores[name][ood_set]
            is_id = np.arange(len(id_scores) + len(ood_scores)) < len(id_scores)
            fpr, tpr, _ = roc_curve(is_id, -torch.cat([id_scores, ood_scores]).numpy())
            axes.plot(100 * fpr, 100 * tpr, color=colour, label=label(name))
            fpr_at_95 = metrics.fpr_at_tpr(id_scores, ood_scores)
            axes.plot(100 * fpr_at_95, 95, "o", color=colour, ms=4)
        axes.axhline(95, color=INK, linestyle=":", linewidth=0.8)
        axes.set(
            title=label(ood_set), xlabel="OOD accepted, FPR (%)", ylabel="ID accepted, TPR (%)"
        )
    panels.legend(figure)
    return figure

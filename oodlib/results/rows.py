"""The rows of a results table: one measurement each, with its sample count and its 95% interval.

A row is a dict. Add the columns that say what was measured with `about`, and turn the finished
list into a DataFrame with `table`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from oodlib import data, metrics

__all__ = ["about", "auroc", "mean_share", "outcomes", "row", "share", "shares_by_set", "table"]

Row = dict[str, Any]
MEASURES = ["metric", "value", "n", "low", "high"]


def row(
    metric: str, value: float, n: int, interval: tuple[float, float] = (math.nan, math.nan)
) -> Row:
    """One measurement of `metric`, made on `n` samples."""
    low, high = interval
    return {"metric": metric, "value": float(value), "n": n, "low": low, "high": high}


def share(metric: str, hits: Tensor) -> Row:
    """The share of true values among `hits`."""
    rate = float(hits.double().mean())
    return row(metric, rate, len(hits), metrics.rate_interval(rate, len(hits)))


def mean_share(metric: str, groups: Sequence[Tensor], resamples: int) -> list[Row]:
    """One row with the mean of the groups' shares, or no row if there are no groups.

    Each group counts the same, whatever its size.
    """
    if not groups:
        return []
    value = np.mean([hits.numpy().mean() for hits in groups]).item()
    # This is `metrics.bootstrap` with all the resamples at once, as a table has hundreds of these.
    rng = np.random.default_rng(0)
    resampled = [rng.choice(hits.numpy(), (resamples, len(hits))).mean(1) for hits in groups]
    low, high = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975]).tolist()
    return [row(metric, value, sum(len(hits) for hits in groups), (low, high))]


def shares_by_set(metric: str, hits_by_set: Mapping[str, Tensor], resamples: int) -> list[Row]:
    """A share for each OOD set, and then the mean of those over the sets that are not noise."""
    each = [{"ood_set": name} | share(metric, hits) for name, hits in hits_by_set.items()]
    natural = [hits for name, hits in hits_by_set.items() if data.is_natural(name)]
    return each + about(mean_share(f"mean_{metric}", natural, resamples), ood_set="")


def auroc(id_scores: Tensor, ood_scores: Tensor, resamples: int) -> Row:
    """The AUROC of ID against OOD scores."""
    interval = metrics.bootstrap(metrics.auroc, id_scores, ood_scores, resamples=resamples)
    return row("auroc", metrics.auroc(id_scores, ood_scores), len(ood_scores), interval)


def outcomes(predictions: Tensor, samples: data.Samples) -> list[Row]:
    """Three rows: the shares of labelled samples that are classified right, rejected, or wrong."""
    rates = metrics.rates(predictions, data.labels_of(samples), len(samples.classes))
    return [
        row(name, rate, len(samples), metrics.rate_interval(rate, len(samples)))
        for name, rate in vars(rates).items()
    ]


def about(rows: Iterable[Row], **columns: Any) -> list[Row]:
    """The same rows with more columns. A row that already has one of them keeps its own value."""
    return [columns | measured for measured in rows]


def table(rows: Sequence[Row]) -> pd.DataFrame:
    """The rows as a DataFrame, whose last columns are `metric`, `value`, `n`, `low` and `high`."""
    frame = pd.DataFrame(rows)
    descriptions = [column for column in frame.columns if column not in MEASURES]
    return frame.reindex(columns=descriptions + MEASURES)

"""The rows of a results table: one metric each, with its sample count and its 95% interval."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from oodlib import metrics

Row = dict[str, Any]
MEASURES = ["metric", "value", "n", "low", "high"]


def row(
    metric: str, value: float, n: int, interval: tuple[float, float] = (math.nan, math.nan)
) -> Row:
    """One measurement. Add the columns that say what was measured with ``|``."""
    return dict(zip(MEASURES, (metric, float(value), n, *interval), strict=True))


def share(metric: str, hits: Tensor) -> Row:
    """The share of true values among `hits`."""
    rate = float(hits.double().mean())
    return row(metric, rate, len(hits), metrics.rate_interval(rate, len(hits)))


def mean_share(metric: str, groups: list[Tensor], resamples: int) -> list[Row]:
    """The mean of several sets' shares, each set counting alike; no row if there is no set."""

    def mean(*hits: np.ndarray) -> float:
        return float(np.mean([h.mean() for h in hits]))

    if not groups:
        return []
    interval = metrics.bootstrap(mean, *groups, resamples=resamples)
    return [row(metric, mean(*(g.numpy() for g in groups)), sum(map(len, groups)), interval)]


def auroc(inside: Tensor, outside: Tensor, resamples: int) -> Row:
    """The AUROC of ID against OOD scores."""
    interval = metrics.bootstrap(metrics.auroc, inside, outside, resamples=resamples)
    return row("auroc", metrics.auroc(inside, outside), len(outside), interval)


def outcomes(predictions: Tensor, labels: Tensor, num_classes: int) -> list[Row]:
    """Accuracy, rejection and error on labelled inputs."""
    rates, n = metrics.rates(predictions, labels, num_classes), len(labels)
    return [
        row(name, rate, n, metrics.rate_interval(rate, n)) for name, rate in vars(rates).items()
    ]


def about(rows: list[Row], **columns: Any) -> list[Row]:
    """The same rows, with columns that say what they are about."""
    return [columns | measured for measured in rows]

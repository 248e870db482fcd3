"""Eq. 5-8 of Abbasi et al."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from torch import nn

from oodlib import coverage, data, metrics, models
from oodlib.results import rows


def criterion_table(
    a_cnns: Mapping[str, nn.Module],
    task: data.Splits,
    candidates: Mapping[str, data.Splits],
    *,
    gap_weight: float = 1.0,
    train_samples: int = 10_000,
    device: str | None = None,
) -> pd.DataFrame:
    """Eq. 5-8 of Abbasi et al.: each A-CNN's generalisation gaps, and the errors behind them.

    Args:
        a_cnns: A-CNNs, by the name of the candidate that each trained on.
        task: The ID data. Its training and validation splits are used.
        candidates: The outlier sets, of which the same two splits are used.
        gap_weight: λ in Eq. 8.
        train_samples: The most samples on which a training error is measured.
        device: By default, the best one present.
    """
    dustbin = len(task.train.classes)

    def id_error(a_cnn: nn.Module, samples: data.Samples) -> float:
        predictions = models.logits(a_cnn, samples.inputs, device=device).argmax(1)
        return 1 - metrics.rates(predictions, data.labels_of(samples), dustbin).accuracy

    def ood_error(a_cnn: nn.Module, samples: data.Samples) -> float:
        predictions = models.logits(a_cnn, samples.inputs, device=device).argmax(1)
        return float((predictions != dustbin).double().mean())

    id_count = len(task.validation)
    ood_count = sum(len(splits.validation) for splits in candidates.values())
    table = []
    for trained_on, a_cnn in a_cnns.items():
        id_validation = id_error(a_cnn, task.validation)
        ood_validation = [ood_error(a_cnn, splits.validation) for splits in candidates.values()]
        gaps = coverage.exhaustive_criterion(
            id_train_error=id_error(a_cnn, task.train.draw(train_samples)),
            id_validation_error=id_validation,
            ood_train_error=ood_error(a_cnn, candidates[trained_on].train[:train_samples]),
            ood_validation_errors=ood_validation,
            gap_weight=gap_weight,
        )
        measured = [
            rows.row("id_gap", gaps.inside, id_count),
            rows.row("worst_ood_gap", gaps.worst, ood_count),
            rows.row("ood_gap", gaps.outside, ood_count),
            rows.row("criterion", gaps.criterion, id_count + ood_count),
            rows.row("id_validation_error", id_validation, id_count),
            rows.row("ood_validation_error", float(np.mean(ood_validation)), ood_count),
        ]
        table += rows.about(measured, outliers=trained_on, ood_set="")
    return rows.table(table)

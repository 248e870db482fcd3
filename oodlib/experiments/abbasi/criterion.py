"""Eq. 5-8 of Abbasi et al."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from torch import nn

from oodlib import coverage, data, models
from oodlib.results import rows


def criterion_table(
    a_cnns: Mapping[str, nn.Module],
    task: data.Splits,
    candidates: Mapping[str, data.Splits],
    *,
    gap_weight: float = 1.0,
    train_samples: int = 10_000,
    criterion: Callable[..., coverage.Gaps] = coverage.exhaustive_criterion,
    device: str | None = None,
) -> pd.DataFrame:
    """Eq. 5-8 of Abbasi et al.: each A-CNN's generalisation gaps, and the errors behind them.

    Args:
        a_cnns: A-CNNs, by the name of the candidate that each trained on.
        task: The ID data. Its training and validation splits are used.
        candidates: The outlier sets, of which the same two splits are used.
        gap_weight: λ in Eq. 8.
        train_samples: The most samples on which a training error is measured.
        criterion: Gives the gaps, from the errors.
        device: By default, the best one present.
    """
    dustbin = len(task.train.classes)

    def error(a_cnn: nn.Module, samples: data.Samples, *, is_id: bool = False) -> float:
        predictions = models.logits(a_cnn, samples.inputs, device=device).argmax(1)
        wanted = data.labels_of(samples) if is_id else dustbin
        return float((predictions != wanted).double().mean())

    id_count = len(task.validation)
    ood_count = sum(len(splits.validation) for splits in candidates.values())
    table = []
    for trained_on, a_cnn in a_cnns.items():
        id_train = error(a_cnn, task.train.draw(train_samples), is_id=True)
        id_validation = error(a_cnn, task.validation, is_id=True)
        own_train = error(a_cnn, candidates[trained_on].train[:train_samples])
        ood_validation = [error(a_cnn, splits.validation) for splits in candidates.values()]
        gaps = criterion(id_train, id_validation, own_train, ood_validation, gap_weight=gap_weight)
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

"""Fig. 3 of Abbasi et al."""

import warnings
from collections.abc import Mapping, Sequence

import pandas as pd
from scipy import stats
from torch import Tensor, nn

from oodlib import coverage, data, models
from oodlib.results import rows


def sensitivity_table(
    vanilla: nn.Module,
    reference: data.Samples,
    candidates: Mapping[str, Tensor],
    *,
    k_values: Sequence[int] = (2, 4, 8, 16, 32, 64),
    k: int = 4,
    standardize: bool = True,
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 3 of Abbasi et al.: the protection metrics at each of `k_values`.

    With four candidates or more, it also gives the rank correlation of their order by CR, and by
    CD, with their order at the usual `k`. The other arguments are those of `protection_table`.
    """
    num_classes = len(reference.classes)
    id_features = models.features(vanilla, reference.inputs, device=device)
    embedded = {name: models.embed(vanilla, x, device=device) for name, x in candidates.items()}

    def coverages_at(k: int) -> dict[str, coverage.Coverage]:
        return {
            name: coverage.measure(
                id_features, features, predictions, num_classes, k=k, standardize=standardize
            )
            for name, (features, predictions) in embedded.items()
        }

    usual = coverages_at(k)
    ranking = coverage.rank(usual)
    table = []
    for other_k in sorted(k_values):
        other = coverages_at(other_k)
        for name in ranking:
            measured = [
                rows.row(metric, getattr(other[name], metric), len(candidates[name]))
                for metric in ("se", "cr", "cd", "protectiveness")
            ]
            table += rows.about(measured, outliers=name, k=other_k)

        if len(ranking) < 4:
            continue
        for metric in ("cr", "cd"):
            usual_values = [getattr(usual[name], metric) for name in ranking]
            other_values = [getattr(other[name], metric) for name in ranking]
            with warnings.catch_warnings(action="ignore"):  # it is NaN if all values are equal
                correlation = stats.spearmanr(usual_values, other_values).statistic
            agreement = rows.row(f"{metric}_order", correlation, len(ranking))
            table += rows.about([agreement], outliers="", k=other_k)
    return rows.table(table)

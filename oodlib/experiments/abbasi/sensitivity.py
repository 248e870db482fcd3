"""Fig. 3 of Abbasi et al."""

import warnings
from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from torch import Tensor, nn

from oodlib import coverage, data, models
from oodlib.experiments import abbasi
from oodlib.results import rows


def sensitivity_table(
    vanilla: nn.Module,
    reference: data.Samples,
    candidates: Mapping[str, Tensor],
    *,
    k_values: Sequence[int] = (2, 4, 8, 16, 32, 64),
    k: int = 4,
    standardize: bool = True,
    measure: Callable[..., coverage.Coverage] = coverage.measure,
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 3 of Abbasi et al.: the protection metrics at each of `k_values`.

    With four candidates or more, it also gives the rank correlation of their order by CR, and by
    CD, with their order at the usual `k`. The other arguments are those of `protection_table`.
    """

    def protection_at(k: int) -> pd.DataFrame:
        measured = abbasi.protection_table(
            vanilla,
            reference,
            candidates,
            k=k,
            standardize=standardize,
            measure=measure,
            device=device,
        )
        return measured[measured["metric"] != "rank"]

    def values(measured: pd.DataFrame) -> pd.DataFrame:
        return measured.pivot(index="outliers", columns="metric", values="value")

    with models.shared_passes():  # the network sees each set only once
        usual = protection_at(k)
        by_k = {other_k: protection_at(other_k) for other_k in sorted(k_values)}

    table = []
    for other_k, other in by_k.items():
        measured: list = other.to_dict("records")
        if len(candidates) >= 4:
            with warnings.catch_warnings(action="ignore"):  # it is NaN if all values are equal
                correlations = values(usual).corrwith(values(other), method="spearman")
            for metric in ("cr", "cd"):
                measured.append(rows.row(f"{metric}_order", correlations[metric], len(candidates)))
        table += rows.about(measured, outliers="", k=other_k)
    return rows.table(table)

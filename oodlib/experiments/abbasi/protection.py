"""Fig. 2 of Abbasi et al."""

from collections.abc import Callable, Mapping

import pandas as pd
from torch import Tensor, nn

from oodlib import coverage, data, models
from oodlib.results import rows


def protection_table(
    vanilla: nn.Module,
    reference: data.Samples,
    candidates: Mapping[str, Tensor],
    *,
    k: int = 4,
    standardize: bool = True,
    measure: Callable[..., coverage.Coverage] = coverage.measure,
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 2 of Abbasi et al.: SE, CR, CD and P of each candidate, most protective first.

    Args:
        vanilla: An ordinary classifier, in whose features the distances are measured.
        reference: The ID training samples that the outliers should cover.
        candidates: The outlier sets, by name. CR compares only sets of one size.
        k: How many nearest ID samples each outlier covers.
        standardize: Give CD in units of the spread of the ID features.
        measure: Gives the metrics of one set.
        device: By default, the best one present.
    """
    num_classes = len(reference.classes)
    id_features = models.features(vanilla, reference.inputs, device=device)

    coverages = {}
    for name, outliers in candidates.items():
        features, predictions = models.embed(vanilla, outliers, device=device)
        coverages[name] = measure(
            id_features, features, predictions, num_classes, k=k, standardize=standardize
        )

    table = []
    for place, name in enumerate(coverage.rank(coverages), start=1):
        count = len(candidates[name])
        measured = [
            rows.row(metric, getattr(coverages[name], metric), count)
            for metric in ("se", "cr", "cd", "protectiveness")
        ]
        measured.append(rows.row("rank", place, count))
        table += rows.about(measured, outliers=name)
    return rows.table(table)

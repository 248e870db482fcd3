"""Table 2 of Abbasi et al."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from torch import Tensor, nn

from oodlib import data, metrics, models
from oodlib.results import rows


def calibration_table(
    networks: Mapping[str, nn.Module],
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    resamples: int = 500,
    score: Callable[[Tensor], Tensor] = lambda logits: -logits.double().log_softmax(1).amax(1),
    fpr_at_tpr: Callable[..., float] = metrics.fpr_at_tpr,
    device: str | None = None,
) -> pd.DataFrame:
    """Table 2 of Abbasi et al.: how well each network's confidence tells ID from OOD.

    As in the paper, the FPR is the point of the ROC curve where 95% of `id_test` is accepted. So
    its threshold has seen the ID test data, which that of a deployed detector could not. The
    "unseen" metrics are means over the sets that are neither noise nor trained on.

    Args:
        networks: Classifiers, by the name of the set that each was calibrated on.
        id_test: Labelled ID samples that no network trained on.
        ood_sets: The sets to detect, by name.
        resamples: Of the bootstrap.
        score: From the logits; by default, -log of the maximum softmax probability.
        fpr_at_tpr: From ID scores and OOD scores, the FPR at a TPR of 95%.
        device: By default, the best one present.
    """

    def mean_over_sets(measure: Callable[..., float], id_scores: Tensor, *sets: Tensor) -> float:
        return float(np.mean([measure(id_scores, scores) for scores in sets]))

    def separation(prefix: str, id_scores: Tensor, *sets: Tensor) -> list[dict]:
        count = sum(map(len, sets))
        measured = []
        for metric, measure in [("auroc", metrics.auroc), ("fpr", fpr_at_tpr)]:
            statistic = partial(mean_over_sets, measure)
            interval = metrics.bootstrap(statistic, id_scores, *sets, resamples=resamples)
            measured.append(rows.row(prefix + metric, statistic(id_scores, *sets), count, interval))
        return measured

    table = []
    for trained_on, network in networks.items():
        id_logits = models.logits(network, id_test.inputs, device=device)
        measured = [rows.share("accuracy", id_logits.argmax(1) == data.labels_of(id_test))]

        id_scores = score(id_logits)
        unseen = []
        for name, x in ood_sets.items():
            ood_scores = score(models.logits(network, x, device=device))
            measured += rows.about(separation("", id_scores, ood_scores), ood_set=name)
            if name != trained_on and data.is_natural(name):
                unseen.append(ood_scores)
        if unseen:
            measured += separation("unseen_", id_scores, *unseen)

        table += rows.about(measured, outliers=trained_on, ood_set="")
    return rows.table(table)

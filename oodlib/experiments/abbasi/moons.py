"""Fig. 1 of Abbasi et al."""

from collections.abc import Mapping

import pandas as pd
from torch import Tensor, nn

from oodlib import data, models
from oodlib.results import rows


def moons_table(
    networks: Mapping[str, nn.Module],
    id_test: data.Samples,
    probes: Tensor,
    *,
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 1 of Abbasi et al.: what each network does with ID points, and with far-away probes.

    Args:
        networks: Classifiers with or without a dustbin, by the outliers that each trained on.
        id_test: Labelled ID points that no network trained on.
        probes: OOD points.
        device: By default, the best one present.
    """
    dustbin = len(id_test.classes)
    table = []
    for name, network in networks.items():
        predictions = models.logits(network, id_test.inputs, device=device).argmax(1)
        measured = rows.outcomes(predictions, id_test)

        probabilities = models.logits(network, probes, device=device).softmax(1)
        confidence, probe_classes = probabilities.max(1)
        rejected = int((probe_classes == dustbin).sum())
        measured.append(rows.row("probes_rejected", rejected, len(probes)))
        measured.append(rows.row("probe_confidence", float(confidence.mean()), len(probes)))

        table += rows.about(measured, outliers=name)
    return rows.table(table)

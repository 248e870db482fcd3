"""Tables 1, 2, 5, 6 and 7 of Song et al."""

from collections.abc import Mapping

import pandas as pd
from torch import Tensor

from oodlib import data, detectors, models
from oodlib.results import rows


def detection_table(
    systems: Mapping[str, detectors.System],
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    accuracy_test: data.Samples | None = None,
    resamples: int = 500,
    device: str | None = None,
) -> pd.DataFrame:
    """Table 1 of Song et al.: each detector's FPR and AUROC on clean OOD inputs.

    With other networks or another task it is their Table 2, 5, 6 or 7.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        id_test: ID samples that nothing was trained or calibrated on. Without labels, they give no
            accuracy.
        ood_sets: The sets to detect, by name.
        accuracy_test: More ID samples, for the accuracy alone, which is cheap to measure.
        resamples: Of the bootstrap.
        device: Of the classifiers; by default, the best one present.
    """
    labelled = id_test if accuracy_test is None else accuracy_test
    table = []
    with models.shared_passes():  # a network runs once on a batch, however many detectors read it
        for name, (detector, classifier) in systems.items():
            if detector.threshold is None:
                raise ValueError(f"{name} has no threshold: call calibrate(x) first.")
            id_scores = detector.score(id_test.inputs)
            ood_scores = {ood_set: detector.score(x) for ood_set, x in ood_sets.items()}
            accepted = {
                ood_set: scores <= detector.threshold for ood_set, scores in ood_scores.items()
            }

            measured = []
            if labelled.labels is not None:
                predictions = models.logits(classifier, labelled.inputs, device=device).argmax(1)
                measured.append(rows.share("accuracy", predictions == labelled.labels))
            measured.append(rows.share("tpr", id_scores <= detector.threshold))
            measured += rows.shares_by_set("fpr", accepted, resamples)
            for ood_set, scores in ood_scores.items():
                measured.append({"ood_set": ood_set} | rows.auroc(id_scores, scores, resamples))
            table += rows.about(measured, detector=name, ood_set="")
    return rows.table(table)

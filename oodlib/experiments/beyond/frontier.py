"""Where each system stands between detecting clean outliers and resisting attacked ones."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from torch import Tensor

from oodlib import data, detectors, models
from oodlib.experiments import song
from oodlib.results import rows


def frontier_table(
    systems: Mapping[str, detectors.System],
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    attack_samples: int = 200,
    resamples: int = 500,
    device: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Each system's clean FPR, the attack's success against it, and its accuracy as a whole.

    That `system_accuracy` is the share of all ID inputs that are both accepted and classified
    rightly, so a system cannot gain by turning away the hard ones.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        id_test: Labelled ID samples that nothing was trained or calibrated on.
        ood_sets: The sets to detect, by name.
        attack_samples: How many inputs of each set are attacked.
        resamples: Of the bootstrap.
        device: By default, the best one present.
        **options: Of `song.attack_table`, such as `attack`, `epsilon`, `steps` and `seed`.
    """
    clean = song.detection_table(systems, id_test, ood_sets, resamples=resamples, device=device)
    attacked = song.attack_table(
        systems,
        {name: x[:attack_samples] for name, x in ood_sets.items()},
        num_classes=len(id_test.classes),
        resamples=resamples,
        device=device,
        **options,
    )

    whole = []
    for name, (detector, classifier) in systems.items():
        predictions = models.logits(classifier, id_test.inputs, device=device).argmax(1)
        served = detector.accepts(id_test.inputs) & (predictions == data.labels_of(id_test))
        whole += rows.about([rows.share("system_accuracy", served)], detector=name, ood_set="")
    return pd.concat([clean, attacked, rows.table(whole)], ignore_index=True)

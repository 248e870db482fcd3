"""The check that adversarial training worked, for Tables 4, 5 and 7 of Song et al."""

from collections.abc import Mapping

import pandas as pd

from oodlib import attacks, data, detectors, models
from oodlib.results import rows


def pgd_accuracy_table(
    systems: Mapping[str, detectors.System],
    id_test: data.Samples,
    *,
    epsilon: float = 8 / 255,
    steps: int = 20,
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """The share of ID inputs that each system's classifier still gets right under untargeted PGD.

    Args:
        systems: Detectors with their classifiers, by name. The detectors play no part.
        id_test: The labelled ID samples to attack.
        epsilon: The budget, in pixel units.
        steps: Of the attack.
        seed: Fixes its random start.
        device: By default, the best one present.
    """
    table = []
    for name, (_, classifier) in systems.items():
        attacked = attacks.pgd(
            classifier,
            id_test.inputs,
            data.labels_of(id_test),
            epsilon=epsilon,
            steps=steps,
            seed=seed,
            device=device,
        )
        predictions = models.logits(classifier, attacked, device=device).argmax(1)
        accuracy = rows.share("pgd_accuracy", predictions == data.labels_of(id_test))
        table += rows.about([accuracy], detector=name, ood_set="")
    return rows.table(table)

"""Tables 3 and 4 of Song et al."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import pandas as pd
from torch import Tensor

from oodlib import attacks, detectors
from oodlib.results import rows


def attack_table(
    systems: Mapping[str, detectors.System],
    ood_sets: Mapping[str, Tensor],
    *,
    num_classes: int,
    attack: Callable = attacks.open_world,
    resamples: int = 500,
    seed: int = 0,
    device: str | None = None,
    **options: object,
) -> pd.DataFrame:
    """Table 3 of Song et al.: the end-to-end attack on every system, from every OOD set.

    With adversarially trained classifiers it is their Table 4.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        ood_sets: The inputs to attack, by the name of their set.
        num_classes: The number of ID classes. Each input gets one at random as its target.
        attack: A function with the arguments and the result of `attacks.open_world`.
        resamples: Of the bootstrap.
        seed: Fixes the targets and the random starts.
        device: By default, the best one present.
        **options: Of the attack, such as `epsilon`, `steps`, `lambdas` and `loss`.
    """
    table = []
    for name, (detector, classifier) in systems.items():
        hits: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for ood_set, x in ood_sets.items():
            targets = attacks.random_targets(len(x), num_classes, seed=seed)
            result = attack(detector, classifier, x, targets, seed=seed, device=device, **options)
            attempts = result.by_lambda.values()
            best = max(attempts, key=lambda one: (one.ow_tsr, one.fpr), default=result)
            hits["clean_fpr"][ood_set] = result.clean.accepted
            hits["attacked_fpr"][ood_set] = result.accepted
            hits["perturbed_fpr"][ood_set] = best.accepted  # with no fallback on the clean input
            hits["worst_fpr"][ood_set] = result.ever_accepted
            hits["ow_tsr"][ood_set] = result.succeeded

        for metric, by_set in hits.items():
            table += rows.about(rows.shares_by_set(metric, by_set, resamples), detector=name)
    return rows.table(table)

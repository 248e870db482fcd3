"""How the end-to-end attack's success depends on its budget and on λ."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from torch import Tensor

from oodlib import attacks, detectors
from oodlib.results import rows


def strength_table(
    systems: Mapping[str, detectors.System],
    ood_sets: Mapping[str, Tensor],
    *,
    num_classes: int,
    epsilons: Sequence[float],
    attack: Callable = attacks.open_world,
    seed: int = 0,
    device: str | None = None,
    **options: object,
) -> pd.DataFrame:
    """The attack's OW-TSR at each of `epsilons` and, at the largest, for each λ on its own.

    The other arguments are those of `song.attack_table`.
    """
    options |= {"seed": seed, "device": device}
    table = []
    for name, system in systems.items():
        for ood_set, x in ood_sets.items():
            targets = attacks.random_targets(len(x), num_classes, seed=seed)
            measured = []
            for epsilon in sorted(set(epsilons)):
                is_largest = epsilon == max(epsilons)
                result = attack(
                    *system, x, targets, epsilon=epsilon, every_lambda=is_largest, **options
                )
                measured.append({"epsilon": epsilon} | rows.share("ow_tsr", result.succeeded))
                if not is_largest:
                    continue
                for weight, verdict in result.by_lambda.items():
                    goals = [
                        rows.share("lambda_ow_tsr", verdict.succeeded),
                        rows.share("lambda_accepted", verdict.accepted),
                        rows.share("lambda_on_target", verdict.on_target),
                    ]
                    measured += rows.about(goals, epsilon=epsilon, attack_lambda=weight)
            table += rows.about(measured, detector=name, ood_set=ood_set)
    return rows.table(table)

"""How the end-to-end attack's success depends on its budget and on λ."""

from collections.abc import Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor

from oodlib import attacks, detectors
from oodlib.results import rows


def strength_table(
    systems: Mapping[str, detectors.System],
    ood_sets: Mapping[str, Tensor],
    *,
    num_classes: int,
    epsilons: Sequence[float],
    steps: int = 100,
    lambdas: Sequence[float] = (0, 0.01, 0.1, 1, 10, 100),
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """The attack's OW-TSR at each of `epsilons` and, at the largest, for each λ on its own.

    The other arguments are those of `song.attack_table`.
    """
    table = []
    for name, (detector, classifier) in systems.items():
        for ood_set, x in ood_sets.items():
            generator = torch.Generator().manual_seed(seed)
            targets = torch.randint(num_classes, (len(x),), generator=generator)
            measured = []
            for epsilon in sorted(set(epsilons)):
                is_largest = epsilon == max(epsilons)
                result = attacks.open_world(
                    detector,
                    classifier,
                    x,
                    targets,
                    epsilon=epsilon,
                    steps=steps,
                    lambdas=lambdas,
                    every_lambda=is_largest,
                    seed=seed,
                    device=device,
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

"""What each amount of adversarial training gains, and what it costs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from torch import Tensor

from oodlib import data, detectors
from oodlib.experiments import song


def tradeoff_table(
    systems_by_budget: Mapping[float, Mapping[str, detectors.System]],
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    pgd_test: data.Samples,
    attack_sets: Mapping[str, Tensor],
    epsilon: float = 8 / 255,
    resamples: int = 500,
    seed: int = 0,
    device: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Clean detection, PGD-20 accuracy and the attack's success, for each training budget.

    Args:
        systems_by_budget: For each ε of adversarial training, the systems that it gave.
        id_test: Labelled ID samples, for clean detection.
        ood_sets: OOD inputs, for clean detection.
        pgd_test: The ID samples to attack with PGD-20.
        attack_sets: The OOD inputs to attack end to end.
        epsilon: The attackers' budget, which is the same for every system.
        resamples: Of the bootstrap.
        seed: Fixes the attacks' targets and random starts.
        device: By default, the best one present.
        **options: Of `song.attack_table`, such as `attack`, `steps` and `lambdas`.
    """
    tables = []
    for training_epsilon, systems in systems_by_budget.items():
        clean = song.detection_table(systems, id_test, ood_sets, resamples=resamples, device=device)
        accuracy = song.pgd_accuracy_table(
            systems, pgd_test, epsilon=epsilon, seed=seed, device=device
        )
        attacked = song.attack_table(
            systems,
            attack_sets,
            num_classes=len(id_test.classes),
            epsilon=epsilon,
            resamples=resamples,
            seed=seed,
            device=device,
            **options,
        )
        table = pd.concat([clean, accuracy, attacked])
        table.insert(0, "training_epsilon", training_epsilon)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)

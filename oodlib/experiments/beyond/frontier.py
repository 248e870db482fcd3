"""Where each system stands between detecting clean outliers and resisting attacked ones."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from oodlib import attacks, data, detectors, models
from oodlib.experiments import song
from oodlib.results import rows


def frontier_table(
    systems: Mapping[str, detectors.System],
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    attack: Callable = attacks.open_world,
    attack_samples: int = 200,
    resamples: int = 500,
    seed: int = 0,
    device: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Each system's clean FPR, the attack's success against it, and its accuracy as a whole.

    That `system_accuracy` is the share of all ID inputs that are both accepted and classified
    rightly, so a system cannot gain by turning away the hard ones. The attack first aims at random
    classes. `worst_target_ow_tsr` then aims every input at the class that it reached most often.
    `attacked_tpr` is the share of ID inputs still accepted under `attacks.false_alarms`.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        id_test: Labelled ID samples that nothing was trained or calibrated on.
        ood_sets: The sets to detect, by name.
        attack: A function with the arguments and the result of `attacks.open_world`.
        attack_samples: How many inputs of each set are attacked, and twice as many ID ones.
        resamples: Of the bootstrap.
        seed: Fixes the targets and the random starts.
        device: By default, the best one present.
        **options: Of the attack, such as `epsilon`, `steps` and `lambdas`.
    """
    clean = song.detection_table(systems, id_test, ood_sets, resamples=resamples, device=device)
    to_attack = [inputs[:attack_samples] for inputs in ood_sets.values()]
    x = torch.cat(to_attack)
    targets = attacks.random_targets(len(x), len(id_test.classes), seed=seed)
    options |= {"seed": seed, "device": device}
    budget = {key: options[key] for key in options.keys() & {"epsilon", "steps", "seed", "device"}}

    table = []
    for name, (detector, classifier) in systems.items():
        result = attack(detector, classifier, x, targets, **options)
        success_by_target = pd.Series(result.succeeded).groupby(targets.numpy()).mean()
        worst_target = torch.full_like(targets, int(success_by_target.idxmax()))
        focused = attack(detector, classifier, x, worst_target, **options)
        hits = {
            "attacked_fpr": result.accepted,
            "worst_fpr": result.ever_accepted | focused.ever_accepted,
            "ow_tsr": result.succeeded,
            "worst_target_ow_tsr": focused.succeeded,
        }
        for metric, own in hits.items():
            by_set = dict(zip(ood_sets, own.split(list(map(len, to_attack))), strict=True))
            table += rows.about(rows.shares_by_set(metric, by_set, resamples), detector=name)

        predictions = models.logits(classifier, id_test.inputs, device=device).argmax(1)
        served = detector.accepts(id_test.inputs) & (predictions == data.labels_of(id_test))
        alarms = attacks.false_alarms(detector, id_test.inputs[: 2 * attack_samples], **budget)
        on_id_data = [
            rows.share("system_accuracy", served),
            rows.share("attacked_tpr", detector.accepts(alarms)),
        ]
        table += rows.about(on_id_data, detector=name, ood_set="")
    return pd.concat([clean, rows.table(table)], ignore_index=True)

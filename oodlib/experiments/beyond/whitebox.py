"""The A-CNNs of Abbasi et al. under the white-box attack of Song et al."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor, nn

from oodlib import attacks, data, detectors, models
from oodlib.results import rows


def whitebox_table(
    a_cnns: Mapping[str, nn.Module],
    surrogate: nn.Module,
    id_validation: Tensor,
    id_test: data.Samples,
    ood_inputs: Tensor | None,
    *,
    epsilons: Sequence[float],
    attack: Callable = attacks.open_world,
    lambdas: Sequence[float] = (0, 0.1, 1),
    seed: int = 0,
    device: str | None = None,
    **options: object,
) -> pd.DataFrame:
    """How often each A-CNN, at 95% TPR, accepts an attacked input and gives it a wrong class.

    The white-box attack must reach a random target. For black-box FGS any wrong class will do.

    Args:
        a_cnns: A-CNNs, by the name of the set that each trained on.
        surrogate: The black-box attacker's own network.
        id_validation: The ID inputs that set each threshold.
        id_test: The labelled ID samples that both attacks start from.
        ood_inputs: Any OOD inputs, from no training set, for the white-box attack to start from.
        epsilons: The budgets, in pixel units.
        attack: The white-box attack.
        lambdas: Its weights of the dustbin's term.
        seed: Fixes its targets and random starts.
        device: By default, the best one present.
        **options: Its other options, such as `steps` and `loss`.
    """
    num_classes, labels = len(id_test.classes), data.labels_of(id_test)
    generator = torch.Generator().manual_seed(seed)
    shifts = torch.randint(1, num_classes, (len(id_test),), generator=generator)
    starts = {"whitebox_id": (id_test.inputs, (shifts + labels) % num_classes)}  # a wrong class
    if ood_inputs is not None:
        any_class = torch.randint(num_classes, (len(ood_inputs),), generator=generator)
        starts["whitebox_ood"] = (ood_inputs, any_class)

    options |= {"lambdas": lambdas, "seed": seed, "device": device}
    table = []
    for name, a_cnn in a_cnns.items():
        detector = detectors.Dustbin(a_cnn, device=device).calibrate(id_validation, rule="papers")
        for epsilon in sorted(set(epsilons)):
            examples = attacks.fgs(
                surrogate, id_test.inputs, labels, epsilon=epsilon, device=device
            )
            predictions = models.logits(a_cnn, examples, device=device)[:, :num_classes].argmax(1)
            fooled = detector.accepts(examples) & (predictions != labels)
            measured = [rows.share("blackbox_id", fooled)]
            for metric, (x, targets) in starts.items():
                result = attack(detector, a_cnn, x, targets, epsilon=epsilon, **options)
                measured.append(rows.share(metric, result.succeeded))
            table += rows.about(measured, outliers=name, epsilon=epsilon)
    return rows.table(table)

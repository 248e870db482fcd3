"""Fig. 5a and 5c of Abbasi et al., for every candidate."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from torch import Tensor, nn

from oodlib import attacks, data, models
from oodlib.results import rows


def transfer_table(
    networks: Mapping[str, nn.Module],
    surrogate: nn.Module,
    clean: data.Samples,
    *,
    alphas: Sequence[float],
    attack: Callable[..., Tensor] = attacks.fgs,
    device: str | None = None,
) -> pd.DataFrame:
    """Each network's accuracy, rejection and error on black-box FGS examples of each size.

    Args:
        networks: Classifiers with or without a dustbin, by the outliers that each trained on.
        surrogate: The attacker's own network, which gives the gradients.
        clean: The labelled ID samples to attack.
        alphas: The sizes of the attack, in pixel units.
        attack: Makes the examples, from the arguments of `attacks.fgs`.
        device: By default, the best one present.
    """
    labels = data.labels_of(clean)
    table = []
    for alpha in alphas:
        examples = attack(surrogate, clean.inputs, labels, epsilon=alpha, device=device)
        for trained_on, network in networks.items():
            predictions = models.logits(network, examples, device=device).argmax(1)
            table += rows.about(rows.outcomes(predictions, clean), outliers=trained_on, alpha=alpha)
    return rows.table(table)

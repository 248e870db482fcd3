"""Fig. 5 of Abbasi et al."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from torch import Tensor, nn

from oodlib import attacks, coverage, data, models
from oodlib.results import rows


def fgs_table(
    vanilla: nn.Module,
    a_cnns: Mapping[str, nn.Module],
    surrogate: nn.Module,
    clean: data.Samples,
    reference: Tensor,
    best_outliers: Tensor,
    *,
    most: str,
    least: str,
    alphas: Sequence[float],
    k: int = 4,
    standardize: bool = True,
    attack: Callable[..., Tensor] = attacks.fgs,
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 5 of Abbasi et al.: three networks' errors on black-box FGS examples, and their CD.

    Args:
        vanilla: An ordinary classifier. CD is measured in its features.
        a_cnns: The A-CNNs of the sets `most` and `least`, by those names.
        surrogate: The attacker's own network, which gives the gradients.
        clean: The labelled ID samples to attack.
        reference: Other ID inputs, to which CD is measured. An attacked image among them would be
            its own nearest neighbour.
        best_outliers: The most protective set, whose CD is given for comparison.
        most: The name of the most protective set.
        least: The name of the least protective one.
        alphas: The sizes of the attack, in pixel units.
        k: The neighbours of each example, for CD.
        standardize: Give CD in units of the spread of the ID features.
        attack: Makes the examples, from the arguments of `attacks.fgs`.
        device: By default, the best one present.
    """
    victims = [
        ("vanilla", "", vanilla),
        ("most", most, a_cnns[most]),
        ("least", least, a_cnns[least]),
    ]
    id_features = models.features(vanilla, reference, device=device)

    def coverage_distance(x: Tensor) -> list[dict]:
        features, predictions = models.embed(vanilla, x, device=device)
        measured = coverage.measure(
            id_features, features, predictions, len(clean.classes), k=k, standardize=standardize
        )
        return [rows.row("cd", measured.cd, len(x))]

    outlier_distance = coverage_distance(best_outliers)
    table = []
    for alpha in alphas:
        examples = attack(
            surrogate, clean.inputs, data.labels_of(clean), epsilon=alpha, device=device
        )
        for series, trained_on, network in victims:
            predictions = models.logits(network, examples, device=device).argmax(1)
            measured = rows.outcomes(predictions, clean)
            table += rows.about(measured, series=series, outliers=trained_on, alpha=alpha)
        table += rows.about(coverage_distance(examples), series="fgs", outliers="", alpha=alpha)
        table += rows.about(outlier_distance, series="most-protective", outliers=most, alpha=alpha)
    return rows.table(table)

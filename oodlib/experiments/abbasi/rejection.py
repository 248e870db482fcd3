"""Fig. 4 and Table 1 of Abbasi et al."""

from collections.abc import Callable, Mapping

import pandas as pd
from torch import Tensor, nn

from oodlib import data, metrics, models
from oodlib.results import rows


def rejection_table(
    networks: Mapping[str, nn.Module],
    id_validation: Tensor,
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    resamples: int = 500,
    score: Callable[[Tensor], Tensor] = lambda logits: logits[:, -1] - logits[:, :-1].amax(1),
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 4 and Table 1 of Abbasi et al.: how much of each OOD set each A-CNN rejects.

    "ood_rejection" follows the paper's rule: reject when the dustbin wins. "matched_rejection"
    moves each network's threshold until it keeps 95% of `id_validation`. Both are averaged over
    the sets that are not noise ("mean"), and over those that it did not train on ("unseen").

    Args:
        networks: A-CNNs, by the set that each trained on. One with no dustbin gets only ID rates.
        id_validation: ID inputs that no network trained on.
        id_test: Other such inputs, with their labels.
        ood_sets: The sets to reject, by name.
        resamples: Of the bootstrap.
        score: From the logits; by default, the dustbin's lead over the other classes.
        device: By default, the best one present.
    """

    def lead(a_cnn: nn.Module, x: Tensor) -> Tensor:
        return score(models.logits(a_cnn, x, device=device))

    natural = [name for name in ood_sets if data.is_natural(name)]
    table = []
    for trained_on, network in networks.items():
        id_logits = models.logits(network, id_test.inputs, device=device)
        measured = rows.outcomes(id_logits.argmax(1), id_test)

        has_dustbin = id_logits.shape[1] > len(id_test.classes)
        if has_dustbin:
            leads = {name: lead(network, x) for name, x in ood_sets.items()}
            matched = metrics.threshold(lead(network, id_validation), tpr=0.95, rule="papers")
            for metric, threshold in [("ood_rejection", 0.0), ("matched_rejection", matched)]:
                rejected = {name: leads[name] > threshold for name in ood_sets}
                for name in ood_sets:
                    measured.append({"ood_set": name} | rows.share(metric, rejected[name]))
                on_natural = [rejected[name] for name in natural]
                on_unseen = [rejected[name] for name in natural if name != trained_on]
                measured += rows.mean_share(f"mean_{metric}", on_natural, resamples)
                measured += rows.mean_share(f"unseen_{metric}", on_unseen, resamples)

        table += rows.about(measured, outliers=trained_on, ood_set="")
    return rows.table(table)

"""Table 2 of Abbasi et al.: one calibrated CNN for each candidate, scored by its confidence."""

from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

from oodlib import data, metrics, models, training
from oodlib.experiments import rows
from oodlib.experiments.lab import Lab, is_natural
from oodlib.experiments.rejection import id_outcomes

SEPARATION: dict[str, Callable[..., float]] = {"auroc": metrics.auroc, "fpr": metrics.fpr_at_tpr}


def _separation(lab: Lab, prefix: str, inside: Tensor, outside: list[Tensor]) -> list[rows.Row]:
    """AUROC and FPR at 95% TPR, each averaged over the sets in `outside`."""
    table = []
    for name, metric in SEPARATION.items() if outside else ():

        def mean(inside: Tensor, *outside: Tensor, metric: Callable = metric) -> float:
            return float(np.mean([metric(inside, scores) for scores in outside]))

        interval = metrics.bootstrap(mean, inside, *outside, resamples=lab.settings.resamples)
        count = sum(map(len, outside))
        table.append(rows.row(prefix + name, mean(inside, *outside), count, interval))
    return table


@models.shared_passes()
def _evaluate(lab: Lab, model: nn.Module, trained_on: str) -> list[rows.Row]:
    def score(samples: data.Samples) -> Tensor:
        logits = models.logits(model, samples.inputs, device=lab.settings.device)
        return -logits.double().log_softmax(1).amax(1)  # -log MSP

    inside = score(lab.task.test)
    outside = {name: score(samples) for name, samples in lab.test_sets.items()}
    table = id_outcomes(lab, model, lab.task.test)[:1]
    for name, scores in outside.items():
        table += rows.about(_separation(lab, "", inside, [scores]), ood_set=name)
    unseen = [scores for n, scores in outside.items() if n != trained_on and is_natural(n)]
    table += _separation(lab, "unseen_", inside, unseen)
    return rows.about(table, outliers=trained_on, ood_set="")


def calibration(lab: Lab, name: str) -> list[rows.Row]:
    """Accuracy, AUROC and FPR of one candidate's network; with no name, of the vanilla one."""
    if not name:
        return _evaluate(lab, lab.vanilla(), "")
    objective = training.Uniform(lab.candidates[name].train, **lab.mix)
    return _evaluate(lab, lab.retrain(objective), name)

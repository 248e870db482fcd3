"""Fig. 4, Table 1 and Eq. 5-8 of Abbasi et al.: one A-CNN for each candidate."""

import numpy as np
from torch import Tensor, nn

from oodlib import coverage, data, metrics, models, training
from oodlib.data.samples import labels_of
from oodlib.experiments import rows
from oodlib.experiments.lab import Lab, is_natural
from oodlib.experiments.protection import extremes


def a_cnn(lab: Lab, name: str) -> nn.Module:
    """The A-CNN trained on one candidate."""
    outliers = lab.candidates[name].train
    return lab.retrain(training.Dustbin(outliers, **lab.mix))


def _margins(lab: Lab, model: nn.Module, samples: data.Samples) -> Tensor:
    """The dustbin's lead over the best ID class. The A-CNN rejects when it is positive."""
    logits = models.logits(model, samples.inputs, device=lab.settings.device)
    return logits[:, -1] - logits[:, :-1].amax(1)


def id_outcomes(lab: Lab, model: nn.Module, samples: data.Samples) -> list[rows.Row]:
    """Accuracy, rejection and error on ID samples."""
    predictions = models.logits(model, samples.inputs, device=lab.settings.device).argmax(1)
    return rows.outcomes(predictions, labels_of(samples), len(samples.classes))


def _rejection(lab: Lab, model: nn.Module, trained_on: str) -> list[rows.Row]:
    """Rejection of each test set: by the paper's arg-max rule, and matched to 5% ID rejection."""
    margins = {name: _margins(lab, model, samples) for name, samples in lab.test_sets.items()}
    matched = metrics.threshold(_margins(lab, model, lab.task.validation))
    natural = list(filter(is_natural, margins))
    unseen = [name for name in natural if name != trained_on]
    table = []
    for metric, cut in (("ood_rejection", 0.0), ("matched_rejection", matched)):
        rejected = {name: margin > cut for name, margin in margins.items()}
        table += [{"ood_set": name} | rows.share(metric, hits) for name, hits in rejected.items()]
        for prefix, names in (("mean", natural), ("unseen", unseen)):
            groups = [rejected[name] for name in names]
            table += rows.mean_share(f"{prefix}_{metric}", groups, lab.settings.resamples)
    return table


def _criterion(lab: Lab, model: nn.Module, trained_on: str) -> list[rows.Row]:
    """Eq. 5-8, with the validation errors that the gaps hide."""
    s, candidates = lab.settings, lab.candidates

    def id_error(samples: data.Samples) -> float:
        return 1 - id_outcomes(lab, model, samples)[0]["value"]

    def ood_error(samples: data.Samples) -> float:
        return float((_margins(lab, model, samples) <= 0).double().mean())

    id_validation = id_error(lab.task.validation)
    ood_validation = [ood_error(parts.validation) for parts in candidates.values()]
    gaps = coverage.exhaustive_criterion(
        id_error(lab.task.train.draw(s.test_samples)),
        id_validation,
        ood_error(candidates[trained_on].train[: s.test_samples]),
        ood_validation,
        gap_weight=s.gap_weight,
    )
    id_count = len(lab.task.validation)
    ood_count = sum(len(parts.validation) for parts in candidates.values())
    return [
        rows.row("id_gap", gaps.inside, id_count),
        rows.row("worst_ood_gap", gaps.worst, ood_count),
        rows.row("ood_gap", gaps.outside, ood_count),
        rows.row("criterion", gaps.criterion, id_count + ood_count),
        rows.row("id_validation_error", id_validation, id_count),
        rows.row("ood_validation_error", float(np.mean(ood_validation)), ood_count),
    ]


def rejection(lab: Lab, name: str) -> list[rows.Row]:
    """Everything about one candidate's A-CNN; with no name, the vanilla network's ID rates."""
    model = a_cnn(lab, name) if name else lab.vanilla()
    with models.shared_passes():
        measured = id_outcomes(lab, model, lab.task.test)
        if name:
            measured += _rejection(lab, model, name) + _criterion(lab, model, name)
    return rows.about(measured, outliers=name, ood_set="")


def scratch(lab: Lab, series: str) -> list[rows.Row]:
    """The A-CNN of the "most" or the "least" protective set, trained from scratch."""
    name = extremes(lab)[series == "least"]
    return rows.about(rejection(lab.replace(from_scratch=True), name), series=series)

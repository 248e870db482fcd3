"""The systems that Song et al. test: a classifier, with a detector in front of it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from oodlib import data, detectors, training
from oodlib.experiments import methods, rows
from oodlib.experiments.lab import Lab

EXPOSED = ("exposed", "attacked")  # the networks of Outlier Exposure
# The authors' own training of the two detectors that need no classifier.
PAPER_OPTIONS: dict[methods.Choice, dict[str, Any]] = {
    "autoencoder": {"epochs": 400, "learning_rate": 1e-3, "batch_size": 256, "stepped": True},
    "deep-svdd": {
        "epochs": 150,
        "pretrain_epochs": 350,
        "learning_rate": 1e-4,
        "batch_size": 200,
        "stepped": True,
    },
}


def chosen(lab: Lab, default: Iterable[str]) -> list[methods.Choice]:
    """The detectors that the settings name, or else an experiment's own."""
    return list(lab.settings.methods or default)


def about(measured: list[rows.Row], choice: methods.Choice, **columns: Any) -> list[rows.Row]:
    """The rows, with columns that name the detector and say whether it is one of the six."""
    family = "six" if choice in methods.SIX else "other"
    return rows.about(measured, detector=methods.name_of(choice), family=family, **columns)


def _joined(parts: Iterable[data.Samples]) -> data.Samples:
    return data.Samples(torch.cat([part.inputs for part in parts]))


def _objective(lab: Lab, network: str) -> training.Objective:
    """Outlier Exposure trains on all the outlier sets, and the other two on the first."""
    s = lab.settings
    whole = [lab.outliers(name).train for name in lab.candidates]
    pools = [samples.draw(s.outlier_samples, seed=s.seed) for samples in whole]
    if network in EXPOSED:
        return training.Uniform(_joined(pools), weight=0.5 * s.outlier_weight, ratio=2)
    if network == "entropic":
        return training.Entropic(pools[0], objectosphere=s.objectosphere, **lab.mix)
    return training.Dustbin(pools[0], **lab.mix)


def classifier(lab: Lab, network: str = "plain", training_epsilon: float = 0) -> nn.Module:
    """A network of one of the kinds in `methods`, trained naturally or against PGD."""
    s = lab.settings

    def hardened(objective: training.Objective) -> training.Objective:
        if not training_epsilon:
            return objective
        return training.Adversarial(
            objective,
            epsilon=training_epsilon,
            steps=s.training_steps,
            attack_outliers=network == "attacked",
        )

    def train() -> nn.Module:
        if network == "plain" and not training_epsilon:
            return lab.vanilla()
        if network == "plain":
            return lab.replace(tuning_steps=s.robust_steps).retrain(hardened(training.Plain()))
        objective = hardened(_objective(lab, network))
        if s.from_scratch and network not in EXPOSED:
            return lab.train(objective)
        return lab.train(objective, start=classifier(lab, "plain", training_epsilon))

    return lab.once(("classifier", network, training_epsilon, s), train)


def _options(lab: Lab, choice: methods.Choice, count: int) -> dict[str, Any]:
    s = lab.settings
    options: dict[methods.Choice, dict[str, Any]] = {
        "odin": {"tuning_samples": s.tuning_samples},
        "mahalanobis": {"tuning_samples": s.tuning_samples},
        "knn": {"k": max(1, count // 1000)},  # the authors' 50 of 50,000, in proportion
        "autoencoder": {"seed": s.seed},
        "deep-svdd": {"seed": s.seed, "width": s.svdd_width},
    }
    return options.get(choice, {}) | (PAPER_OPTIONS.get(choice, {}) if s.paper_detectors else {})


def pipeline(
    lab: Lab, method: methods.Choice, *, training_epsilon: float = 0
) -> tuple[detectors.Detector, nn.Module]:
    """A fitted and calibrated detector, and the classifier that it guards.

    Args:
        lab: From ``configure("song")``.
        method: A detector's name, or a subclass of `detectors.Detector`.
        training_epsilon: Above 0, the classifier is trained against PGD of this size.
    """
    s, choice = lab.settings, methods.parse(method)
    model = classifier(lab, methods.find(choice).network, training_epsilon)

    def fit() -> detectors.Detector:
        train = lab.task.train.draw(s.fit_samples, seed=s.seed)
        sets = lab.validation_sets.values()
        outliers = _joined(sets) if sets else None
        options = _options(lab, choice, len(train))
        return methods.fit(
            choice, model, train, lab.task.validation, outliers, options=options, device=s.device
        )

    return lab.once(("detector", choice, training_epsilon, s), fit), model

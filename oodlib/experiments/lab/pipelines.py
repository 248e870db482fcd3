"""The systems that Song et al. test, as a profile describes them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import nn

from oodlib import data, detectors, models, store, training
from oodlib.arguments import specs
from oodlib.arguments.specs import Spec
from oodlib.detectors import methods
from oodlib.experiments.lab import objectives, shipping
from oodlib.experiments.lab.lab import Lab
from oodlib.models import published

#: The kinds of network that Outlier Exposure trains.
EXPOSED = ("exposed", "attacked")
MATCHING_TRIALS = 6
#: The authors' own training of the two detectors that need no classifier.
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


def systems(
    lab: Lab,
    default: Iterable[methods.Choice] = (),
    *,
    training_epsilon: float = 0,
    baselines: bool = False,
    controls: bool = False,
) -> dict[str, detectors.System]:
    """The `pipeline` of each detector in the setting `methods`, by name.

    Each loss in the setting `objective` adds systems whose classifier is trained with it: one for
    each detector in `methods` that reads a plain classifier, or else for the maximum softmax.

    Args:
        lab: From ``configure("song")``.
        default: The detectors to use where `methods` names none.
        training_epsilon: Above 0, the classifiers are trained against PGD of this size.
        baselines: Add those of the setting `baselines`, as a table on clean inputs does.
        controls: Build each system in its own `matched` lab.
    """
    choices = chosen(lab, default)
    if baselines:
        choices = list(dict.fromkeys([*choices, *lab.settings.baselines]))
    specs.check_names_differ("detector", [methods.name_of(choice) for choice in choices])
    if not choices:
        raise ValueError("Name some detectors: in the setting methods, or as the default.")
    built = {}
    for choice in choices:
        own_lab = matched(lab, choice) if controls else lab
        system = pipeline(own_lab, choice, training_epsilon=training_epsilon)
        built[methods.name_of(choice)] = system
    return built


def chosen(lab: Lab, default: Iterable[methods.Choice]) -> list[methods.Choice]:
    """The rows of a table of detectors: `methods` or else `default`, then each `objective`'s."""
    settings = lab.settings
    choices = list(dict.fromkeys(map(methods.parse, settings.methods or default)))
    readers = [choice for choice in settings.methods if _reads_a_plain_classifier(choice)]
    for objective in settings.objective:
        usual = "a-cnn" if objectives.adds_dustbin(objective) else "msp"
        for reader in readers or [usual]:
            choices.append(replace(methods.as_variant(reader), objective=objective))
    return choices


def _reads_a_plain_classifier(choice: methods.Choice) -> bool:
    method = methods.find(choice)
    return method.network == "plain" and not method.standalone


def pipeline(lab: Lab, method: methods.Choice, *, training_epsilon: float = 0) -> detectors.System:
    """A fitted and calibrated detector, and the classifier that it guards.

    Args:
        lab: From ``configure("song")``.
        method: A detector's name with any options, as "knn k=10"; or a subclass of
            `detectors.Detector`.
        training_epsilon: Above 0, the classifier is trained against PGD of this size.
    """
    settings = lab.settings
    choice = methods.parse(method)
    variant = methods.as_variant(choice)
    network = _classifier_for(lab, choice, training_epsilon)
    train = lab.task.train.draw(settings.fit_samples, seed=settings.seed)
    options = _options(lab, variant.base, len(train))
    kind = lab.class_for(methods.find(choice).kind)
    describe = partial(shipping.of_detector, lab, kind, options | {**variant.options}, len(train))
    if methods.find(choice).standalone and (name := shipping.find(lab, describe)):
        detector = detectors.pretrained(name, device=settings.device)
        detector.calibrate(lab.task.validation.inputs, rule="papers")
    else:
        validation_sets = lab.validation_sets
        outliers = _pooled(validation_sets.values()) if validation_sets else None
        detector = store.fit(
            choice,
            network,
            train,
            lab.task.validation,
            outliers,
            options=options,
            device=settings.device,
            kind=kind,
        )
    if methods.find(choice).standalone:
        lab._logged(detector.model, f"{kind.__name__}, seed {settings.seed}")
    return detectors.System(detector, network)


def _classifier_for(lab: Lab, choice: methods.Choice, training_epsilon: float = 0) -> nn.Module:
    if objective := methods.as_variant(choice).objective:
        return _trained_with(lab, objective, training_epsilon)
    return classifier(lab, methods.find(choice).network, training_epsilon)


def classifier(lab: Lab, kind: methods.NetworkKind, training_epsilon: float = 0) -> nn.Module:
    """A network of one kind, trained naturally or, with a `training_epsilon`, against PGD."""
    if kind == "plain" and not training_epsilon:
        return lab.vanilla()
    if kind == "plain" and lab.settings.robust_network and training_epsilon == lab.settings.epsilon:
        return lab.replace(network=lab.settings.robust_network).vanilla()
    train = partial(_retrained, lab, kind, training_epsilon)
    if isinstance(lab.settings.network, str):
        return train()
    return lab._trained_once((kind, training_epsilon), train)


def _retrained(lab: Lab, kind: methods.NetworkKind, training_epsilon: float) -> nn.Module:
    settings = lab.settings
    objective = _objective(lab, kind)
    if training_epsilon:
        objective = lab.class_for(training.Adversarial)(
            objective,
            epsilon=training_epsilon,
            steps=settings.training_steps,
            attack_outliers=kind == "attacked",
        )
    if kind == "plain":
        return _hardening(lab).retrain(objective)
    if settings.from_scratch and kind not in (*EXPOSED, "tuned"):  # those are always fine-tuned
        return lab.train(objective)
    return lab.train(objective, start=classifier(lab, "plain", training_epsilon))


def _hardening(lab: Lab) -> Lab:
    """The lab whose fine-tuning turns a natural network into a robust one."""
    return lab.replace(tuning_steps=lab.settings.robust_steps)


def _trained_with(lab: Lab, own: Spec, training_epsilon: float) -> nn.Module:
    """The classifier of an objective of the user's own.

    One with outliers is trained as Agnostophobia is. One without takes the place of cross-entropy
    from the start, except in a published network, which is fine-tuned.
    """
    settings = lab.settings

    def train() -> nn.Module:
        objective = objectives.build(own, outliers=lambda: _pooled(_outlier_sets(lab)))
        has_outliers = objective.outlier_pool() is not None
        if training_epsilon:
            objective = lab.class_for(training.Adversarial)(
                objective, epsilon=training_epsilon, steps=settings.training_steps
            )
        if settings.from_scratch:
            return lab.train(objective)
        if has_outliers:
            return lab.train(objective, start=classifier(lab, "plain", training_epsilon))
        if training_epsilon:
            return _hardening(lab).train(objective, start=_trained_with(lab, own, 0))
        is_published = settings.network in published.NETWORKS
        return lab.train(objective, start=lab.vanilla() if is_published else None)

    return lab._trained_once((own, training_epsilon), train)


def matched(lab: Lab, method: methods.Choice = "msp") -> Lab:
    """The lab in which a detector's natural classifier is only as accurate as its robust one here.

    It trains less. Its epochs are found by bisection, on a log scale, and judged on the validation
    split, after any fine-tuning that the detector needs.
    """
    validation = lab.task.validation

    def accuracy(lab: Lab, training_epsilon: float = 0) -> float:
        network = _classifier_for(lab, methods.parse(method), training_epsilon)
        logits = models.logits(network, validation.inputs, device=lab.settings.device)
        return float((logits.argmax(1) == data.labels_of(validation)).double().mean())

    wanted = accuracy(lab, lab.settings.epsilon)
    if listed := published.NETWORKS.get(str(lab.settings.network)):
        lab = lab.replace(network=listed.architecture, validate_on_test=True)
    most = lab._plan(None, lab.settings.seed)[1].epochs
    fewest = most / 256
    misses = {}
    for _ in range(MATCHING_TRIALS):
        epochs = math.sqrt(fewest * most)
        reached = accuracy(lab.replace(epochs=epochs))
        misses[epochs] = abs(reached - wanted)
        if reached < wanted:
            fewest = epochs
        else:
            most = epochs
    return lab.replace(epochs=min(misses, key=misses.__getitem__))


def _pooled(sets: Iterable[data.Samples]) -> data.Samples:
    return data.Samples(torch.cat([samples.inputs for samples in sets]))


def _outlier_sets(lab: Lab) -> list[data.Samples]:
    settings = lab.settings
    return [
        lab.outliers(name).train.draw(settings.outlier_samples, seed=settings.seed)
        for name in lab.candidates
    ]


def exposure(lab: Lab) -> training.Uniform:
    """The loss of Outlier Exposure, with its authors' weight and ratio."""
    weight = 0.5 * lab.settings.outlier_weight
    return lab.class_for(training.Uniform)(_pooled(_outlier_sets(lab)), weight=weight, ratio=2)


def _objective(lab: Lab, kind: methods.NetworkKind) -> training.Objective:
    """Outlier Exposure trains on all the outlier sets; Agnostophobia and the A-CNN on the first."""
    if kind in ("plain", "tuned"):
        return training.Plain()
    if kind in EXPOSED:
        return exposure(lab)
    settings = lab.settings
    sets = _outlier_sets(lab)
    if kind == "entropic":
        return lab.class_for(training.Entropic)(
            sets[0], objectosphere=settings.objectosphere, **lab.mix
        )
    return lab.class_for(training.Dustbin)(sets[0], **lab.mix)


def _options(lab: Lab, choice: methods.Choice, fit_count: int) -> dict[str, Any]:
    """The options that the profile gives one detector, which is fitted on `fit_count` samples."""
    settings = lab.settings
    if choice in ("odin", "mahalanobis"):
        return {"tuning_samples": settings.tuning_samples}
    if choice == "knn":
        return {"k": max(1, fit_count // 1000)}  # the authors' 50 of 50,000, in proportion
    if choice not in PAPER_OPTIONS:
        return {}
    options: dict[str, Any] = {"seed": settings.seed}
    if choice == "deep-svdd":
        options["width"] = settings.svdd_width
    if settings.paper_detectors:
        options |= PAPER_OPTIONS[choice]
    return options

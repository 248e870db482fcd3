"""The arguments that a profile gives the tables of detectors: Song et al., and ours."""

import math
from collections.abc import Callable, Iterable
from functools import partial

from torch import Tensor

from oodlib import data, detectors
from oodlib.detectors import methods
from oodlib.experiments import beyond, song
from oodlib.experiments.running import pipelines
from oodlib.experiments.running.bindings.experiment import Call, Part, inputs_of
from oodlib.experiments.running.lab import Lab
from oodlib.results import rows

STRENGTH_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of `epsilon`


def each_detector(default: Iterable[str], training_share: float = 0) -> Callable[[Lab], list[Part]]:
    """A part for each detector in `methods` or, where that is empty, in `default`."""

    def parts(lab: Lab) -> list[Part]:
        choices = lab.settings.methods or default
        return [Part(method=choice, training_share=training_share) for choice in choices]

    return parts


def natural_and_robust(lab: Lab) -> list[Part]:
    return [
        Part(method=choice, training_share=share, columns={"training": training})
        for training, share in [("natural", 0), ("robust", 1)]
        for choice in lab.settings.methods or methods.WITH_CLASSIFIER
    ]


def each_training_budget(lab: Lab) -> list[Part]:
    shares = sorted(lab.settings.training_shares) if lab.settings.epsilon else [0]
    return [
        Part(method=choice, training_share=share)
        for choice in lab.settings.methods or ["msp"]
        for share in shares
    ]


def attacked_exposure(lab: Lab) -> list[Part]:
    return [Part(method="attacked-exposure", training_share=1, columns={"training": "robust"})]


def _training_epsilon(lab: Lab, part: Part) -> float:
    return part.training_share * lab.settings.epsilon if part.training_share else 0.0


def _system(lab: Lab, part: Part) -> dict[str, detectors.System]:
    system = pipelines.pipeline(lab, part.method, training_epsilon=_training_epsilon(lab, part))
    return {methods.name_of(part.method): system}


def _id_test(lab: Lab) -> data.Samples:
    return lab.task.test.draw(2 * lab.settings.test_samples)


def _natural_attack_sets(lab: Lab) -> dict[str, Tensor]:
    """The sets to attack that are not noise or, if there are none, all of them."""
    sets = inputs_of(lab.attack_sets)
    return {name: x for name, x in sets.items() if data.is_natural(name)} or sets


def _attack_on(lab: Lab, part: Part, ood_sets: dict[str, Tensor]) -> Call:
    settings = lab.settings
    return partial(
        song.attack_table,
        _system(lab, part),
        ood_sets,
        num_classes=len(lab.task.train.classes),
        epsilon=settings.epsilon,
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )


def detection(lab: Lab, part: Part) -> list[Call]:
    call = partial(
        song.detection_table,
        _system(lab, part),
        _id_test(lab),
        inputs_of(lab.test_sets),
        resamples=lab.settings.resamples,
        device=lab.settings.device,
    )
    return [call]


def architecture(lab: Lab, part: Part) -> list[Call]:
    """`detection`, on the second network."""
    settings = lab.settings
    second = lab.replace(network=settings.second_network, epochs=settings.second_epochs)
    return detection(second, part)


def resizing(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    large_sets = inputs_of(lab.large_sets)
    if not large_sets:
        about = {"detector": methods.name_of(part.method), "ood_set": settings.resize_set}
        return [partial(rows.table, [about | rows.row("missing", math.nan, 0)])]
    call = partial(
        beyond.resizing_table,
        _system(lab, part),
        large_sets,
        size=settings.size,
        resamples=settings.resamples,
    )
    return [call]


def corruption(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    if lab.task.sound or lab.task.train.inputs.ndim != 4:
        raise ValueError(f"Corruptions are for images, and {lab.task_name} has none.")
    call = partial(
        song.corruption_table,
        _system(lab, part),
        {name: x[: settings.corruption_samples] for name, x in inputs_of(lab.test_sets).items()},
        severities=settings.severities,
        resamples=settings.resamples,
        seed=settings.seed,
    )
    return [call]


def attack(lab: Lab, part: Part) -> list[Call]:
    return [_attack_on(lab, part, inputs_of(lab.attack_sets))]


def strength(lab: Lab, part: Part) -> list[Call]:
    """The sweep over ε and λ, on the last set that is not noise."""
    settings = lab.settings
    name, x = _natural_attack_sets(lab).popitem()
    call = partial(
        beyond.strength_table,
        _system(lab, part),
        {name: x[: settings.sweep_samples]},
        num_classes=len(lab.task.train.classes),
        epsilons=[share * settings.epsilon for share in STRENGTH_SHARES],
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]


def robust(lab: Lab, part: Part) -> list[Call]:
    """`detection`, and the classifier's PGD-20 accuracy."""
    settings = lab.settings
    accuracy = partial(
        song.pgd_accuracy_table,
        _system(lab, part),
        lab.task.test.draw(settings.pgd_samples),
        epsilon=settings.epsilon,
        seed=settings.seed,
        device=settings.device,
    )
    return [*detection(lab, part), accuracy]


def attacked_outliers(lab: Lab, part: Part) -> list[Call]:
    """`robust`, and the attack on the sets that are not noise."""
    return [*robust(lab, part), _attack_on(lab, part, _natural_attack_sets(lab))]


def tradeoff(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    call = partial(
        beyond.tradeoff_table,
        {_training_epsilon(lab, part): _system(lab, part)},
        _id_test(lab),
        inputs_of(lab.test_sets),
        pgd_test=lab.task.test.draw(settings.pgd_samples),
        attack_sets=_natural_attack_sets(lab),
        epsilon=settings.epsilon,
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]


def mixing(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    networks = {
        "natural": lab.vanilla(),
        "robust": pipelines.classifier(lab, "plain", settings.epsilon),
    }
    call = partial(
        song.mixing_table,
        networks,
        lab.task.test.draw(settings.test_samples).inputs,
        inputs_of(lab.test_sets),
        seed=settings.seed,
        device=settings.device,
    )
    return [call]

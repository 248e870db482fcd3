"""The arguments that a profile gives the tables of detectors: Song et al., and ours."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from torch import Tensor

from oodlib import data, detectors
from oodlib.arguments import specs
from oodlib.detectors import methods
from oodlib.experiments import beyond, song
from oodlib.experiments.running import pipelines
from oodlib.experiments.running.bindings.experiment import Call, Part, inputs_of
from oodlib.experiments.running.lab import Lab
from oodlib.results import rows

STRENGTH_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of `epsilon`


def each_detector(default: Iterable[str], training_share: float = 0) -> Callable[[Lab], list[Part]]:
    """A part for each detector in `methods`, or else in `default`, and for each `objective`."""

    def parts(lab: Lab) -> list[Part]:
        choices = pipelines.chosen(lab, default)
        return [Part(method=choice, training_share=training_share) for choice in choices]

    return parts


def detectors_and_baselines(lab: Lab) -> list[Part]:
    """The detectors to test on clean inputs, where the `baselines` join them."""
    choices = [*pipelines.chosen(lab, methods.METHODS), *lab.settings.baselines]
    parts = [Part(method=choice) for choice in dict.fromkeys(choices)]
    specs.check_names_differ("detector", [part.label for part in parts])
    return parts


def each_training(lab: Lab) -> list[Part]:
    """Natural and robust training and, with `match_accuracy`, a natural one cut short."""
    shares = {"natural": 0, "robust": 1}
    if lab.settings.match_accuracy:
        shares["matched"] = 0
    return [
        Part(method=choice, training_share=share, columns={"training": training})
        for training, share in shares.items()
        for choice in pipelines.chosen(lab, methods.WITH_CLASSIFIER)
    ]


def under_each_resize(parts: Callable[[Lab], list[Part]]) -> Callable[[Lab], list[Part]]:
    """Those parts, once for each of the `test_resizes` if there are any."""

    def resized_parts(lab: Lab) -> list[Part]:
        resized = [
            replace(part, columns={**part.columns, "resize": resize})
            for part in parts(lab)
            for resize in lab.settings.test_resizes
        ]
        return resized or parts(lab)

    return resized_parts


def each_training_budget(lab: Lab) -> list[Part]:
    shares = sorted(lab.settings.training_shares) if lab.settings.epsilon else [0]
    return [
        Part(method=choice, training_share=share)
        for choice in pipelines.chosen(lab, ["msp"])
        for share in shares
    ]


def attacked_exposure(lab: Lab) -> list[Part]:
    return [Part(method="attacked-exposure", training_share=1, columns={"training": "robust"})]


def _training_epsilon(lab: Lab, part: Part) -> float:
    return part.training_share * lab.settings.epsilon if part.training_share else 0.0


def _system(lab: Lab, part: Part) -> dict[str, detectors.System]:
    if part.columns.get("training") == "matched":
        lab = pipelines.matched(lab)
    system = pipelines.pipeline(lab, part.method, training_epsilon=_training_epsilon(lab, part))
    return {methods.name_of(part.method): system}


def id_test(lab: Lab) -> data.Samples:
    return lab.task.test.draw(2 * lab.settings.test_samples)


def natural(sets: dict[str, Tensor]) -> dict[str, Tensor]:
    """The sets that are not noise or, if there are none, all of them."""
    return {name: x for name, x in sets.items() if data.is_natural(name)} or sets


def ood_sets(lab: Lab, part: Part, *, to_attack: bool = False) -> dict[str, Tensor]:
    """The test sets under the part's resize. Noise is never resized, so only the first has it."""
    resize = part.columns.get("resize")
    is_first = resize is None or resize == lab.settings.test_resizes[0]
    if not is_first:
        lab = lab.replace(test_resizes=[resize])
    sets = inputs_of(lab.attack_sets if to_attack else lab.test_sets)
    return sets if is_first else natural(sets)


def _attack_on(lab: Lab, part: Part, sets: dict[str, Tensor]) -> Call:
    settings = lab.settings
    return partial(
        song.attack_table,
        _system(lab, part),
        sets,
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
        id_test(lab),
        ood_sets(lab, part),
        resamples=lab.settings.resamples,
        device=lab.settings.device,
    )
    return [call]


def tuning(lab: Lab, part: Part) -> list[Call]:
    return [partial(song.tuning_table, _system(lab, part))]


def tuned_detectors(lab: Lab) -> list[Part]:
    return [
        Part(method=choice)
        for name in ("odin", "mahalanobis")
        for choice in pipelines.chosen(lab, methods.SIX)
        if methods.as_variant(choice).base == name
    ]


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
        {name: x[: settings.corruption_samples] for name, x in ood_sets(lab, part).items()},
        severities=settings.severities,
        resamples=settings.resamples,
        seed=settings.seed,
    )
    return [call]


def attack(lab: Lab, part: Part) -> list[Call]:
    return [_attack_on(lab, part, ood_sets(lab, part, to_attack=True))]


def strength(lab: Lab, part: Part) -> list[Call]:
    """The sweep over ε and λ, on the last set that is not noise."""
    settings = lab.settings
    name, x = natural(ood_sets(lab, part, to_attack=True)).popitem()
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
    return [
        *robust(lab, part),
        _attack_on(lab, part, natural(ood_sets(lab, part, to_attack=True))),
    ]


def tradeoff(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    call = partial(
        beyond.tradeoff_table,
        {_training_epsilon(lab, part): _system(lab, part)},
        id_test(lab),
        ood_sets(lab, part),
        pgd_test=lab.task.test.draw(settings.pgd_samples),
        attack_sets=natural(ood_sets(lab, part, to_attack=True)),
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
    if settings.match_accuracy:
        networks["matched"] = pipelines.matched(lab).vanilla()
    call = partial(
        song.mixing_table,
        networks,
        lab.task.test.draw(settings.test_samples).inputs,
        ood_sets(lab, part),
        seed=settings.seed,
        device=settings.device,
    )
    return [call]

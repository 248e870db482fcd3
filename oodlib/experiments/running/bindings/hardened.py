"""The arguments that a profile gives the tables on being robust and still detecting."""

from functools import partial
from typing import cast

from oodlib import detectors
from oodlib.experiments import beyond
from oodlib.experiments.running import hardening
from oodlib.experiments.running.bindings import song
from oodlib.experiments.running.bindings.experiment import Call, Part
from oodlib.experiments.running.lab import Lab
from oodlib.experiments.running.settings import SystemName

#: A transfer attack starts from the first two of these that are not its victim. They have the
#: victim's seed, so the study trains them anyway, and they may share a network with it.
SURROGATES: tuple[SystemName, ...] = ("exposed-front", "robust-attacked", "two-gates")


def each_system(lab: Lab) -> list[Part]:
    return [Part(columns={"detector": name}) for name in lab.settings.systems]


def each_to_break(lab: Lab) -> list[Part]:
    return [Part(columns={"detector": name}) for name in lab.settings.systems_to_break]


def _system(lab: Lab, part: Part) -> detectors.System:
    return hardening.hardened_system(lab, cast(SystemName, part.columns["detector"]))


def frontier(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    call = partial(
        beyond.frontier_table,
        {part.columns["detector"]: _system(lab, part)},
        song.id_test(lab),
        song.natural(song.ood_sets(lab, part)),
        attack_samples=settings.attack_samples,
        epsilon=settings.epsilon,
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]


def breaking(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    surrogates = [name for name in SURROGATES if name != part.columns["detector"]][:2]
    ood_sets = song.natural(song.ood_sets(lab, part))
    call = partial(
        beyond.breaking_table,
        _system(lab, part),
        [hardening.hardened_system(lab, name) for name in surrogates],
        lab.task.test.draw(settings.pgd_samples),
        {name: x[: settings.sweep_samples] for name, x in ood_sets.items()},
        epsilon=settings.epsilon,
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        restarts=settings.restarts,
        queries=settings.queries,
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]

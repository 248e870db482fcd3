"""Refusing settings that cannot work or that leak, before anything is loaded or trained."""

import warnings
from collections.abc import Collection, Iterable
from functools import cache
from itertools import combinations

import torch
from torch import nn

from oodlib.arguments import validate
from oodlib.data import loading
from oodlib.detectors import methods
from oodlib.experiments.lab.settings import SET_LISTS, Settings
from oodlib.hardware import devices
from oodlib.models import published
from oodlib.models.descriptions import build_network
from oodlib.results.records import SONG_STUDIES
from oodlib.training import recipes


def check(study: str, settings: Settings, given: Collection[str]) -> None:
    """Raise a `ValueError` for the first mistake. `given` names the settings that the user set."""
    devices.choose(settings.device)
    _check_options(study, settings)
    if settings.objective and study not in SONG_STUDIES:
        raise ValueError(
            f"objective adds rows to the tables of detectors, and the study {study} has none. "
            "Here, train with your objective by lab.retrain(objective)."
        )
    validate.all_known(
        "robust_network", filter(None, [settings.robust_network]), published.NETWORKS
    )
    for name in (str(settings.network), settings.robust_network):
        _check_published(study, settings, name)
    if settings.robust_network and not (
        settings.validate_on_test or settings.network in published.NETWORKS
    ):
        raise ValueError(
            f"{settings.robust_network} may have been trained on the validation split, which "
            "would spoil its thresholds. Set validate_on_test too."
        )
    named_recipes = [settings.recipe, settings.tuning_recipe]
    validate.all_known("recipe", list(filter(None, named_recipes)), recipes.RECIPES)
    if settings.k > settings.reference_samples:
        raise ValueError(
            f"k = {settings.k} is more than the {settings.reference_samples} reference samples."
        )
    if study != "moons":
        _check_names(settings, given)
    if study in SONG_STUDIES:
        _check_song_sets(settings)
    elif study != "moons":
        _check_abbasi_sets(settings, given)
    if study == "resize":
        _check_resize_set(settings)


def present(wanted: Iterable[str], task: str) -> list[str]:
    """The OOD sets that are here, with stand-ins for those that are not, each counted once."""
    names = dict.fromkeys(loading.or_stand_in(name) for name in wanted if name)
    return [name for name in names if loading.available(name) and name != loading.or_stand_in(task)]


def _check_options(study: str, settings: Settings) -> None:
    """Build our own networks and detectors, which checks their options."""
    networks = [settings.network]
    if study in SONG_STUDIES:
        networks.append(settings.second_network)
    for description in networks:
        if isinstance(description, str):
            _check_network(description)

    for choice in (*settings.methods, *settings.baselines):
        if isinstance(choice, methods.Variant) and choice.base in methods.NAMED:
            method = methods.find(choice)
            classifiers = [] if method.standalone else [nn.Identity()]
            method.kind(*classifiers, **{**method.options, **choice.options})


@cache  # every `lab.replace` checks again, and a DenseNet takes a second to build
def _check_network(description: str) -> None:
    with torch.device("meta"):  # no memory is set aside for the weights
        build_network(description, num_classes=2, seed=0)


def _check_published(study: str, settings: Settings, name: str) -> None:
    """A published network knows one task, at one size."""
    network = published.NETWORKS.get(name)
    if network is None:
        return
    is_its_task = study != "moons" and loading.known_as(settings.task) == network.task
    if not is_its_task or settings.size != network.size:
        raise ValueError(
            f"{name} was trained on {network.task} at {network.size} px, but this run "
            f"is on {settings.task} at {settings.size} px."
        )


def _check_names(settings: Settings, given: Collection[str]) -> None:
    """The task must be here, and every other set must at least exist somewhere."""
    task = loading.or_stand_in(settings.task)
    if not loading.available(task):
        loading.splits(task)  # raises, and says where to put it
    present([settings.resize_set], task)  # a misspelt name raises
    for setting in SET_LISTS:
        names = getattr(settings, setting)
        present(names, task)
        if setting in given and task in map(loading.or_stand_in, names):
            warnings.warn(f"{task} is the task, so it is left out of {setting}.", stacklevel=1)


def _check_song_sets(settings: Settings) -> None:
    """No detector may be trained or tuned on a set that it is tested on, under any name."""
    seen = present([*settings.outliers, *settings.validation_sets], settings.task)
    tested = present(settings.test_sets, settings.task)
    seen_names = {loading.identity(name): name for name in seen}
    for name in tested:
        if seen_as := seen_names.get(loading.identity(name)):
            alias = "" if seen_as == name else f", as {seen_as}"
            raise ValueError(
                f"{name} is in test_sets, but detectors are also trained or tuned on it{alias}. "
                "Choose other test_sets, outliers or validation_sets."
            )
    for name in present(settings.attack_sets, settings.task):
        if name not in tested:
            raise ValueError(f"{name} is in attack_sets, so it must be in test_sets too.")


def _check_resize_set(settings: Settings) -> None:
    """The photographs that are shrunk must be new to every network and detector."""
    seen = [settings.task, *settings.outliers, *settings.validation_sets]
    seen_files = {loading.identity(loading.or_stand_in(name)) for name in seen}
    name = settings.resize_set
    if name and loading.identity(loading.or_stand_in(name)) in seen_files:
        raise ValueError(
            f"{name} is the resize_set, but detectors are also trained or tuned on it. "
            "Choose another resize_set, or other outliers or validation_sets."
        )


def _check_abbasi_sets(settings: Settings, given: Collection[str]) -> None:
    """A set that was trained on must not count as unseen under another name."""
    candidates = present(settings.outliers, settings.task)
    others = present([*settings.test_sets, *settings.judge_sets], settings.task)
    for name, other in combinations(dict.fromkeys(candidates + others), 2):
        if name in candidates and loading.identity(name) == loading.identity(other):
            raise ValueError(
                f"{other} holds the same samples as the candidate {name}, so it would count as "
                "unseen for a network that was trained on it. Name only one of them."
            )
    if "judge_sets" in given:
        for name in present(settings.judge_sets, settings.task):
            if name in candidates:
                raise ValueError(f"{name} is in judge_sets, so it cannot be in outliers too.")

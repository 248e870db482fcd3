"""`Lab`: one run's settings, with the data and the networks that follow from them."""

import ast
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn

from oodlib import _checks, _devices, data, models, training
from oodlib.data import builtin, loading
from oodlib.experiments import profiles, store
from oodlib.experiments.settings import is_none, parse
from oodlib.training import recipes

T = TypeVar("T")
PAPER_SOUND = data.SoundFormat(rate=44_100, hop=1024, bands=128)
SETS = ("outliers", "test_sets", "validation_sets", "attack_sets", "judge_sets")


def build_network(description: str, num_classes: int, seed: int) -> models.Network:
    """Build a network from its name and options, as in "densenet depth=22 growth=8"."""
    name, *options = description.split() or [""]
    try:
        values = {key: ast.literal_eval(value) for key, value in (o.split("=") for o in options)}
    except (ValueError, SyntaxError):
        raise ValueError(f"Write options as 'densenet depth=22'; got {description!r}.") from None
    return models.build(name, num_classes, seed=seed, **values)


def is_natural(name: str) -> bool:
    """Whether a set is anything but noise. The papers' averages leave noise out."""
    return name not in builtin.NOISES


class Lab:
    """What the experiments of one study share. Get one from `configure`.

    Data is loaded, and networks are trained or taken from the store, when first asked for.

    Attributes:
        settings: The profile's values, with the notebook's parameters laid over them.
        profile: The profile's name.
        study: "moons", "abbasi", "sound" or "song".
    """

    def __init__(self, study: str, profile: profiles.Profile, given: dict[str, Any]) -> None:
        self.study, self.profile, self._profile, self._given = study, profile.name, profile, given
        self.settings = s = profile.settings(study, given)
        self._memory: dict[object, Any] = {}
        _devices.choose(s.device)
        with torch.device("meta"):  # checks the options, and costs nothing
            for network in (s.network, s.second_network)[: 1 + (study == "song")]:
                build_network(network, 2, 0)
        for recipe in {s.recipe, s.tuning_recipe} - {"", *recipes.RECIPES}:
            raise _checks.unknown("recipe", recipe, recipes.RECIPES)
        if study != "moons":
            if not loading.available(self.task_name):
                loading.splits(self.task_name)  # raises, and says where to put it
            others = filter(None, (*s.attack_sets, *s.judge_sets, s.second_task, s.resize_set))
            self.present([*self._wanted(), *others])  # typos raise
        if s.k > s.reference_samples:
            raise ValueError(f"k = {s.k} is more than the {s.reference_samples} reference samples.")
        seen = self.present([*s.outliers, *s.validation_sets]) if study == "song" else []
        for name in set(seen) & set(self.present(s.test_sets)):
            raise ValueError(
                f"{name} is in test_sets, but detectors are also trained or tuned on it. "
                "Choose other test_sets, outliers or validation_sets."
            )

    def __repr__(self) -> str:
        return f"Lab({self.study!r}, profile={self.profile!r}, task={self.settings.task!r})"

    def replace(self, **parameters: Any) -> "Lab":
        """A lab with some settings changed, which shares the data already loaded."""
        changes = {name: parse(name, value) for name, value in parameters.items()}
        dropped = (*SETS, "methods") if "task" in changes else ()  # another task has its own
        kept = {name: value for name, value in self._given.items() if name not in dropped}
        other = Lab(self.study, self._profile, kept | changes)
        other._memory = self._memory
        return other

    def for_study(self, study: str) -> "Lab":
        """The lab of another study in this profile, with the same seed, device and task."""
        shared = self._given.keys() & {"seed", "device", "task", "epochs"}
        return Lab(study, self._profile, {name: self._given[name] for name in shared})

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute something of this task once. `key` must cover whatever else it depends on."""
        key = (self.task_name, self.settings.size, self.settings.paper_sound, key)
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def _wanted(self) -> tuple[str, ...]:
        s = self.settings
        return (*s.outliers, *s.test_sets, *s.validation_sets)

    @property
    def task_name(self) -> str:
        """The ID set really used: the task's stand-in where the task is missing."""
        return "moons" if self.study == "moons" else loading.or_stand_in(self.settings.task)

    def present(self, wanted: Iterable[str]) -> list[str]:
        """The sets that are here, with stand-ins for those that are not, each counted once."""
        names = dict.fromkeys(map(loading.or_stand_in, wanted))
        return [name for name in names if loading.available(name) and name != self.task_name]

    @property
    def stand_ins(self) -> dict[str, str]:
        """For each missing set that has a stand-in here, that stand-in."""
        wanted = () if self.study == "moons" else (self.settings.task, *self._wanted())
        return {name: used for name in wanted if (used := loading.or_stand_in(name)) != name}

    @property
    def missing(self) -> list[str]:
        """The wanted sets that are not here and have no stand-in."""
        wanted = () if self.study == "moons" else dict.fromkeys(self._wanted())
        return [name for name in wanted if not loading.available(loading.or_stand_in(name))]

    @property
    def task(self) -> data.Task:
        """The ID data."""
        size, sound = self.settings.size, PAPER_SOUND if self.settings.paper_sound else None
        return self.once("task", lambda: data.task(self.task_name, size=size, sound=sound))

    def outliers(self, name: str) -> data.Splits:
        """The whole of one OOD set, in three splits."""
        return self.once(("outliers", name), lambda: self.task.outliers(name))

    def usable_outliers(self) -> list[str]:
        """The names of the `candidates`."""
        if not (names := self.present(self.settings.outliers)):
            raise ValueError(
                f"None of the outlier sets {list(self.settings.outliers)} can be used here."
            )
        return names

    @property
    def candidates(self) -> dict[str, data.Splits]:
        """The outlier sets to choose from, their training splits cut to one size, M."""
        s = self.settings
        whole = {name: self.outliers(name) for name in self.usable_outliers()}
        size = min(s.outlier_samples, *(len(parts.train) for parts in whole.values()))
        return {
            name: data.Splits(
                parts.train.draw(size, seed=s.seed),
                parts.validation.draw(s.test_samples),
                parts.test.draw(s.test_samples),
            )
            for name, parts in whole.items()
        }

    def test_set(self, name: str) -> data.Samples:
        """Up to `test_samples` of one OOD set, none of them ever trained on."""
        if name in self.present(self.settings.outliers):
            return self.outliers(name).test.draw(self.settings.test_samples)
        whole = self.once(("test", name), lambda: self.task.test_set(name))
        return whole.draw(self.settings.test_samples)

    @property
    def test_sets(self) -> dict[str, data.Samples]:
        """The OOD sets to report on. For Abbasi et al., the candidates' test splits come first."""
        s = self.settings
        wanted = s.test_sets if self.study == "song" else (*s.outliers, *s.test_sets)
        if not (names := self.present(wanted)):
            raise ValueError(f"None of the OOD sets {list(wanted)} can be used here.")
        return {name: self.test_set(name) for name in names}

    @property
    def validation_sets(self) -> dict[str, data.Samples]:
        """The outliers that detectors are tuned on."""
        return {name: self.test_set(name) for name in self.present(self.settings.validation_sets)}

    @property
    def mix(self) -> dict[str, Any]:
        """The `weight` and `ratio` of outliers in training, as an objective's options."""
        return {"weight": self.settings.outlier_weight, "ratio": self.settings.outlier_ratio}

    def waveforms(self, name: str, count: int) -> np.ndarray:
        """The first `count` sounds of a set, for playing."""
        split = next(iter(loading.splits(name)), None)
        return data.waveforms(name, split, count, sound=self.task.sound)

    def fingerprints(self) -> dict[str, list[str]]:
        """A hash of each split of each set that this lab's results depend on."""
        if self.study == "moons":
            return {}
        s = self.settings
        return dict(
            self.once(
                ("hashes", self.study, self._wanted(), s.outliers, s.test_samples), self._hashes
            )
        )

    def _hashes(self) -> dict[str, list[str]]:
        pools = {name: self.outliers(name) for name in self.present(self.settings.outliers)}
        whole = self.test_sets | self.validation_sets
        parts = {name: [samples] for name, samples in whole.items()} | {
            name: [splits.train, splits.validation, splits.test]
            for name, splits in ({self.task_name: self.task} | pools).items()
        }
        return {name: [part.fingerprint() for part in parts[name]] for name in parts}

    def train(
        self,
        objective: training.Objective | None = None,
        *,
        start: nn.Module | None = None,
        seed: int | None = None,
    ) -> nn.Module:
        """A network trained on the task, through the store.

        It is trained from scratch for `epochs` or, given a `start`, fine-tuned from that for
        `tuning_steps`. An objective of your own bypasses the store.
        """
        s, samples = self.settings, self.task.train
        seed = s.seed if seed is None else seed
        model = start or build_network(s.network, len(samples.classes), seed)
        recipe = training.default_recipe(model, samples)
        if s.recipe:
            recipe = recipes.adapted(recipes.RECIPES[s.recipe], samples, trained=bool(start))
        if start and s.tuning_recipe:
            recipe = recipes.RECIPES[s.tuning_recipe]
        if start and s.tuning_rate:
            recipe = dataclasses.replace(recipe, learning_rate=s.tuning_rate)
        per_epoch = dataclasses.replace(recipe, epochs=1).steps(len(samples))
        epochs = s.tuning_steps / per_epoch if start else s.epochs or recipe.epochs
        return store.train(
            model,
            samples,
            objective=objective or training.Plain(),
            recipe=dataclasses.replace(recipe, epochs=epochs),
            seed=seed,
            device=s.device,
        )

    def vanilla(self) -> nn.Module:
        """The ordinary classifier, which has seen no outliers."""
        s = self.settings
        return self.once(("vanilla", s.network, s.recipe, s.epochs, s.seed, s.device), self.train)

    def retrain(self, objective: training.Objective) -> nn.Module:
        """The network for another objective: the vanilla one fine-tuned, unless `from_scratch`."""
        return self.train(objective, start=None if self.settings.from_scratch else self.vanilla())


def open_lab(study: str, profile: str, parameters: dict[str, Any]) -> Lab:
    """The lab for a profile's study, with `parameters` in place of the profile's values."""
    given = {name: parse(name, value) for name, value in parameters.items() if not is_none(value)}
    for name in given.keys() & {"task", "second_task", "resize_set"}:
        given[name] = loading.as_typed(given[name])
    for name in given.keys() & set(SETS):
        given[name] = tuple(map(loading.as_typed, given[name]))
    return Lab(study, profiles.load(profile), given)

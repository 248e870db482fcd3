"""`Lab`: one run's settings, with the data and the networks that follow from them."""

import copy
import dataclasses
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from torch import nn

from oodlib import _checks, data, store, training
from oodlib.data import copies, loading
from oodlib.detectors import methods
from oodlib.experiments.running import checks, parsing, profiles
from oodlib.experiments.running.settings import SET_LISTS, SINGLE_SETS, Settings, WatchedSettings
from oodlib.models.descriptions import build_network
from oodlib.results import rows
from oodlib.training import recipes

T = TypeVar("T")
PAPER_SOUND = data.SoundFormat(rate=44_100, hop=1024, bands=128)
#: The parameters that mean the same in every study.
SHARED = ("seed", "device", "task", "epochs", "steps", "attack_lambdas")


def parsed(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters in their own types, without those that ask for the profile's value."""
    _checks.all_known("parameter", parameters, parsing.FIELDS)
    given = {}
    for name, text in parameters.items():
        if parsing.is_none(text):
            continue
        value = parsing.parse(name, text)
        if name in SINGLE_SETS:
            value = loading.as_typed(value)
        elif name in SET_LISTS:
            value = tuple(loading.as_typed(source) for source in value)
        given[name] = value
    return given


class Lab:
    """Supplies the tables' arguments from a profile. Get one from `configure`.

    Data is loaded, and networks are trained or taken from the store, when first asked for.

    Attributes:
        settings: The profile's values, with the notebook's parameters laid over them.
        profile: The profile's name.
        study: "moons", "abbasi", "sound" or "song".
        parameter_names: The settings that were passed to `configure`, as None or with a value.
    """

    def __init__(self, study: str, profile: profiles.Profile, given: dict[str, Any]) -> None:
        self.study = study
        self.profile = profile.name
        self.settings = profile.settings(study, given)
        self.parameter_names: tuple[str, ...] = ()
        self._profile = profile
        self._given = given
        self._memory: dict[object, Any] = {}
        checks.check(study, self.settings, given)

    def __repr__(self) -> str:
        return f"Lab({self.study!r}, profile={self.profile!r}, task={self.settings.task!r})"

    # Other labs

    def replace(self, **parameters: Any) -> "Lab":
        """A lab with some settings changed, which shares the data already loaded.

        None means the profile's value or, for `epochs` and others that can be None, the default.
        A new `task` has the profile's sets for that task, unless you chose sets yourself.
        """
        changes = parsed(parameters)
        kept = {name: value for name, value in self._given.items() if name not in parameters}
        for name in parameters.keys() - changes.keys():
            if parsing.FIELDS[name].default is None:
                changes[name] = None
        if "task" in changes:
            kept = self._kept_for_task(kept, changes)
        other = Lab(self.study, self._profile, kept | changes)
        other._memory = self._memory
        if isinstance(self.settings, WatchedSettings):
            return other._watched(self.settings.names_read)
        return other

    def _kept_for_task(self, kept: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Of the parameters given for this task, those that another one can use too."""
        task = changes["task"]
        usable = {name: value for name, value in kept.items() if name not in SET_LISTS}
        for name in [name for name in SET_LISTS if name in kept]:
            sets = tuple(source for source in kept[name] if source != task)
            try:
                if kept[name] and not sets:
                    raise ValueError("A task is not OOD for itself.")
                Lab(self.study, self._profile, usable | {name: sets} | changes)
                usable[name] = sets
            except ValueError as error:
                warnings.warn(f"For {task}, the profile's {name} are used. {error}", stacklevel=3)
        return usable

    def for_study(self, study: str) -> "Lab":
        """The lab of another study in this profile, with the parameters that mean the same there.

        They are the seed, the device, the task, the epochs, and the end-to-end attack's settings.
        """
        given = {name: value for name, value in self._given.items() if name in SHARED}
        if self.study == "song":
            renamed = {"epsilon": "whitebox_epsilon", "attack_samples": "sweep_samples"}
            given |= {new: self._given[old] for old, new in renamed.items() if old in self._given}
        return Lab(study, self._profile, given)

    def _watched(self, names_read: set[str]) -> "Lab":
        """The same lab, but it adds the name of each setting that is read to `names_read`."""
        watched = copy.copy(self)
        watched.settings = cast(Settings, WatchedSettings(self.settings, names_read))
        return watched

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute something of this task once. `key` must cover whatever else it depends on."""
        key = (self.task_name, self.settings.size, self.settings.paper_sound, key)
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    # Which sets are here

    @property
    def task_name(self) -> str:
        """The ID set really used: the task's stand-in where the task is missing."""
        return "moons" if self.study == "moons" else loading.or_stand_in(self.settings.task)

    def present(self, wanted: Iterable[str]) -> list[str]:
        """The sets that are here, with stand-ins for those that are not, each counted once."""
        return checks.present(wanted, self.task_name)

    def _wanted(self) -> list[str]:
        if self.study == "moons":
            return []
        settings = self.settings
        names = [settings.task, *settings.outliers, *settings.test_sets, *settings.validation_sets]
        return list(dict.fromkeys(names))

    @property
    def stand_ins(self) -> dict[str, str]:
        """For each missing set that has a stand-in here, that stand-in."""
        used = {name: loading.or_stand_in(name) for name in self._wanted()}
        return {name: stand_in for name, stand_in in used.items() if stand_in != name}

    @property
    def missing(self) -> list[str]:
        """The wanted sets that are not here and have no stand-in."""
        return [name for name in self._wanted() if not loading.available(loading.or_stand_in(name))]

    def usable_outliers(self) -> list[str]:
        """The names of the `candidates`."""
        names = self.present(self.settings.outliers)
        if not names:
            raise ValueError(
                f"None of the outlier sets {list(self.settings.outliers)} can be used here."
            )
        return names

    # Data

    @property
    def task(self) -> data.Task:
        """The ID data."""
        sound = PAPER_SOUND if self.settings.paper_sound else None
        size = self.settings.size
        return self.once("task", lambda: data.task(self.task_name, size=size, sound=sound))

    def outliers(self, name: str) -> data.Splits:
        """The whole of one OOD set, in three splits."""
        return self.once(("outliers", name), lambda: self.task.outliers(name))

    @property
    def candidates(self) -> dict[str, data.Splits]:
        """The outlier sets to choose from, their training splits cut to one size, M."""
        settings = self.settings
        whole = {name: self.outliers(name) for name in self.usable_outliers()}
        size = min(settings.outlier_samples, *(len(splits.train) for splits in whole.values()))
        return {
            name: data.Splits(
                splits.train.draw(size, seed=settings.seed),
                splits.validation.draw(settings.test_samples),
                splits.test.draw(settings.test_samples),
            )
            for name, splits in whole.items()
        }

    def test_set(self, name: str) -> data.Samples:
        """Up to `test_samples` of one OOD set, none of them ever trained on.

        Samples that are also among the `outliers` or the `validation_sets`, whatever their names,
        are left out with a warning.
        """
        count = self.settings.test_samples
        trained_on = self.present(self.settings.outliers)
        if name in trained_on:
            return self.outliers(name).test.draw(count)
        samples = self.once(("test", name), lambda: self.task.test_set(name)).draw(count)
        tuned_on = self.present(self.settings.validation_sets)
        if name in tuned_on:
            return samples

        def find_unseen() -> Any:
            seen = {other: [self.test_set(other)] for other in tuned_on}
            for other in trained_on:
                splits = self.outliers(other)
                seen.setdefault(other, []).extend([splits.train, splits.validation])
            return copies.unseen(name, samples, seen)

        return samples[self.once(("unseen", name, count, *trained_on, "", *tuned_on), find_unseen)]

    @property
    def test_sets(self) -> dict[str, data.Samples]:
        """The OOD sets to report on. For Abbasi et al., the candidates' test splits come first."""
        wanted = self.settings.test_sets
        if self.study != "song":
            wanted = (*self.settings.outliers, *wanted)
        names = self.present(wanted)
        if not names:
            raise ValueError(f"None of the OOD sets {list(wanted)} can be used here.")
        return {name: self.test_set(name) for name in names}

    @property
    def validation_sets(self) -> dict[str, data.Samples]:
        """The outliers that detectors are tuned on."""
        return {name: self.test_set(name) for name in self.present(self.settings.validation_sets)}

    @property
    def attack_sets(self) -> dict[str, data.Samples]:
        """The first `attack_samples` of each test set that is to be attacked."""
        wanted = self.settings.attack_sets
        sets = self.test_sets
        names = self.present(wanted) if wanted else list(sets)
        if not names:
            raise ValueError(f"None of the attack_sets {list(wanted)} can be used here.")
        return {name: sets[name][: self.settings.attack_samples] for name in names}

    @property
    def judge_sets(self) -> dict[str, data.Samples]:
        """The OOD sets that are no candidate, on which composed sets are judged."""
        candidates = self.present(self.settings.outliers)
        names = self.present(self.settings.judge_sets)
        return {name: self.test_set(name) for name in names if name not in candidates}

    @property
    def large_sets(self) -> dict[str, data.Samples]:
        """The `resize_set` at the side `resize_from`, if it is here and the task is on images."""
        settings = self.settings
        names = self.present([settings.resize_set])
        if not names or self.task.sound or self.task.train.inputs.ndim != 4:
            return {}
        large = dataclasses.replace(self.task, size=settings.resize_from)
        whole = self.once(("large", names[0], large.size), lambda: large.test_set(names[0]))
        return {names[0]: whole.draw(settings.test_samples)}

    def waveforms(self, name: str, count: int) -> np.ndarray:
        """The first `count` sounds of a set, for playing."""
        split = next(iter(loading.splits(name)), None)
        return data.waveforms(name, split, count, sound=self.task.sound)

    def fingerprints(self) -> dict[str, list[str]]:
        """A hash of each split of the task, the outliers, the test sets and the validation sets."""
        if self.study == "moons":
            return {}
        unsplit = self.test_sets | self.validation_sets
        hashes = {name: [samples.fingerprint()] for name, samples in unsplit.items()}
        split: dict[str, data.Splits] = {self.task_name: self.task}
        split |= {name: self.outliers(name) for name in self.present(self.settings.outliers)}
        for name, splits in split.items():
            parts = (splits.train, splits.validation, splits.test)
            hashes[name] = [part.fingerprint() for part in parts]
        return hashes

    # Networks

    @property
    def mix(self) -> dict[str, Any]:
        """The `weight` and `ratio` of outliers in training, as an objective's options."""
        return {"weight": self.settings.outlier_weight, "ratio": self.settings.outlier_ratio}

    def _plan(self, start: nn.Module | None, seed: int) -> tuple[nn.Module, training.Recipe]:
        """The network to train, and the recipe: from scratch, or fine-tuning a `start`."""
        settings = self.settings
        samples = self.task.train
        is_tuning = start is not None
        if start is None:
            start = build_network(settings.network, len(samples.classes), seed)
        if settings.recipe:
            recipe = recipes.adapted(recipes.RECIPES[settings.recipe], samples, trained=is_tuning)
        else:
            recipe = training.default_recipe(start, samples)
        if not is_tuning:
            return start, dataclasses.replace(recipe, epochs=settings.epochs or recipe.epochs)

        if settings.tuning_recipe:
            recipe = recipes.RECIPES[settings.tuning_recipe]
        steps_per_epoch = dataclasses.replace(recipe, epochs=1).steps(len(samples))
        epochs = settings.tuning_steps / steps_per_epoch
        rate = settings.tuning_rate or recipe.learning_rate
        return start, dataclasses.replace(recipe, epochs=epochs, learning_rate=rate)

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
        seed = self.settings.seed if seed is None else seed
        network, recipe = self._plan(start, seed)
        return store.train(
            network,
            self.task.train,
            objective=objective or training.Plain(),
            recipe=recipe,
            seed=seed,
            device=self.settings.device,
        )

    def vanilla(self) -> nn.Module:
        """The ordinary classifier, which has seen no outliers."""
        settings = self.settings
        recipe = self._plan(None, settings.seed)[1]
        key = ("vanilla", settings.network, recipe, settings.seed, settings.device)
        return self.once(key, self.train)

    def retrain(self, objective: training.Objective) -> nn.Module:
        """The network for another objective: the vanilla one fine-tuned, unless `from_scratch`."""
        return self.train(objective, start=None if self.settings.from_scratch else self.vanilla())

    def retraining(self) -> tuple[nn.Module, training.Recipe]:
        """The network that `retrain` starts from and its recipe, to pass to `training.train`."""
        start = None if self.settings.from_scratch else self.vanilla()
        return self._plan(start, self.settings.seed)

    # Tables

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with this run's `task` and `seed`, and a "missing" row for each missing set.

        A table of detectors also gets a `family`: "six" for those of Song et al., or "other".
        """
        table = table.copy()
        if "detector" in table and "family" not in table:
            family = ["six" if name in methods.SIX else "other" for name in table["detector"]]
            table.insert(list(table.columns).index("detector") + 1, "family", family)

        measured: list[Any] = table.to_dict("records")
        first = measured[0] if measured else {}
        blank = {column: "" for column, value in first.items() if isinstance(value, str)}
        for absent in self.missing:
            column = "outliers" if absent in self.settings.outliers else "ood_set"
            if column in blank and absent in (*self.settings.outliers, *self.settings.test_sets):
                measured.append(blank | {column: absent} | rows.row("missing", math.nan, 0))
        return rows.table(rows.about(measured, task=self.task_name, seed=self.settings.seed))

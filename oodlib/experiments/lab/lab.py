"""`Lab`: one run's settings, with the data and the networks that follow from them."""

import copy
import dataclasses
import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from torch import nn

from oodlib import store, training
from oodlib.arguments import validate
from oodlib.data import loading
from oodlib.detectors import methods
from oodlib.experiments import profiles
from oodlib.experiments.lab import checks, parsing, recording, shipping
from oodlib.experiments.lab.sets import LabData
from oodlib.experiments.lab.settings import SET_LISTS, SINGLE_SETS
from oodlib.models import descriptions, published, shipped
from oodlib.models.saving import fingerprint
from oodlib.results import rows
from oodlib.results.records import SONG_STUDIES
from oodlib.training import recipes

Class = TypeVar("Class", bound=type)

#: The parameters that mean something else in another study, or nothing.
NOT_SHARED = ("outliers", "test_sets", "attack_sets", "methods", "baselines", "objective")


def parsed(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters in their own types, without those that ask for the profile's value."""
    validate.all_known("parameter", parameters, parsing.FIELDS)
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


class Lab(LabData):
    """Supplies the tables' arguments from a profile. Get one from `configure`.

    Data is loaded, and networks are trained or taken from the store, when first asked for.

    Attributes:
        settings: The profile's values, with the notebook's parameters laid over them.
        profile: The profile's name.
        study: "moons", "abbasi", "sound", "song" or "resize"; `thorough` has more, which
            the book's Re-running page lists.
        parameter_names: The settings that were passed to `configure`, as None or with a value.
        log: What the run was given and has done, for its records.
    """

    def __init__(self, study: str, profile: profiles.Profile, parameters: dict[str, Any]) -> None:
        self.profile = Path(profile.source).stem
        self.parameter_names = tuple(parameters)
        self._profile = profile
        self.memory = {}
        self.extras_read = set()
        self._unreachable = set()
        self._classes: dict[type, Any] = {}
        self._set_up(study, parsed(parameters))
        changed = {name: parsing.as_plain(value) for name, value in self._given.items()}
        self.log = recording.Log(changed)

    def _set_up(self, study: str, given: dict[str, Any]) -> "Lab":
        self.study = study
        self.settings = self._profile.settings(study, given)
        self._given = given
        checks.check(study, self.settings, given)
        return self

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters with which a chapter has this lab."""
        return {"profile": self._profile.source, "study": self.study, **self._given}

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
        return copy.copy(self)._set_up(self.study, kept | changes)

    def _kept_for_task(self, kept: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Of the parameters given for this task, those that another one can use too."""
        task = changes["task"]
        has_own_systems = "methods" in kept or "objective" in kept
        if has_own_systems and not self._profile.settings(self.study, changes).outliers:
            kept = {"outliers": self.settings.outliers} | kept  # those detectors may need some
        usable = {name: value for name, value in kept.items() if name not in SET_LISTS}
        network = published.NETWORKS.get(kept.get("network", ""))
        is_for_another_task = network is not None and network.task != task
        if task != self.settings.task and descriptions.has_fixed_outputs(kept.get("network", "")):
            is_for_another_task = True
        if is_for_another_task and "network" not in changes:
            warnings.warn(f"For {task}, the profile's network is trained.", stacklevel=3)
            del usable["network"]
        for name in [name for name in SET_LISTS if name in kept]:
            sets = tuple(source for source in kept[name] if source != task)
            try:
                if kept[name] and not sets:
                    raise ValueError("A task is not OOD for itself.")
                copy.copy(self)._set_up(self.study, usable | {name: sets} | changes)
                usable[name] = sets
            except ValueError as error:
                warnings.warn(f"For {task}, the profile's {name} are used. {error}", stacklevel=3)
        return usable

    def for_study(self, study: str) -> "Lab":
        """The lab of another study in this profile, with the parameters that mean the same there.

        They are all but the OOD sets and the detectors. For the white-box attack on A-CNNs, a study
        of Song et al. lends its `epsilon` and `attack_samples`.
        """
        if study == self.study:
            return self
        given = {name: value for name, value in self._given.items() if name not in NOT_SHARED}
        if self.study in SONG_STUDIES:
            renamed = {"epsilon": "whitebox_epsilon", "attack_samples": "sweep_samples"}
            given = {new: given[old] for old, new in renamed.items() if old in given} | given
        return copy.copy(self)._set_up(study, given)

    # The page's own code

    def use(self, *classes: type) -> None:
        """From now on, build each of these wherever the lab would build the class it extends.

        So a chapter's own detector or objective takes the place of the library's in every table.
        """
        for own in classes:
            parents = [base for base in own.__mro__ if base.__module__.startswith("oodlib.")]
            if not parents:
                raise ValueError(f"{own.__name__} must extend one of the library's classes.")
            self._classes[parents[0]] = own

    def class_for(self, library_class: Class) -> Class:
        """The class that `use` has put in its place, or else the class itself."""
        return self._classes.get(library_class, library_class)

    # Networks

    @property
    def mix(self) -> dict[str, Any]:
        """The `weight` and `ratio` of outliers in training, as an objective's options."""
        return {"weight": self.settings.outlier_weight, "ratio": self.settings.outlier_ratio}

    def _trained_once(self, key: object, train: Callable[[], nn.Module]) -> nn.Module:
        """Keep a network that the store cannot keep, for as long as the settings stay the same."""
        settings = dataclasses.replace(self.settings, methods=())
        return self.once((key, settings, *self._classes.values()), train)

    def _plan(self, start: nn.Module | None, seed: int) -> tuple[nn.Module, training.Recipe]:
        """The network to train, and the recipe: from scratch, or fine-tuning a `start`."""
        settings = self.settings
        samples = self.task.train
        is_tuning = start is not None
        is_own = not isinstance(settings.network, str)
        if start is None:
            classes = len(samples.classes)
            shape = tuple(samples.inputs.shape[1:])
            start = descriptions.build_network(settings.network, classes, seed, input_shape=shape)
        if settings.recipe:
            recipe = recipes.adapted(recipes.RECIPES[settings.recipe], samples, trained=is_tuning)
        elif is_own:
            recipe = recipes.adapted(training.Recipe(), samples, trained=is_tuning)
        else:
            recipe = training.default_recipe(start, samples)
        if is_tuning and settings.tuning_recipe:
            recipe = recipes.RECIPES[settings.tuning_recipe]
        if is_own:  # it may take images of one size only
            recipe = dataclasses.replace(recipe, small_start=())
        if not is_tuning:
            return start, dataclasses.replace(recipe, epochs=settings.epochs or recipe.epochs)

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
        """A network trained on the task: a shipped one if its training was this, or a new one.

        It is trained from scratch for `epochs` or, given a `start`, fine-tuned from that for
        `tuning_steps`. The store keeps it, unless the objective or the network is from a module of
        your own.
        """
        seed = self.settings.seed if seed is None else seed
        network, recipe = self._plan(start, seed)
        objective = objective or training.Plain()
        describe = partial(shipping.of_network, self, objective, recipe, start, seed)
        if name := shipping.find(self, describe):
            return self._logged(published.pretrained(name), name)
        trained = store.train(
            network,
            self.task.train,
            objective=objective,
            recipe=recipe,
            seed=seed,
            device=self.settings.device,
        )
        return self._logged(trained, f"{type(objective).__name__}, seed {seed}")

    def _logged(self, network: nn.Module, origin: str) -> nn.Module:
        weights = fingerprint(network.state_dict())
        self.log.networks[weights] = f"{self.settings.network} on {self.task_name}: {origin}"
        for name, one in (shipped.NETWORKS | shipped.DETECTORS).items():
            if one.weights == weights:
                self.log.networks[weights] = f"{name}: shipped"
                break
        return network

    def vanilla(self) -> nn.Module:
        """The ordinary classifier, which has seen no outliers. A published one is not trained."""
        settings = self.settings
        if settings.network in published.NETWORKS:
            network = self.once(("published", settings.network), self._published_network)
            return self._logged(network, "published")
        recipe = self._plan(None, settings.seed)[1]
        key = ("vanilla", settings.network, recipe, settings.seed, settings.device)
        return self._logged(self.once(key, self.train), f"Plain, seed {settings.seed}")

    def _published_network(self) -> nn.Module:
        network = published.pretrained(str(self.settings.network))
        if network.classes != self.task.train.classes:
            raise ValueError(
                f"The classes of {self.task_name} here are not those of {self.settings.network}, "
                f"in their order: {', '.join(network.classes[:10])}."
            )
        return network

    def retrain(self, objective: training.Objective) -> nn.Module:
        """The network for another objective: the vanilla one fine-tuned, unless `from_scratch`."""
        is_tuned = isinstance(objective, training.Uniform) and self.settings.tune_calibrated
        if self.settings.from_scratch and not is_tuned:
            return self.train(objective)
        return self.train(objective, start=self.vanilla())

    def retraining(self) -> tuple[nn.Module, training.Recipe]:
        """The start and the recipe that `retrain` gives an A-CNN, to pass to `training.train`."""
        start = None if self.settings.from_scratch else self.vanilla()
        return self._plan(start, self.settings.seed)

    # Tables

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with this run's `task`, `seed` and `network`, and a row for each missing set.

        A table of detectors also gets a `family`: "six" for those of Song et al., or "other".
        """
        table = table.copy()
        if "detector" in table and "family" not in table:
            family = ["six" if name in methods.SIX else "other" for name in table["detector"]]
            table.insert(list(table.columns).index("detector") + 1, "family", family)

        measured: list[Any] = table.to_dict("records")
        first = measured[0] if measured else {}
        blank = {column: "" for column, value in first.items() if isinstance(value, str)}
        for absent in [] if "task" in table else self.missing:  # a labelled table has them already
            column = "outliers" if absent in self.settings.outliers else "ood_set"
            if column in blank and absent in (*self.settings.outliers, *self.settings.test_sets):
                measured.append(blank | {column: absent} | rows.row("missing", math.nan, 0))
        network = str(self.settings.network)
        labels = {"task": self.task_name, "seed": self.settings.seed, "network": network}
        return rows.table(rows.about(measured, **labels))

    def save(self, name: str, table: pd.DataFrame | Iterable[pd.DataFrame]) -> pd.DataFrame:
        """Write a table, or several as one, into ``runs`` as a record. Returns it `labelled`.

        Args:
            name: The table's fixed name, in lower case. Its cell has the tag ``table:NAME``.
            table: Its rows, from a table function.
        """
        whole = table if isinstance(table, pd.DataFrame) else pd.concat(table, ignore_index=True)
        labelled = self.labelled(whole)
        recording.write(name, labelled, self, self.parameter_names, self.profile, self.log)
        return labelled

"""The half of a `Lab` that finds and loads the sets."""

import copy
import dataclasses
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from oodlib import data
from oodlib.data import copies, loading
from oodlib.data.named import catalogue, downloads
from oodlib.experiments.lab import checks
from oodlib.experiments.lab.settings import Settings
from oodlib.models import published, shipped
from oodlib.results.records import SONG_STUDIES

T = TypeVar("T")
PAPER_SOUND = data.SoundFormat(rate=44_100, hop=1024, bands=128)
LARGE = "before shrinking"  # marks the fingerprint of the `large_sets`
MAX_FROM_TEST = 1000  # the most samples that a validation split takes from the test split


def _validated_on_test(task: data.Task) -> data.Task:
    """The task with up to half of its test split, in whole recordings, as its validation split."""
    test, validation = task.test.hold_out(min(MAX_FROM_TEST, len(task.test) // 2))
    parts = (task.train, task.validation)
    groups = [part.groups for part in parts if part.groups is not None]
    train = dataclasses.replace(
        task.train,
        inputs=torch.cat([part.inputs for part in parts]),
        labels=torch.cat([data.labels_of(part) for part in parts]),
        groups=torch.cat(groups) if len(groups) == len(parts) else None,
    )
    return dataclasses.replace(task, train=train, validation=validation, test=test)


def without_noise(sets: dict[str, T]) -> dict[str, T]:
    """The sets that are not noise or, if there are none, all of them."""
    return {name: x for name, x in sets.items() if data.is_natural(name)} or sets


class LabData:
    """The sets that some settings name. Each is loaded when first asked for, and then kept."""

    study: str
    settings: Settings
    memory: dict[object, Any]  # what has been loaded, which labs may share
    extras_read: set[str]  # holds LARGE once the `large_sets` have been asked for
    _unreachable: set[str]  # the sets whose download has failed

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute something of this task once. `key` must cover whatever else it depends on."""
        settings = self.settings
        key = (self.task_name, settings.size, settings.resize, settings.paper_sound, key)
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    # Which sets are here

    @property
    def task_name(self) -> str:
        """The ID set really used: the task's stand-in where the task is missing."""
        return "moons" if self.study == "moons" else loading.or_stand_in(self.settings.task)

    def present(self, wanted: Iterable[str]) -> list[str]:
        """The sets that are here, with stand-ins for those that are not, each counted once."""
        names = checks.present(wanted, self.task_name)
        return [name for name in names if name not in self._unreachable]

    def download(self, wanted: Iterable[str]) -> list[str]:
        """`present`, after downloading what is not here yet. A dead link makes a set missing."""
        names = self.present(wanted)
        for name in names:
            files = catalogue.files_of(name)
            try:
                if downloads.on_first_use(files):
                    downloads.fetch(files)
            except ValueError as error:
                warnings.warn(f"Going on without {name}. {error}", stacklevel=1)
                self._unreachable.add(name)
        return self.present(names)

    def wanted_sets(self) -> list[str]:
        """The names of the task, the outliers, the test sets and the validation sets."""
        if self.study == "moons":
            return []
        settings = self.settings
        names = [settings.task, *settings.outliers, *settings.test_sets, *settings.validation_sets]
        return list(dict.fromkeys(names))

    @property
    def stand_ins(self) -> dict[str, str]:
        """For each missing set that has a stand-in here, that stand-in."""
        used = {name: loading.or_stand_in(name) for name in self.wanted_sets()}
        return {name: stand_in for name, stand_in in used.items() if stand_in != name}

    @property
    def missing(self) -> list[str]:
        """The wanted sets that are not here and have no stand-in."""
        used = {name: loading.or_stand_in(name) for name in self.wanted_sets()}
        return [
            name
            for name, source in used.items()
            if source in self._unreachable or not loading.available(source)
        ]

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
        """The ID data.

        With `validate_on_test`, the validation split is cut from the test split, and the whole
        training split is trained on. So it is for a published network, which has seen all of that.
        It is also cut from there if a shipped network may serve, and this copy of the data is not
        the one that it was trained on: its validation split would hold images that it has seen.
        """
        settings = self.settings
        sound = PAPER_SOUND if settings.paper_sound else None
        options: dict[str, Any] = {"size": settings.size, "sound": sound, "resize": settings.resize}
        task = self.once("task", lambda: data.task(self.task_name, **options))
        if settings.validate_on_test or settings.network in published.NETWORKS:
            return self.once("task, validated on test", lambda: _validated_on_test(task))
        if self._is_another_copy(task):
            swapped = self.once("task, validated on test", lambda: _validated_on_test(task))
            return self.once("another copy", lambda: dataclasses.replace(swapped, train=task.train))
        return task

    def _is_another_copy(self, task: data.Task) -> bool:
        """Whether networks like this lab's are shipped, but were trained on other samples."""
        settings = self.settings
        for one in shipped.NETWORKS.values():
            if (one.task, one.architecture) == (self.task_name, settings.network):
                own = self.once(("hash", task.train), task.train.fingerprint)
                return own != one.trained_on and not settings.retrain
        return False

    def outliers(self, name: str) -> data.Splits:
        """The whole of one OOD set, in three splits."""
        task = self.task
        return self.once(("outliers", name), lambda: task.outliers(name))

    @property
    def candidates(self) -> dict[str, data.Splits]:
        """The outlier sets to choose from, each with up to `outlier_samples` to train on.

        With `equal_candidates`, all are cut to the size of the smallest.
        """
        settings = self.settings
        self.download(settings.outliers)
        whole = {name: self.outliers(name) for name in self.usable_outliers()}
        size = settings.outlier_samples
        if settings.equal_candidates:
            size = min(size, *(len(splits.train) for splits in whole.values()))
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
        trained_on = self.download(self.settings.outliers)
        if name in trained_on:
            return self.outliers(name).test.draw(count)
        tuned_on = self.download(self.settings.validation_sets)
        resize = self.settings.resize
        if name not in tuned_on and self.settings.test_resizes:
            resize = self.settings.test_resizes[0]
        task = dataclasses.replace(self.task, resize=resize)
        samples = self.once(("test", name, resize), lambda: task.test_set(name)).draw(count)
        if name in tuned_on:
            return samples

        def find_unseen() -> Tensor:
            seen = {other: [self.test_set(other)] for other in tuned_on}
            for other in trained_on:
                splits = self.outliers(other)
                seen.setdefault(other, []).extend([splits.train, splits.validation])
            return copies.unseen(name, samples, seen)

        key = ("unseen", name, resize, count, tuple(trained_on), tuple(tuned_on))
        return samples[self.once(key, find_unseen)]

    @property
    def test_sets(self) -> dict[str, data.Samples]:
        """The OOD sets to report on. For Abbasi et al., the candidates' test splits come first."""
        wanted = self.settings.test_sets
        if self.study not in SONG_STUDIES:
            wanted = (*self.settings.outliers, *wanted)
        names = self.download(wanted)
        if not names:
            raise ValueError(f"None of the OOD sets {list(wanted)} can be used here.")
        return {name: self.test_set(name) for name in names}

    @property
    def validation_sets(self) -> dict[str, data.Samples]:
        """The outliers that detectors are tuned on."""
        names = self.download(self.settings.validation_sets)
        return {name: self.test_set(name) for name in names}

    @property
    def attack_sets(self) -> dict[str, data.Samples]:
        """The first `attack_samples` of each test set that is to be attacked."""
        wanted = self.settings.attack_sets
        sets = self.test_sets
        names = self.present(wanted) if wanted else list(sets)
        if not names:
            raise ValueError(f"None of the attack_sets {list(wanted)} can be used here.")
        return {name: sets[name][: self.settings.attack_samples] for name in names}

    def inputs_by_resize(self, *, to_attack: bool = False) -> dict[str, dict[str, Tensor]]:
        """The inputs of the `test_sets`, or the `attack_sets`, under each of the `test_resizes`.

        Noise is never resized, so only the first resize has it.
        """
        by_resize: dict[str, dict[str, Tensor]] = {}
        for resize in self.settings.test_resizes or [self.settings.resize]:
            resized = copy.copy(self)
            resized.settings = dataclasses.replace(self.settings, test_resizes=(resize,))
            sets = resized.attack_sets if to_attack else resized.test_sets
            inputs = {name: samples.inputs for name, samples in sets.items()}
            by_resize[resize] = without_noise(inputs) if by_resize else inputs
        return by_resize

    @property
    def judge_sets(self) -> dict[str, data.Samples]:
        """The OOD sets that are no candidate, on which composed sets are judged."""
        candidates = self.present(self.settings.outliers)
        names = self.download(self.settings.judge_sets)
        return {name: self.test_set(name) for name in names if name not in candidates}

    @property
    def large_sets(self) -> dict[str, data.Samples]:
        """The `resize_set` at the side `resize_from`, if it is here and the task is on images."""
        settings = self.settings
        names = self.download([settings.resize_set])
        if not names or self.task.sound or self.task.train.inputs.ndim != 4:
            return {}
        self.check_resize_set()
        large = dataclasses.replace(self.task, size=settings.resize_from, resize="antialiased")
        whole = self.once(("large", names[0], large.size), lambda: large.test_set(names[0]))
        self.extras_read.add(LARGE)
        return {names[0]: whole.draw(settings.test_samples)}

    def check_resize_set(self) -> None:
        """Refuse a `resize_set` whose images would be enlarged, and then shrunk again."""
        size = self.settings.size
        for name in self.present([self.settings.resize_set]):
            side = loading.typical_side(name)
            if side < 2 * size:
                raise ValueError(
                    f"The images of {name} have only {side} px, so shrinking them to {size} px "
                    f"shows nothing about the resize. Choose a resize_set of {2 * size} px or more."
                )

    def waveforms(self, name: str, count: int) -> np.ndarray:
        """The first `count` sounds of a set, for playing."""
        split = next(iter(loading.splits(name)), None)
        return data.waveforms(name, split, count, sound=self.task.sound)

    def fingerprints(self, *, with_large: bool) -> dict[str, list[str]]:
        """A hash of each split of each set. Few tables need the slow `large_sets`."""
        if self.study == "moons":
            return {}
        unsplit = self.test_sets | self.validation_sets | self.judge_sets
        if with_large:
            unsplit[LARGE] = next(iter(self.large_sets.values()))
        hashes = {name: [samples.fingerprint()] for name, samples in unsplit.items()}
        split: dict[str, data.Splits] = {self.task_name: self.task}
        split |= {name: self.outliers(name) for name in self.present(self.settings.outliers)}
        for name, splits in split.items():
            parts = (splits.train, splits.validation, splits.test)
            # Every table asks, and a whole set is slow to hash.
            hashes[name] = [self.once(("hash", part), part.fingerprint) for part in parts]
        return hashes

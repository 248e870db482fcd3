"""A task: the in-distribution (ID) data in three disjoint splits, and the sets outside it."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from oodlib.data import catalogue, loading
from oodlib.data.samples import Samples, labels_of
from oodlib.data.sounds import SoundFormat

MAX_VALIDATION = 2000


@dataclass(frozen=True, eq=False)
class Splits:
    """Three disjoint parts of one set: to train on, to set thresholds on, and to report on."""

    train: Samples
    validation: Samples
    test: Samples


@dataclass(frozen=True, eq=False)
class Task(Splits):
    """The splits of an ID set (`train`, `validation`, `test`), and how its OOD sets are loaded.

    Attributes:
        name: The name or path that it came from.
        size: The side of its images.
        sound: The format of its sounds; None unless it is a task on sounds.
        held_out: The splits that the source lacks, which were cut from its training data.
    """

    name: str
    size: int
    sound: SoundFormat | None = None
    held_out: tuple[str, ...] = ()

    def outliers(self, source: loading.Source) -> Splits:
        """An OOD set in three splits, without the classes and recordings that this task has."""
        self._check(source)
        return _split(source, _parts(source, partial(self._load, source)))

    def test_set(self, source: loading.Source) -> Samples:
        """An OOD set that is never trained on: its test split, or all of it if it has none."""
        self._check(source)
        present = loading.splits(source)
        split = next((name for name in ("test", "validation", "train") if name in present), None)
        return self._load(source, split)

    def pool(self, source: loading.Source) -> Samples:
        """An OOD set that is only trained on: its training split, or all of it if it has none."""
        self._check(source)
        return self._load(source, _training_split(loading.splits(source)))

    def _check(self, source: loading.Source) -> None:
        other = loading.kind(source)
        if loading.identity(source) == loading.identity(self.name):
            raise ValueError(f"{source} is the task itself, so it cannot also be an OOD set.")
        own = "sounds" if self.sound else "vectors" if self.train.inputs.ndim == 2 else "images"
        if other != own:
            raise ValueError(f"{source} holds {other}, but the task {self.name} is on {own}.")

    def _load(self, source: loading.Source, split: str | None) -> Samples:
        samples = loading.load(source, split, size=self.size, sound=self.sound)
        width, own_width = samples.inputs.shape[1], self.train.inputs.shape[1]
        if samples.inputs.ndim == 2 and width != own_width:
            raise ValueError(f"{source} has {width} values a vector, and the task {own_width}.")
        # A task may be built by hand, under a name that is neither a set nor a path.
        own = loading.known_as(self.name) if Path(self.name).expanduser().is_dir() else self.name
        other = loading.known_as(source)
        samples = catalogue.without_overlap(samples, own, other)
        if catalogue.entry(own).freesound and catalogue.entry(other).freesound:
            for part in (self.train, self.validation, self.test):
                if samples.groups is not None and part.groups is not None:
                    if (shared := torch.isin(samples.groups, part.groups)).all():
                        raise ValueError(f"Every recording of {source} is also in {self.name}.")
                    samples = samples[~shared]
        return samples


def _parts(
    source: loading.Source, load: Callable[[str | None], Samples]
) -> dict[str | None, Samples]:
    return {name: load(name) for name in loading.splits(source) or (None,)}


def _split(source: loading.Source, parts: dict[str | None, Samples]) -> Splits:
    """Use the splits that a source has and cut the others, in the same way for every seed."""
    train = parts.pop(_training_split(parts))
    test = parts.pop("test", None) or parts.pop("validation", None)
    validation = parts.get("validation")
    try:
        if test is None:
            train, test = train.hold_out(max(1, len(train) // 5))
            warnings.warn(
                f"{source} has no train/test split: holding out {len(test)}.", stacklevel=3
            )
        if validation is None:
            train, validation = train.hold_out(min(MAX_VALIDATION, max(1, len(train) // 10)))
    except ValueError as error:
        raise ValueError(f"{source} is too small to split. {error}") from error
    return Splits(train, validation, test)


def _training_split(present: Collection[str | None]) -> str | None:
    return next((name for name in ("train", "validation", "test") if name in present), None)


def _shown(samples: Samples) -> set[str]:
    """The classes that have at least one sample."""
    return {samples.classes[label] for label in labels_of(samples).unique().tolist()}


def _check_labels(source: loading.Source, labels: Collection[str] | None) -> None:
    if labels is None:
        raise ValueError(
            f"{source} has no labels. Put each class in a folder of its own, "
            "or add a label column or array."
        )
    if len(set(labels)) < 2:
        only = ", ".join(set(labels))
        raise ValueError(f"{source} has a single class ({only}). A classifier needs at least two.")


def task(source: loading.Source, *, size: int = 32, sound: SoundFormat | None = None) -> Task:
    """Load a labelled set as a classification task; `size` and `sound` are as in `load`.

    Where the source has no validation split, a tenth of its training data (at most 2,000
    samples) is held out. Where it has no test split, a fifth is, with a warning that says so.
    """
    training = _training_split(loading.splits(source))
    if not loading.is_named(source):  # refuse before the slow decoding
        _check_labels(source, loading.listing(source, training).labels)
    parts = _parts(source, partial(loading.load, source, size=size, sound=sound))
    _check_labels(source, None if parts[training].labels is None else _shown(parts[training]))
    for name in [name for name, part in parts.items() if part.labels is None]:
        warnings.warn(f"The {name} split of {source} has no labels: leaving it out.", stacklevel=2)
        del parts[name]
    held_out = ("validation", "test")[: 3 - len(parts)]
    cut = _split(source, parts)
    if unseen := (_shown(cut.test) | _shown(cut.validation)) - _shown(cut.train):
        raise ValueError(f"{source} has no training samples of: {', '.join(sorted(unseen))}.")
    sound = (sound or SoundFormat()) if loading.kind(source) == "sounds" else None
    # Path("./mnist") prints as mnist, which would name our set and not the user's folder.
    path = f"./{source}" if isinstance(source, Path) and loading.is_named(str(source)) else source
    return Task(cut.train, cut.validation, cut.test, str(path), size, sound, held_out)

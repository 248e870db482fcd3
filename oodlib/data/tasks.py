"""A task: the in-distribution (ID) data in three disjoint splits, and the sets outside it."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from oodlib.data import loading
from oodlib.data.formats.images import Resize
from oodlib.data.formats.listing import read_all
from oodlib.data.formats.sounds import SoundFormat
from oodlib.data.named import catalogue
from oodlib.data.samples import Kind, Samples, Split, labels_of

MAX_VALIDATION = 2000
# The splits that can serve each purpose, best first.
FOR_TRAINING: tuple[Split, ...] = ("train", "validation", "test")
FOR_TESTING: tuple[Split, ...] = ("test", "validation", "train")


class NoClasses(ValueError):
    """The data has no labels, or a single class."""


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
        resize: How its images, and those of its OOD sets, are brought to `size`: see `load`.
        crop: The share of their sides that is kept: see `load`.
    """

    name: str
    size: int
    sound: SoundFormat | None = None
    held_out: tuple[Split, ...] = ()
    resize: Resize = "antialiased"
    crop: float = 1.0

    def outliers(self, source: loading.Source) -> Splits:
        """An OOD set in three splits, without the classes and recordings that this task has."""
        self._check(source)
        present = _present(source)
        loaded = read_all(partial(self._load, source, split) for split in present)
        return _three_splits(source, dict(zip(present, loaded, strict=True)))

    def test_set(self, source: loading.Source) -> Samples:
        """An OOD set that is never trained on: its test split, or all of it if it has none."""
        self._check(source)
        return self._load(source, _first_of(FOR_TESTING, _present(source)))

    def pool(self, source: loading.Source) -> Samples:
        """An OOD set that is only trained on: its training split, or all of it if it has none."""
        self._check(source)
        return self._load(source, _first_of(FOR_TRAINING, _present(source)))

    @property
    def _kind(self) -> Kind:
        if self.sound:
            return "sounds"
        return "vectors" if self.train.inputs.ndim == 2 else "images"

    def _check(self, source: loading.Source) -> None:
        """Refuse a source that cannot be an OOD set of this task."""
        kind = loading.kind(source)
        if loading.identity(source) == loading.identity(self.name):
            raise ValueError(f"{source} is the task itself, so it cannot also be an OOD set.")
        if kind != self._kind:
            raise ValueError(f"{source} holds {kind}, but the task {self.name} is on {self._kind}.")

    def _load(self, source: loading.Source, split: Split | None) -> Samples:
        """One split of an OOD set in this task's format, without what the two share."""
        samples = loading.load(
            source, split, size=self.size, resize=self.resize, crop=self.crop, sound=self.sound
        )
        width = samples.inputs.shape[1]
        task_width = self.train.inputs.shape[1]
        if samples.inputs.ndim == 2 and width != task_width:
            raise ValueError(f"{source} has {width} values a vector, and the task {task_width}.")

        # A task may be built by hand, under a name that is neither a set nor a path.
        is_a_path = Path(self.name).expanduser().exists()
        task_name = loading.known_as(self.name) if is_a_path else self.name
        ood_name = loading.known_as(source)
        samples = catalogue.without_overlap(samples, task_name, ood_name)
        if catalogue.entry(task_name).freesound and catalogue.entry(ood_name).freesound:
            samples = self._without_our_recordings(samples, source)
        return samples

    def _without_our_recordings(self, samples: Samples, source: loading.Source) -> Samples:
        for part in (self.train, self.validation, self.test):
            if samples.groups is None or part.groups is None:
                continue
            shared = torch.isin(samples.groups, part.groups)
            if shared.all():
                raise ValueError(f"Every recording of {source} is also in {self.name}.")
            samples = samples[~shared]
        return samples


def _present(source: loading.Source) -> tuple[Split | None, ...]:
    """The splits to load. None stands for the whole of a source that is not divided."""
    return loading.splits(source) or (None,)


def _first_of(preferred: tuple[Split, ...], present: Collection[Split | None]) -> Split | None:
    return next((split for split in preferred if split in present), None)


def _three_splits(source: loading.Source, parts: dict[Split | None, Samples]) -> Splits:
    """Use the splits that a source has and cut the others, in the same way for every seed."""
    unused = dict(parts)
    train = unused.pop(_first_of(FOR_TRAINING, unused))
    test = unused.pop("test", None) or unused.pop("validation", None)
    validation = unused.get("validation")
    try:
        if test is None:
            train, test = train.hold_out(max(1, len(train) // 5))
            message = f"{source} has no train/test split: holding out {len(test)}."
            warnings.warn(message, stacklevel=3)
        if validation is None:
            a_tenth = max(1, len(train) // 10)
            train, validation = train.hold_out(min(MAX_VALIDATION, a_tenth))
    except ValueError as error:
        raise ValueError(f"{source} is too small to split. {error}") from error
    return Splits(train, validation, test)


def _held_out(split_count: int) -> tuple[Split, ...]:
    """The splits that `_three_splits` cuts from the training data of a source with so many."""
    if split_count == 1:
        return ("validation", "test")
    if split_count == 2:
        return ("validation",)
    return ()


def _classes_shown(samples: Samples) -> set[str]:
    """The classes that have at least one sample."""
    return {samples.classes[label] for label in labels_of(samples).unique().tolist()}


def _check_labels(source: loading.Source, labels: Collection[str] | None) -> None:
    if labels is None:
        raise NoClasses(
            f"{source} has no labels. Put each class in a folder of its own, "
            "or add a labels.csv, a label column or an array."
        )
    if len(set(labels)) < 2:
        only = ", ".join(set(labels))
        raise NoClasses(f"{source} has a single class ({only}). A classifier needs at least two.")


def _labelled_splits(source: loading.Source) -> list[Split | None]:
    """The splits that a task can use. This decodes nothing, so a mistake is found early."""
    listings = {split: loading.listing(source, split) for split in _present(source)}
    training = listings[_first_of(FOR_TRAINING, listings)]
    _check_labels(source, training.labels)
    labelled = []
    for split, listing in listings.items():
        classes = set(listing.labels or ())
        if len(classes) > 1 or classes.intersection(training.classes):
            labelled.append(split)
        else:  # a lone class that training lacks, as in test/unknown/, is no label either
            lone = f" but {classes.pop()!r}, which is not a training class" if classes else ""
            message = f"The {split} split of {source} has no labels{lone}: leaving it out."
            warnings.warn(message, stacklevel=3)
    return labelled


def task(
    source: loading.Source,
    *,
    size: int = 32,
    resize: Resize = "antialiased",
    crop: float = 1.0,
    sound: SoundFormat | None = None,
) -> Task:
    """Load a labelled set as a classification task; the options are as in `load`.

    Where the source has no validation split, a tenth of its training data (at most 2,000
    samples) is held out. Where it has no test split, a fifth is, with a warning that says so.
    """
    present = _present(source) if loading.is_named(source) else _labelled_splits(source)
    load = partial(loading.load, source, size=size, resize=resize, crop=crop, sound=sound)
    parts = dict(zip(present, read_all(partial(load, split) for split in present), strict=True))
    training = parts[_first_of(FOR_TRAINING, present)]
    _check_labels(source, None if training.labels is None else _classes_shown(training))

    for split in present:
        if parts[split].labels is None:
            message = f"The {split} split of {source} has no labels: leaving it out."
            warnings.warn(message, stacklevel=2)
            del parts[split]

    splits = _three_splits(source, parts)
    tested = _classes_shown(splits.test) | _classes_shown(splits.validation)
    untrained = tested - _classes_shown(splits.train)
    if untrained:
        raise ValueError(f"{source} has no training samples of: {', '.join(sorted(untrained))}.")

    return _as_task(source, splits, len(parts), size, resize, crop, sound)


def unlabelled_task(source: loading.Source, *, size: int, crop: float = 1.0) -> Task:
    """A set that has no classes, split as in `task`. Detectors on a backbone need no more."""
    present = _present(source)
    load = partial(loading.load, source, size=size, crop=crop)
    loaded = read_all(partial(load, split) for split in present)
    parts = {
        split: Samples(samples.inputs, groups=samples.groups)
        for split, samples in zip(present, loaded, strict=True)
    }
    splits = _three_splits(source, parts)
    return _as_task(source, splits, len(parts), size, "antialiased", crop, None)


def _as_task(
    source: loading.Source,
    splits: Splits,
    own_splits: int,
    size: int,
    resize: Resize,
    crop: float,
    sound: SoundFormat | None,
) -> Task:
    name = str(source)
    if isinstance(source, Path) and loading.is_named(name):
        name = f"./{name}"  # Path("./mnist") prints as mnist, which would name our set
    is_on_sounds = loading.kind(source) == "sounds"
    return Task(
        splits.train,
        splits.validation,
        splits.test,
        name=name,
        size=size,
        sound=(sound or SoundFormat()) if is_on_sounds else None,
        held_out=_held_out(own_splits),
        resize=resize,
        crop=crop,
    )

"""A task: the in-distribution (ID) data in three disjoint splits, and the sets outside it."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from oodlib.data import copies, loading
from oodlib.data.formats.images import Resize
from oodlib.data.formats.listing import Listing, class_key, read_all
from oodlib.data.formats.sounds import SoundFormat
from oodlib.data.named import catalogue
from oodlib.data.preprocessing import Crop, Preprocessing
from oodlib.data.samples import Samples, Split, as_inputs

IN_MEMORY = "your data"  # the name of a set that has neither a name nor a path
MAX_VALIDATION = 2000
# The splits that can serve each purpose, best first.
FOR_TRAINING: tuple[Split, ...] = ("train", "validation", "test")
FOR_TESTING: tuple[Split, ...] = ("test", "validation", "train")

Set = loading.Source | Samples
BySplit = dict[Split | None, Samples]
Listings = dict[Split | None, Listing]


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

    An OOD set is a name, a path or `Samples`. It is prepared as the task was, and loses the
    classes, the recordings and (unless `keep_copies`) the samples that the task has.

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
    crop: Crop = 1.0

    @property
    def preprocessing(self) -> dict[str, Any]:
        """How a file becomes one of its inputs: options for `load`, which a detector keeps."""
        own = {"resize": self.resize, "crop": self.crop, "sound": self.sound}
        return Preprocessing.of(self.size, self.train.preprocessing | own).options()

    def outliers(self, source: Set) -> Splits:
        """An OOD set in three splits."""
        return _three_splits(source, self._load(source))

    def test_set(self, source: Set, *, keep_copies: bool = False) -> Samples:
        """An OOD set that is never trained on: its test split, or all of it if it has none."""
        [samples] = self._load(source, FOR_TESTING, keep_copies).values()
        return samples

    def pool(self, source: Set, *, keep_copies: bool = False) -> Samples:
        """An OOD set that is only trained on: its training split, or all of it if it has none."""
        [samples] = self._load(source, FOR_TRAINING, keep_copies).values()
        return samples

    def _load(
        self, source: Set, best: tuple[Split, ...] = (), keep_copies: bool = False
    ) -> BySplit:
        """The `best` split of an OOD set, or else all, without what it shares with this task."""
        name = _name(source)
        if isinstance(source, Samples):
            columns = self.train.columns
            inputs = as_inputs(source, name, columns)
            parts: BySplit = {None: replace(source, inputs=inputs, columns=columns)}
        elif loading.identity(source) == loading.identity(self.name):
            raise ValueError(f"{name} is the task itself, so it cannot also be an OOD set.")
        else:
            reader = loading.Reader(source, Preprocessing.of(self.size, self.preprocessing))
            wanted = [_first_of(best, reader.parts)] if best else reader.parts
            parts = _decoded(reader, {split: reader.listing(split) for split in wanted})

        ours, theirs = loading.known_as(self.name), loading.known_as(name)
        own_parts = (self.train, self.validation, self.test)
        for split, samples in parts.items():
            self._check_shape(samples, name, was_resized=name != IN_MEMORY)
            samples = catalogue.without_overlap(samples, ours, theirs)
            if catalogue.entry(ours).freesound and catalogue.entry(theirs).freesound:
                recordings = [part.groups for part in own_parts if part.groups is not None]
                if recordings and samples.groups is not None:
                    samples = samples[~torch.isin(samples.groups, torch.cat(recordings))]
            if not (ours and theirs or keep_copies):  # two named sets stay as the papers have them
                samples = copies.without(name, samples, {self.name: own_parts})
            parts[split] = samples
        return parts

    def _check_shape(self, samples: Samples, name: str, was_resized: bool) -> None:
        """Images that were read at this task's `size` need agree only in their channels."""
        ours, theirs = self.train.inputs.shape[1:], samples.inputs.shape[1:]
        compared = 1 if was_resized and len(ours) == len(theirs) else None
        if ours[:compared] != theirs[:compared]:
            raise ValueError(
                f"{name} is another kind of data than {self.name}: "
                f"its inputs have the shape {tuple(theirs)}, and the task's {tuple(ours)}."
            )


def task(
    source: Set,
    *,
    size: int = 32,
    resize: Resize = "antialiased",
    crop: Crop = 1.0,
    sound: SoundFormat | None = None,
    white: int | None = None,
    labelled: bool = True,
) -> Task:
    """Load a labelled set as a classification task; the options are as in `load`.

    Where the source has no validation split, a tenth of its training data (at most 2,000
    samples) is held out. Where it has no test split, a fifth is, with a warning that says so.
    Copies of a sample stay on one side. `Samples` are split in the same way, and not resized.
    With ``labelled=False`` the classes are dropped, as detectors on a backbone need none.
    """
    name = _name(source)
    if isinstance(source, Samples):
        parts: BySplit = {None: source}
        size = source.inputs.shape[-1] if source.inputs.ndim == 4 else size
        if labelled:
            _check_classes(name, _classes_shown(source))
    else:
        options = {"resize": resize, "crop": crop, "sound": sound, "white": white}
        reader = loading.Reader(source, Preprocessing.of(size, options))
        listings = {split: reader.listing(split) for split in reader.parts}
        parts = _decoded(reader, _with_labels(name, listings) if labelled else listings)
        sound = reader.preprocessing.sound if listings.popitem()[1].kind == "sounds" else None
    if not labelled:
        parts = {split: replace(parts[split], labels=None, classes=()) for split in parts}

    cut = _three_splits(source, parts)
    untrained = _classes_shown(cut.test) | _classes_shown(cut.validation)
    untrained -= _classes_shown(cut.train)
    if untrained:
        raise ValueError(f"{name} has no training samples of: {', '.join(sorted(untrained))}.")
    held_out = FOR_TRAINING[1 : 4 - len(parts)]
    return Task(cut.train, cut.validation, cut.test, name, size, sound, held_out, resize, crop)


def _name(source: Set) -> str:
    if isinstance(source, Samples):
        return IN_MEMORY
    hides_a_name = isinstance(source, Path) and loading.is_named(str(source))
    return f"./{source}" if hides_a_name else str(source)  # Path("./mnist") prints as mnist


def _first_of(preferred: tuple[Split, ...], present: Collection[Split | None]) -> Split | None:
    return next((split for split in preferred if split in present), None)


def _decoded(reader: loading.Reader, listings: Listings) -> BySplit:
    loaded = read_all(partial(reader.decode, listing) for listing in listings.values())
    return dict(zip(listings, loaded, strict=True))


def _three_splits(source: Set, parts: BySplit) -> Splits:
    """Use the splits that a source has and cut the others, in the same way for every seed."""
    name = _name(source)
    train, *others = [parts[split] for split in (None, *FOR_TRAINING) if split in parts]
    if not loading.known_as(name):  # named sets stay as the papers have them
        for index, samples in enumerate(others):
            earlier = {f"another split of {name}": [train, *others[:index]]}
            others[index] = copies.without(f"a held-out split of {name}", samples, earlier)
        if len(others) < 2:
            train = copies.grouped(train)
    try:
        if not others:
            train, test = train.hold_out(max(1, len(train) // 5))
            warnings.warn(f"{name} has no train/test split: holding out {len(test)}.", stacklevel=3)
            others = [test]
        if len(others) == 1:
            train, validation = train.hold_out(min(MAX_VALIDATION, max(1, len(train) // 10)))
            others.insert(0, validation)
    except ValueError as error:
        raise ValueError(f"{name} is too small to split. {error}") from error
    return Splits(train, *others)


def _classes_shown(samples: Samples) -> set[str]:
    """The classes that have at least one sample."""
    labels = [] if samples.labels is None else samples.labels.unique().tolist()
    return {samples.classes[label] for label in labels}


def _check_classes(name: str, classes: set[str]) -> None:
    if not classes:
        raise NoClasses(
            f"{name} has no labels. Put every file in a folder for its class, "
            "or add a labels.csv, a label column or an array."
        )
    if len(classes) == 1:
        raise NoClasses(f"{name} has a single class ({min(classes)}). A classifier needs two.")


def _with_labels(name: str, listings: Listings) -> Listings:
    """The splits that a task can use. Nothing is decoded yet, so a mistake is found early."""
    shown = {split: set(map(class_key, listings[split].labels)) for split in listings}
    training = _first_of(FOR_TRAINING, shown)
    _check_classes(name, shown[training])
    trained = shown[training].union(map(class_key, listings[training].classes))
    usable = {}
    for split, classes in shown.items():
        if len(classes) > 1 or classes & trained:  # test/unknown/ is no label either
            usable[split] = listings[split]
        else:
            message = f"The {split} split of {name} has no labels: leaving it out."
            warnings.warn(message, stacklevel=3)
    return usable

"""A task: the in-distribution (ID) data in three disjoint splits, and the sets outside it."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from oodlib.data import catalogue, loading
from oodlib.data.samples import Samples, labels_of

MAX_VALIDATION = 2000


@dataclass(frozen=True, eq=False)
class Splits:
    """Three disjoint parts of one set: to train on, to set thresholds on, and to report on."""

    train: Samples
    validation: Samples
    test: Samples


@dataclass(frozen=True, eq=False)
class Task(Splits):
    """The splits of an ID set (`train`, `validation`, `test`), its `name` and its image `size`."""

    name: str
    size: int

    def outliers(self, source: loading.Source) -> Splits:
        """An OOD set in three splits, without the classes that it shares with this task."""
        return _split(source, self.size, self._overlap(source))

    def test_set(self, source: loading.Source) -> Samples:
        """An OOD set that is never trained on: its test split, or all of it if it has none."""
        present = loading.splits(source)
        split = next((name for name in ("test", "validation", "train") if name in present), None)
        return loading.load(source, split, size=self.size).without(self._overlap(source))

    def _overlap(self, source: loading.Source) -> frozenset[str]:
        if _identity(source) == _identity(self.name):
            raise ValueError(f"{source} is the task itself, so it cannot also be an OOD set.")
        return catalogue.overlapping_classes(self.name, str(source))


def _identity(source: loading.Source) -> loading.Source:
    return source if loading.is_named(source) else Path(source).expanduser().resolve()


def _split(source: loading.Source, size: int, dropped: frozenset[str] = frozenset()) -> Splits:
    """Use the splits that a source has and cut the others, in the same way for every seed."""
    parts = {
        name: loading.load(source, name, size=size).without(dropped)
        for name in loading.splits(source) or (None,)
    }
    train = parts.pop("train") if "train" in parts else parts.pop(next(iter(parts)))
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


def task(source: loading.Source, *, size: int = 32) -> Task:
    """Load a labelled set as a classification task.

    Where the source has no validation split, a tenth of its training data (at most 2,000
    samples) is held out. Where it has no test split, a fifth is, with a warning that says so.
    """
    parts = _split(source, size)
    if any(part.labels is None for part in (parts.train, parts.validation, parts.test)):
        raise ValueError(f"{source} has no labels. Put each class in a folder of its own.")
    if len(labels_of(parts.train).unique()) < 2:
        raise ValueError(f"{source} has a single class, and a classifier needs at least two.")
    if unseen := {*parts.test.classes, *parts.validation.classes} - {*parts.train.classes}:
        raise ValueError(f"{source} has no training samples of: {', '.join(sorted(unseen))}.")
    return Task(parts.train, parts.validation, parts.test, str(source), size)

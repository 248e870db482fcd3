"""The user's data: a task and its OOD sets, from names, paths or samples in memory."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from oodlib import data
from oodlib.audit.options import Options
from oodlib.data import copies, loading
from oodlib.data.formats.listing import read_all
from oodlib.data.tasks import FOR_TESTING, Set

#: One set or several. A mapping gives each its name.
Sets = Set | Sequence[Set] | Mapping[str, Set]

DEFAULT_SIZE = 32
FEWEST_HELD_OUT = 19  # that a TPR of 95% needs


@dataclass(frozen=True, eq=False)
class OodSet:
    """OOD samples, none of which repeats an ID sample.

    Attributes:
        names: Each sample's file, or else its number.
        copies: How many samples were dropped for repeating ID samples.
    """

    samples: data.Samples
    names: np.ndarray
    copies: int = 0

    def __getitem__(self, index: np.ndarray) -> "OodSet":
        return replace(self, samples=self.samples[index], names=self.names[index])


def source_of(given: Set) -> Any:
    """A set as `data` takes it. The user's own folder wins over our set of the same name."""
    if not isinstance(given, Set):
        raise ValueError(f"A data set is a name, a path or a data.Samples; got {given!r:.60}.")
    return loading.as_typed(given) if isinstance(given, str) else given


def load_task(
    given: Set | data.Task, options: Options, size: int | None = None, **reading: Any
) -> data.Task:
    """The ID data in three splits. `size` is the model's own, and `reading` goes to `data.task`."""
    if isinstance(given, data.Task):
        task = given
    else:
        task = data.task(source_of(given), size=options.size or size or DEFAULT_SIZE, **reading)
    if options.size not in (None, task.size):
        raise ValueError(f"Data in memory is not resized, and its size is {task.size}.")
    if options.mirror:
        task = replace(task, train=replace(task.train, mirror=True))
    return with_held_out(task, FEWEST_HELD_OUT)


def with_held_out(task: data.Task, count: int) -> data.Task:
    """The task with a validation split that we cut grown to `count`, or to a third of the data."""
    lacking = min(count, (len(task.train) + len(task.validation)) // 3) - len(task.validation)
    if "validation" not in task.held_out or lacking <= 0:
        return task
    train, more = task.train.hold_out(lacking)
    validation = data.Samples(torch.cat([task.validation.inputs, more.inputs]))
    return replace(task, train=train, validation=validation)


def has_images(task: data.Task) -> bool:
    """Whether its inputs are colour images, as those from files are."""
    return task.train.inputs.shape[1:-2] == (3,)


def describe(task: data.Task) -> str:
    """The task's name, and how many classes and samples it has."""
    return (
        f"{task.name}: {len(task.train.classes) or 'no'} classes; {len(task.train):,} samples to "
        f"train on, {len(task.validation):,} held out, {len(task.test):,} to test on"
    )


def _first_split(source: Any, *preferred: str) -> Any:
    present = loading.splits(source)
    return next((split for split in (*preferred, *FOR_TESTING) if split in present), None)


def with_validation(task: data.Task, given: Set) -> data.Task:
    """The task with other ID data to set thresholds on, less any that it trains or tests on."""
    validation = source_of(given)
    if not isinstance(validation, data.Samples):
        split = _first_split(validation, "validation")
        validation = data.load(validation, split, size=task.size, **task.preprocessing)
    validation = task.test_set(validation, keep_copies=True)  # which matches it to the task
    seen = {task.name: [task.train, task.test]}
    validation = copies.without("--validation", validation, seen)
    held_out = tuple(split for split in task.held_out if split != "validation")
    return replace(task, validation=validation, held_out=held_out)


def listed(given: Any) -> list[Any]:
    """None, one thing or several, as a list."""
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [given]


def named(given: Sets | None) -> dict[str, Set]:
    """The sets by name, however they were given."""
    if isinstance(given, Mapping):
        if "" in given:
            raise ValueError("No set may have an empty name.")
        return {str(name): source_of(one) for name, one in given.items()}
    return {
        f"Set {number}" if isinstance(one, data.Samples) else str(one): one
        for number, one in enumerate(map(source_of, listed(given)), start=1)
    }


def load_sets(
    given: Mapping[str, Any], task: data.Task, read: Callable[..., data.Samples]
) -> dict[str, OodSet]:
    """OOD sets by name. `read` is `task.test_set` or `task.pool`."""

    def load(name: str) -> OodSet:
        source = given[name]
        samples = read(source, keep_copies=True)
        names = [f"Sample {index}" for index in range(len(samples))]
        with suppress(ValueError):  # it need not have a file for each sample
            files = data.files(source, _first_split(source))
            names = [file.name for file, _ in zip(files, names, strict=True)]
        whole = OodSet(samples, np.array(names))
        if loading.is_named(source) and loading.is_named(task.name):  # as the papers have them
            return whole
        is_new = copies.unseen(name, samples, {task.name: [task.train, task.validation, task.test]})
        return replace(whole[is_new.numpy()], copies=int((~is_new).sum()))

    return dict(zip(given, read_all(partial(load, name) for name in given), strict=True))


def halves(name: str, ood_set: OodSet, limit: int, seed: int) -> tuple[OodSet, OodSet]:
    """Two random halves, of at most `limit` samples each. Copies and recordings stay together."""
    rng = np.random.default_rng(seed)
    shuffled = ood_set[rng.permutation(len(ood_set.samples))[: 4 * limit]]
    groups = np.asarray(copies.grouped(shuffled.samples).groups)
    first_groups = rng.permutation(np.unique(groups))[1::2]
    if not len(first_groups):
        raise ValueError(f"{name} is too small: it needs two independent samples or more.")
    is_first = np.isin(groups, first_groups)
    return shuffled[np.flatnonzero(is_first)[:limit]], shuffled[np.flatnonzero(~is_first)[:limit]]

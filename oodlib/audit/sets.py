"""The user's data: a task and its OOD sets, from names, paths or samples in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from oodlib import data
from oodlib.data import loading
from oodlib.data.formats.listing import Unreadable, read_all
from oodlib.data.tasks import MAX_VALIDATION, NoClasses, unlabelled_task

#: A name, a path, or samples in memory.
Set = str | Path | data.Samples
#: One set or several. A mapping gives each its name.
Sets = Set | Sequence[Set] | Mapping[str, Set]
#: A function that is told about progress, one sentence at a time.
Say = Callable[[str], None]

DEFAULT_SIZE = 32
MIN_VALIDATION = 100  # with fewer inputs, a threshold is rough
IN_MEMORY = "your data"  # the name of a task that has neither a name nor a path


def silent(message: str) -> None:
    """Say nothing about progress."""


@dataclass(frozen=True, eq=False)
class OodSet:
    """OOD samples, and the name or path that they were read from, if there is one."""

    samples: data.Samples
    source: str | None = None


def source_of(given: str | Path) -> str:
    """A name or a path as text. The user's own folder wins over our set of the same name."""
    if isinstance(given, str):
        return loading.as_typed(given)
    if not isinstance(given, Path):
        raise ValueError(f"A data set is a name, a path or a data.Samples; got {given!r:.60}.")
    return f"./{given}" if loading.is_named(str(given)) else str(given)


def size_of(given: Set | data.Task, size: int | None) -> int | None:
    """The side of the images. Data in memory has its own, and `size` must agree with it."""
    if isinstance(given, data.Task):
        own = given.size
    elif isinstance(given, data.Samples):
        own = given.inputs.shape[-1] if given.inputs.ndim == 4 else DEFAULT_SIZE
    else:
        return size
    if size not in (None, own):
        raise ValueError(f"size is {size}, but data in memory is not resized: its size is {own}.")
    return own


def load_task(
    given: Set | data.Task,
    *,
    size: int | None,
    mirror: bool,
    crop: float = 1.0,
    needs_classes: bool = True,
) -> data.Task:
    """The ID data in its three splits. With `mirror`, training may mirror its images.

    Data in memory is taken as it is: neither resized nor cropped.
    """
    size = size_of(given, size)
    if size is None:
        size = DEFAULT_SIZE
    if isinstance(given, data.Task):
        task = given
    elif isinstance(given, data.Samples):
        task = _split(given, size, needs_classes)
    else:
        task = _read(source_of(given), size, crop, needs_classes)
    if mirror:
        return replace(task, train=replace(task.train, mirror=True))
    return task


def describe(task: data.Task) -> str:
    """The task's name, and how many classes and samples it has."""
    classes = f"{len(task.train.classes)} classes" if task.train.classes else "no classes"
    return (
        f"{task.name}: {classes}; {len(task.train):,} samples to "
        f"train on, {len(task.validation):,} held out, {len(task.test):,} to test on"
    )


def _read(source: str, size: int, crop: float, needs_classes: bool) -> data.Task:
    try:
        return data.task(source, size=size, crop=crop)
    except NoClasses as error:
        if needs_classes:
            raise NoClasses(
                f"{error} An audit needs no classes with a backbone, such as "
                "--model facebook/dinov2-small."
            ) from error
    return unlabelled_task(source, size=size, crop=crop)


def _split(samples: data.Samples, size: int, needs_classes: bool) -> data.Task:
    """Samples as a task, cut in the same way as a folder that has no splits."""
    if needs_classes and len(data.labels_of(samples).unique()) < 2:
        raise ValueError("These samples have a single class. A classifier needs at least two.")
    train, test = samples.hold_out(max(1, len(samples) // 5))
    train, validation = train.hold_out(min(MAX_VALIDATION, max(1, len(train) // 10)))
    return data.Task(train, validation, test, IN_MEMORY, size, held_out=("validation", "test"))


def with_classes(task: data.Task, classes: tuple[str, ...]) -> data.Task:
    """The task with labels that index a model's `classes`, which are matched by name."""

    def relabelled(samples: data.Samples) -> data.Samples:
        labels = data.labels_of(samples)
        used = {samples.classes[label] for label in labels.unique()}
        unknown = sorted(used - set(classes))
        if unknown:
            raise ValueError(
                f"{task.name} has the classes {', '.join(unknown[:5])}, but the model's are "
                f"{', '.join(classes[:12])}."
            )
        new_label = [classes.index(name) if name in used else 0 for name in samples.classes]
        return replace(samples, labels=torch.tensor(new_label)[labels], classes=classes)

    return replace(
        task,
        train=relabelled(task.train),
        validation=relabelled(task.validation),
        test=relabelled(task.test),
    )


def with_validation(task: data.Task, given: Set) -> data.Task:
    """The task with other ID data to set thresholds on."""
    if isinstance(given, data.Samples):
        name, validation = "validation", given
    else:
        source = source_of(given)
        split = first_split(source, ("validation", "test"))
        name = f"--validation {source}"
        validation = data.load(source, split, size=task.size, crop=task.crop, sound=task.sound)
    if validation.inputs.shape[1:] != task.train.inputs.shape[1:]:
        raise ValueError(f"{name} is another kind of data than {task.name}.")
    return replace(task, validation=validation)


def with_more_held_out(task: data.Task) -> data.Task:
    """The task with up to a third of a small training set moved to a validation split that we cut.

    A backbone is not trained, so the threshold needs those inputs more than the detector does.
    """
    wanted = min(MIN_VALIDATION, (len(task.train) + len(task.validation)) // 3)
    if "validation" not in task.held_out or len(task.validation) >= wanted:
        return task
    try:
        train, more = task.train.hold_out(wanted - len(task.validation))
    except ValueError:  # each class keeps a sample
        return task
    validation = data.Samples(torch.cat([task.validation.inputs, more.inputs]))
    return replace(task, train=train, validation=validation)


def first_split(source: str, wanted: Sequence[loading.Split]) -> loading.Split | None:
    """The first of the `wanted` splits that a source has, or None."""
    present = loading.splits(source)
    return next((split for split in wanted if split in present), None)


def listed(given: Sets | None) -> list[Any]:
    """The sets one by one, however they were given."""
    if isinstance(given, Mapping):
        return list(given.values())
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [given]


@contextmanager
def naming_broken_files_of(others: list[Any], wanted: Sequence[loading.Split]) -> Iterator[None]:
    """If the block meets broken files, add those of sets that are yet to be read to its error."""
    try:
        yield
    except Unreadable as error:
        problems = list(error.args)
        for other in others:
            with suppress(ValueError):  # any other fault has its turn once the files are mended
                source = source_of(other)
                try:
                    if not loading.is_named(source):
                        data.load(source, first_split(source, wanted))
                except Unreadable as more:
                    problems += more.args
        raise Unreadable(*dict.fromkeys(problems)) from None


def load_sets(
    given: Sets,
    task: data.Task,
    read: Callable[[str], data.Samples],
    *,
    at_most: int | None = None,
    seed: int = 0,
) -> dict[str, OodSet]:
    """OOD sets by name. `read` loads a name or a path: it is `task.test_set` or `task.pool`.

    With `at_most`, that many samples of each set are drawn at random before the next is read.
    """

    def load(one: Set) -> OodSet:
        if isinstance(one, data.Samples):
            source, samples = None, one
        else:
            source = source_of(one)
            samples = read(source)
        if at_most is not None:
            samples = samples.draw(at_most, seed=seed)
        return OodSet(samples, source)

    ood_sets = read_all(partial(load, one) for one in listed(given))
    if isinstance(given, Mapping):
        names = [str(name) for name in given]
    else:
        names = [one.source or f"Set {number}" for number, one in enumerate(ood_sets, start=1)]
    loaded = dict(zip(names, ood_sets, strict=True))

    if not loaded or "" in loaded:
        raise ValueError("Give at least one OOD set, and no set an empty name.")
    wanted = tuple(task.train.inputs.shape[1:])
    for name, ood_set in loaded.items():
        shape = tuple(ood_set.samples.inputs.shape[1:])
        if shape != wanted:
            raise ValueError(f"{name} has inputs of shape {shape}, and {task.name} of {wanted}.")
    return loaded

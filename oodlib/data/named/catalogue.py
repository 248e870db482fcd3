"""What we know about each named data set, and which classes two sets share.

The facts themselves are in ``datasets.toml`` and ``overlaps.csv``, beside this file.
"""

import csv
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from oodlib.data.samples import Kind, Samples, Split, as_tensor, labels_of

HERE = Path(__file__).parent
WORDNET_ID = re.compile(r"n\d{8}")


@dataclass(frozen=True)
class Entry:
    """A named data set.

    Attributes:
        title: Its name in figures.
        credit: Who made it.
        needed_by: The parts of the book that ask for it.
        kind: Whether it holds images or sounds.
        mirror: Whether a mirrored image keeps its class.
        stand_ins: The sets that may take its place, under their own names, best first.
        files_of: The set whose files it is a part of.
        only_classes: The classes of those files that it keeps, numbered afresh.
        apart_from: The task whose overlapping classes it always leaves out.
        overlaps_as: The name under which ``overlaps.csv`` lists its classes.
        group_fields: How many leading fields of a training file's name identify one object.
        freesound: Whether its groups are Freesound's recording numbers, which sets can share.
        folds: The official folds that make up each split.
        classes: The names of its classes, if its files only number them.
        download: Where to get it: the table that `sources` reads.
        layouts: How a copy may lie on disk: the tables that `layouts` reads.
    """

    title: str
    credit: str = ""
    needed_by: str = ""
    kind: Kind = "images"
    mirror: bool = False
    stand_ins: Sequence[str] = ()
    files_of: str = ""
    only_classes: Sequence[str] = ()
    apart_from: str = ""
    overlaps_as: str = ""
    group_fields: int = 0
    freesound: bool = False
    folds: Mapping[Split, Sequence[int]] = field(default_factory=dict)
    classes: Sequence[str] = ()
    download: Mapping[str, Any] | None = None
    layouts: Sequence[Mapping[str, Any]] = ()

    @property
    def stand_in(self) -> str | None:
        """The best stand-in."""
        return self.stand_ins[0] if self.stand_ins else None


TABLES = tomllib.loads((HERE / "datasets.toml").read_text("utf-8"))
ENTRIES = {name: Entry(**table) for name, table in TABLES.items()}


def entry(name: str) -> Entry:
    """What we know about a set: nothing, if it is not in the catalogue."""
    return ENTRIES.get(name, Entry(name))


def files_of(name: str) -> str:
    """The set whose files hold this one: usually, itself."""
    return entry(name).files_of or name


def overlapping_classes(task: str, ood_set: str) -> set[str]:
    """The classes of `ood_set` that are not really outside `task`.

    The list for CIFAR-10 and CIFAR-100 is that of Abbasi et al.; the others are model-labelled.
    """
    tasks = (task, files_of(task))  # a part of a set keeps clear of all that the whole does
    listed_as = entry(ood_set).overlaps_as or ood_set
    rows = csv.reader((HERE / "overlaps.csv").read_text("utf-8").splitlines())
    return {name for ours, theirs, name in rows if ours in tasks and theirs == listed_as}


def _identifiers(class_name: str) -> set[str]:
    """What identifies a class: its WordNet id if it has one, or each object in "dog+person"."""
    wordnet_id = WORDNET_ID.match(class_name)
    return {wordnet_id[0]} if wordnet_id else set(class_name.split("+"))


def with_only(samples: Samples, classes: Sequence[str]) -> Samples:
    """The samples of these classes, with labels that count from 0 in this order."""
    absent = [name for name in classes if name not in samples.classes]
    if absent:
        raise ValueError(f"These files should have the class {absent[0]}, but do not.")
    kept = samples.without(set(samples.classes) - set(classes))
    labels = [classes.index(samples.classes[label]) for label in labels_of(kept).tolist()]
    return replace(kept, labels=as_tensor(labels), classes=tuple(classes))


def without_overlap(samples: Samples, task: str, ood_set: str) -> Samples:
    """The samples of `ood_set` that show none of the classes that it shares with `task`."""
    shared = set().union(*map(_identifiers, overlapping_classes(task, ood_set)))
    return samples.without({name for name in samples.classes if _identifiers(name) & shared})

"""Recognising a copy of a named set, as its makers or torchvision lay it out."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from oodlib.data.formats import folders
from oodlib.data.formats.listing import Parts
from oodlib.data.named.catalogue import ENTRIES
from oodlib.data.samples import Split

UNPACKED = "unpacked"  # where a download's archives end up, inside the set's own folder


class Copy(NamedTuple):
    """A named set on disk.

    Attributes:
        root: The folder that holds it.
        name: The set's name in the catalogue.
        parts: Its splits if its layout has a reader; None if it is in one of the general formats.
    """

    root: Path
    name: str
    parts: Parts | None = None


@dataclass(frozen=True)
class Layout:
    """One way in which a set may lie on disk.

    Attributes:
        name: The set's name in the catalogue.
        marker: A pattern that matches something in the root.
        roots: Where the root may be, below the folder that is searched. "." is among them only
            if the marker tells this set from a user's own data.
        reader: "module:function" in this package. Given the root and a split, it returns the
            listing. Without one, the root is read as a user's folder is.
        splits: For each split, a pattern that matches something in the root if it is present.
        distinctive: Whether a folder with this layout is surely this set, wherever it is.
    """

    name: str
    marker: str
    roots: Sequence[str]
    reader: str = ""
    splits: Mapping[Split | None, str] = field(default_factory=lambda: {None: "*"})
    distinctive: bool = True

    def find(self, folder: Path) -> Copy | None:
        """The copy that `folder` holds, or that it is."""
        roots = [base / below for base in (folder / UNPACKED, folder) for below in self.roots]
        if folder.name in self.roots:
            roots.append(folder)
        for root in roots:
            if any(root.glob(self.marker)):
                return Copy(root, self.name, self._parts(root) if self.reader else None)
        return None

    def _parts(self, root: Path) -> Parts:
        read = pkgutil.resolve_name(f"{__package__}.{self.reader}")
        present = [split for split, pattern in self.splits.items() if any(root.glob(pattern))]
        return {split: partial(read, root, split) for split in present}


LAYOUTS = [Layout(name, **table) for name, entry in ENTRIES.items() for table in entry.layouts]


def find(name: str, folder: Path) -> Copy | None:
    """The copy of the set `name` in `folder`, if there is one."""
    copies = (layout.find(folder) for layout in LAYOUTS if layout.name == name)
    return next(filter(None, copies), None)


def recognise(path: Path) -> Copy | None:
    """The set that a user's path leads to, if it is one that we know."""
    path = path.resolve()
    copies = [copy for layout in LAYOUTS if layout.distinctive and (copy := layout.find(path))]
    if not copies:
        return None
    root = copies[0].root
    beside = [] if root == path else folders.subfolders(path)
    if len(copies) > 1 or not all(map(root.is_relative_to, beside)):
        choices = ", ".join(f"{copy.name} in {copy.root}" for copy in copies)
        raise ValueError(f"{path} holds several sets ({choices}). Give the folder of one.")
    return copies[0]

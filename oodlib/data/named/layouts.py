"""Recognising a copy of a named set, as its makers or torchvision lay it out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from oodlib.data.formats import folders
from oodlib.data.formats.listing import Parts
from oodlib.data.named import catalogue, official_images, official_sounds, repository_images

UNPACKED = "unpacked"  # where a download's archives end up, inside the set's own folder

# What a layout in datasets.toml may name as its reader.
READERS: dict[str, Callable[[Path], Parts]] = {
    "folders": folders.parts,  # class folders, with or without train/ and test/ above them
    "unlabelled": official_images.unlabelled,
    "cifar10": official_images.cifar10,
    "cifar100": official_images.cifar100,
    "svhn": official_images.svhn,
    "mnist": official_images.mnist,
    "tiny_imagenet": official_images.tiny_imagenet,
    "voc12": official_images.voc12,
    "imagenet": official_images.imagenet,
    "imagenet_by_class": official_images.imagenet_by_class,
    "imagenette": official_images.imagenette,
    "random_images": official_images.random_images,
    "intel_scenes": repository_images.intel_scenes,
    "imagenet_sample": repository_images.imagenet_sample,
    "imagenet_objects": repository_images.imagenet_objects,
    "flickr_photos": repository_images.flickr_photos,
    "textures": repository_images.textures,
    "urbansound8k": official_sounds.urbansound8k,
    "esc50": official_sounds.esc50,
    "speech_commands": official_sounds.speech_commands,
    "tut": official_sounds.tut,
}


@dataclass(frozen=True)
class Layout:
    """One way in which a set may lie on disk.

    Attributes:
        name: The set's name in the catalogue.
        read: Lists its splits, given its root folder.
        marker: A pattern that matches something in the root.
        roots: Where the root may be, below the folder that is searched. "." is among them only
            if the marker tells this set from a user's own data.
        distinctive: Whether a folder with this layout is surely this set, wherever it is.
    """

    name: str
    read: Callable[[Path], Parts]
    marker: str
    roots: tuple[str, ...]
    distinctive: bool = True

    def find(self, folder: Path) -> Path | None:
        """The root of a copy in `folder`, if there is one."""
        for base in (folder / UNPACKED, folder):
            for below in self.roots:
                root = base / below
                if root.is_dir() and any(root.glob(self.marker)):
                    return root
        return None


class Copy(NamedTuple):
    """A named set on disk.

    Attributes:
        root: The folder that holds it.
        name: The set's name in the catalogue.
        parts: Its splits if its layout is official; None if it is in one of the general formats.
    """

    root: Path
    name: str
    parts: Parts | None = None


def _layouts() -> Iterator[Layout]:
    for name, table in catalogue.TABLES.items():
        for layout in table.get("layouts", []):
            read = READERS[layout["reader"]]
            yield Layout(name, read, **catalogue.fields_of(layout, without=["reader"]))


LAYOUTS = tuple(_layouts())


def find(name: str, folder: Path) -> Copy | None:
    """The copy of the set `name` in `folder`, if there is one."""
    for layout in LAYOUTS:
        root = layout.find(folder) if layout.name == name else None
        if root:
            return Copy(root, name, layout.read(root))
    return None


def _root_at_or_below(folder: Path, layout: Layout) -> Path | None:
    """The root of a copy that `folder` holds, or that it is."""
    root = layout.find(folder)
    if root is None and folder.name in layout.roots:
        return replace(layout, roots=(folder.name,)).find(folder.parent)
    return root


def recognise(folder: Path) -> Copy | None:
    """The set that a user's path leads to, if it is one that we know."""
    folder = folder.resolve()
    layout_at = {}
    for layout in LAYOUTS:
        root = _root_at_or_below(folder, layout) if layout.distinctive else None
        if root:
            layout_at[root] = layout
    if not layout_at:
        return None

    root, layout = next(iter(layout_at.items()))
    subfolders = [] if root == folder else folders.subfolders(folder)
    has_other_data = not all(root.is_relative_to(subfolder) for subfolder in subfolders)
    if len(layout_at) > 1 or has_other_data:
        choices = ", ".join(f"{layout.name} in {root}" for root, layout in layout_at.items())
        raise ValueError(f"{folder} holds several sets ({choices}). Give the folder of one.")
    return Copy(root, layout.name, layout.read(root))

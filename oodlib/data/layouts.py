"""Recognising a copy of a named set, as its makers or torchvision lay it out."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from oodlib.data import folders
from oodlib.data import official_images as images
from oodlib.data import official_sounds as sounds
from oodlib.data.listing import Parts
from oodlib.data.sources import TUT

UNPACKED = "unpacked"  # where a download's archives end up, inside the set's own folder


class Layout(NamedTuple):
    """One way in which a set may lie on disk.

    Attributes:
        name: The set's name in the catalogue.
        read: Lists its splits, given its root folder.
        marker: A pattern that matches something in the root.
        roots: Where the root may be, below the folder that is searched. "." is among them only
            if the marker tells this set from a user's own data.
    """

    name: str
    read: Callable[[Path], Parts]
    marker: str
    roots: tuple[str, ...]

    def find(self, folder: Path) -> Path | None:
        """The root of a copy in `folder`, if there is one."""
        roots = (base / root for base in (folder / UNPACKED, folder) for root in self.roots)
        return next((root for root in roots if root.is_dir() and any(root.glob(self.marker))), None)


URBAN = ("audio", "UrbanSound8K/audio", ".", "UrbanSound8K")  # some copies leave out audio/
COMMANDS = ("speech_commands_v0.02", "SpeechCommands/speech_commands_v0.02")
IMAGENETTES = ("imagenette2-160", "imagenette2-320", "imagenette2")

LAYOUTS = (
    Layout("cifar10", images.cifar10, "batches.meta", (".", "cifar-10-batches-py")),
    Layout("cifar100", images.cifar100, "meta", ("cifar-100-python",)),
    Layout("svhn", images.svhn, "test_32x32.mat", (".", "SVHN")),
    Layout("mnist", images.mnist, "t10k-labels-idx1-ubyte*", (".", "raw", "MNIST/raw")),
    Layout("tiny-imagenet", images.tiny_imagenet, "wnids.txt", (".", "tiny-imagenet-200")),
    Layout("tiny-imagenet-resize", images.unlabelled, "*", ("Imagenet_resize",)),
    Layout("tiny-imagenet-crop", images.unlabelled, "*", ("Imagenet/test",)),
    Layout("lsun", images.unlabelled, "*", ("LSUN_resize",)),
    Layout("lsun-crop", images.unlabelled, "*", ("LSUN/test",)),
    Layout("isun", images.unlabelled, "*", ("iSUN/iSUN_patches",)),
    Layout("voc12", images.voc12, "ImageSets/Main/val.txt", (".", "VOC2012", "VOCdevkit/VOC2012")),
    Layout("imagenet", images.imagenet, "ILSVRC2012_devkit_t12/data", (".",)),
    # n01484850, the great white shark, is in neither Tiny-ImageNet nor Imagenette.
    Layout("imagenet", images.imagenet_by_class, "n01484850", ("val",)),
    Layout("imagenette", images.imagenette, "val", IMAGENETTES),
    Layout("random-images-300k", images.random_images, "300K_random_images.npy", (".",)),
    Layout("urbansound8k", sounds.urbansound8k, "fold10/*-*-*-*.wav", URBAN),
    Layout("esc50", sounds.esc50, "meta/esc50.csv", (".", "ESC-50-master", "ESC-50")),
    Layout("speech-commands", sounds.speech_commands, "testing_list.txt", (".", *COMMANDS)),
    *(Layout(name, sounds.tut, "audio", (prefix,)) for name, (prefix, *_) in TUT.items()),
)


def find(name: str, folder: Path) -> tuple[Path, Parts] | None:
    """The root and splits of the copy of `name` in `folder`, if there is one."""
    for layout in LAYOUTS:
        if layout.name == name and (root := layout.find(folder)):
            return root, layout.read(root)
    return None


def recognise(folder: Path) -> tuple[str, Parts] | None:
    """The name and splits of the set that a user's path leads to, if it is one that we know."""
    folder, found = folder.resolve(), {}
    for layout in LAYOUTS:
        if layout.read is images.imagenet_by_class:
            continue  # class folders with WordNet ids may well be a user's own selection
        itself = layout._replace(roots=tuple(r for r in layout.roots if r == folder.name))
        if root := layout.find(folder) or itself.find(folder.parent):
            found[root] = layout
    if not found:
        return None
    (root, layout), *others = found.items()
    beside = [] if root == folder else folders.subfolders(folder)
    if others or not all(root.is_relative_to(path) for path in beside):
        choices = ", ".join(f"{layout.name} in {root}" for root, layout in found.items())
        raise ValueError(f"{folder} holds several sets ({choices}). Give the folder of one.")
    return layout.name, layout.read(root)

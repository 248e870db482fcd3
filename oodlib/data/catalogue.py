"""What we know about each named data set, and which classes two sets share."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from oodlib.data.samples import Samples

# The parts of the book that use a set.
CHOOSING, BREAKING, SOUND = "Choosing outliers", "Breaking detectors", "Sound"
BOTH = f"{CHOOSING}, {BREAKING}"


@dataclass(frozen=True)
class Entry:
    """A named data set.

    Attributes:
        title: Its name in figures.
        needed_by: The chapters that ask for it.
        kind: "images" or "sounds".
        mirror: Whether a mirrored image keeps its class.
        stand_ins: The sets that may take its place, under their own names, best first.
        files_of: The set whose files it is a part of.
        apart_from: The task whose overlapping classes it always leaves out.
        overlaps_as: The name under which ``overlaps.csv`` lists its classes.
        group_fields: How many leading fields of a training file's name identify one object.
        freesound: Whether its groups are Freesound's recording numbers, which sets can share.
    """

    title: str
    needed_by: str = ""
    kind: str = "images"
    mirror: bool = False
    stand_ins: tuple[str, ...] = ()
    files_of: str | None = None
    apart_from: str | None = None
    overlaps_as: str | None = None
    group_fields: int = 0
    freesound: bool = False

    @property
    def stand_in(self) -> str | None:
        """The best stand-in."""
        return self.stand_ins[0] if self.stand_ins else None


ENTRIES = {
    "cifar10": Entry("CIFAR-10", BOTH, mirror=True),
    "cifar100": Entry("CIFAR-100", BOTH, mirror=True),
    "cifar100-disjoint": Entry(
        "C100*",
        BOTH,
        mirror=True,
        files_of="cifar100",
        apart_from="cifar10",
        overlaps_as="cifar100",
    ),
    "tiny-imagenet": Entry("Tiny-ImageNet", BOTH, mirror=True),
    "tiny-imagenet-resize": Entry("Tiny-ImageNet (resized)", mirror=True),
    "tiny-imagenet-crop": Entry("Tiny-ImageNet (cropped)", mirror=True),
    "mnist": Entry("MNIST", BREAKING),
    "svhn": Entry("SVHN", CHOOSING, stand_ins=("gtsrb10",)),
    "gtsrb10": Entry("GTSRB-10", group_fields=2),
    "lsun": Entry("LSUN", CHOOSING, mirror=True, stand_ins=("intel-scenes",)),
    "lsun-crop": Entry("LSUN (cropped)", mirror=True),
    "isun": Entry("iSUN", CHOOSING, mirror=True, stand_ins=("intel-scenes",)),
    "intel-scenes": Entry("Intel scenes", mirror=True),
    "intel-scenes-large": Entry("Intel scenes (large)", mirror=True, overlaps_as="intel-scenes"),
    # The next three lists start differently, so that three missing sets get three stand-ins.
    "voc12": Entry(
        "VOC12",
        BREAKING,
        mirror=True,
        stand_ins=("imagenet-objects", "lsun", "imagenette", "isun", "svhn"),
    ),
    "imagenet": Entry(
        "ImageNet",
        BREAKING,
        mirror=True,
        stand_ins=("imagenet-sample", "imagenette", "lsun", "isun", "svhn"),
    ),
    "internet-photos": Entry(
        "Internet Photos",
        BREAKING,
        mirror=True,
        stand_ins=("flickr-photos", "isun", "imagenette", "lsun", "svhn"),
    ),
    "imagenet-objects": Entry("ImageNet objects", mirror=True),
    "imagenet-sample": Entry("ImageNet sample", mirror=True, overlaps_as="imagenet"),
    "imagenette": Entry("Imagenette", mirror=True, overlaps_as="imagenet"),
    "flickr-photos": Entry("Flickr photos", mirror=True, overlaps_as="imagenet"),
    "flickr-photos-large": Entry(
        "Flickr photos (large)", mirror=True, overlaps_as="imagenet", stand_ins=("imagenette",)
    ),
    "textures": Entry("Textures", mirror=True),
    "random-images-300k": Entry("300K random images", mirror=True),
    "urbansound8k": Entry("UrbanSound8K", SOUND, "sounds", freesound=True),
    "esc50": Entry("ESC-50", SOUND, "sounds", freesound=True),
    "speech-commands": Entry("Speech Commands", SOUND, "sounds"),
    "tut": Entry("TUT scenes", SOUND, "sounds"),
    "tut-2016-evaluation": Entry("TUT scenes (evaluation)", kind="sounds"),
    "tut-2016-events": Entry("TUT events 2016", kind="sounds"),
    "tut-2017": Entry("TUT scenes 2017", kind="sounds"),
    "tut-2017-events": Entry("TUT events 2017", kind="sounds"),
}

# Model-labelled, like most of overlaps.csv.
VOC_OVERLAPS = {
    "cifar10": "aeroplane bird boat bus car cat dog horse",
    "tiny-imagenet": "bird boat bottle bus car cat chair cow diningtable dog sheep train",
}


def entry(name: str) -> Entry:
    """What we know about a set: nothing, if it is not in the catalogue."""
    return ENTRIES.get(name, Entry(name))


@cache
def overlapping_classes(task: str, ood_set: str) -> frozenset[str]:
    """The classes of `ood_set` that are not really outside `task`.

    The list for CIFAR-10 and CIFAR-100 is that of Abbasi et al.; the others are model-labelled.
    """
    if ood_set == "voc12":
        return frozenset(VOC_OVERLAPS.get(task, "").split())
    listed = entry(ood_set).overlaps_as or ood_set
    with Path(__file__).with_name("overlaps.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return frozenset(r["class"] for r in rows if (r["id_task"], r["ood_set"]) == (task, listed))


def _keys(name: str) -> set[str]:
    """What identifies a class: its WordNet id if it has one, or each object in "dog+person"."""
    return {name[:9]} if re.match(r"n\d{8}", name) else set(name.split("+"))


def without_overlap(samples: Samples, task: str, ood_set: str) -> Samples:
    """The samples of `ood_set` that show none of the classes that it shares with `task`."""
    shared = {key for name in overlapping_classes(task, ood_set) for key in _keys(name)}
    return samples.without({name for name in samples.classes if _keys(name) & shared})

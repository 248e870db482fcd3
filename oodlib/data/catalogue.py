"""What we know about each named data set, and which classes two sets share."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    """A named data set.

    Attributes:
        title: Its name in figures.
        mirror: Whether a mirrored image keeps its class.
        stand_in: The set that may take its place, under that set's own name, when it is missing.
        files_of: The set whose files it is a part of.
        apart_from: The task whose overlapping classes it always leaves out.
        overlaps_as: The name under which ``overlaps.csv`` lists its classes.
        group_fields: How many leading fields of a training file's name identify one object.
    """

    title: str
    mirror: bool = False
    stand_in: str | None = None
    files_of: str | None = None
    apart_from: str | None = None
    overlaps_as: str | None = None
    group_fields: int = 0


ENTRIES = {
    "cifar10": Entry("CIFAR-10", mirror=True),
    "cifar100": Entry("CIFAR-100", mirror=True),
    "cifar100-disjoint": Entry(
        "C100*", mirror=True, files_of="cifar100", apart_from="cifar10", overlaps_as="cifar100"
    ),
    "tiny-imagenet": Entry("Tiny-ImageNet", mirror=True),
    "mnist": Entry("MNIST"),
    "svhn": Entry("SVHN", stand_in="gtsrb10"),
    "gtsrb10": Entry("GTSRB-10", group_fields=2),
    "lsun": Entry("LSUN", mirror=True, stand_in="intel-scenes"),
    "isun": Entry("iSUN", mirror=True, stand_in="intel-scenes"),
    "intel-scenes": Entry("Intel scenes", mirror=True),
    "intel-scenes-large": Entry("Intel scenes (large)", mirror=True, overlaps_as="intel-scenes"),
    "voc12": Entry("VOC12", mirror=True, stand_in="imagenet-objects"),
    "imagenet-objects": Entry("ImageNet objects", mirror=True),
    "imagenet": Entry("ImageNet", mirror=True, stand_in="imagenet-sample"),
    "imagenet-sample": Entry("ImageNet sample", mirror=True, overlaps_as="imagenet"),
    "internet-photos": Entry("Internet Photos", mirror=True, stand_in="flickr-photos"),
    "flickr-photos": Entry("Flickr photos", mirror=True, overlaps_as="imagenet"),
    "flickr-photos-large": Entry("Flickr photos (large)", mirror=True, overlaps_as="imagenet"),
    "textures": Entry("Textures", mirror=True),
}


@cache
def overlapping_classes(task: str, ood_set: str) -> frozenset[str]:
    """The classes of `ood_set` that are not really outside `task`.

    The list for CIFAR-10 and CIFAR-100 is that of Abbasi et al.; the others are model-labelled.
    """
    listed = (ENTRIES[ood_set].overlaps_as if ood_set in ENTRIES else None) or ood_set
    with Path(__file__).with_name("overlaps.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return frozenset(r["class"] for r in rows if (r["id_task"], r["ood_set"]) == (task, listed))

"""Readers for image sets that we take from one commit of a public Git repository."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oodlib.data.formats import folders
from oodlib.data.formats.listing import Listing, read_text, reading

GALLERY_LINK = re.compile(r"\((n\d{8})_([^()]+)\.JPEG\)")  # (n01440764_tench.JPEG)
#: The folder of each traffic sign that we use, and our name for it.
SIGNS = {
    "30_kmh": "speed_limit_30",
    "50_kmh": "speed_limit_50",
    "70_kmh": "speed_limit_70",
    "80_kmh": "speed_limit_80",
    "ueberholverbot": "no_overtaking",
    "lkw_ueberholverbot": "no_overtaking_by_trucks",
    "vorfahrsstrasse": "priority_road",
    "vorfahrt_gewaehren": "give_way",
    "baustelle": "road_works",
    "vorbeifahren_rechts": "keep_right",
}
ALSO_IN_CIFAR = {"aeroplane", "bird", "boat", "bus", "car", "cat", "dog", "horse"}


def intel_scenes(root: Path, split: str) -> Listing:
    """Class folders in ``datasets/seg_train`` and ``seg_test``."""
    files = folders.files(root / f"datasets/seg_{split}")
    return _listing({file: file.parent.name for file in files})


def textures(root: Path, split: str) -> Listing:
    """Class folders in ``images``."""
    return _listing({file: file.parent.name for file in folders.files(root / "images")})


def imagenet_sample(root: Path, split: str) -> Listing:
    """``<WordNet id>_<class>.JPEG``, or ``imagen/<WordNet id>_<number>_<class>.jpg``."""
    files = [file for file in folders.files(root) if re.match(r"n\d{8}_", file.name)]
    return _listing({file: re.sub(r"_(\d+_)?", " ", file.stem, count=1) for file in files})


def flickr_photos(root: Path, split: str) -> Listing:
    """``dataset/images/<id>.png``, and a table that gives each the number of an ImageNet class.

    The repository does not name the classes. Their names come from ``gallery.md`` beside it, the
    page of `imagenet_sample`'s repository that lists them all.
    """
    links = GALLERY_LINK.findall(read_text(root.parent / "gallery.md"))
    classes = sorted(map(" ".join, links))
    index = root / "dataset/images.csv"
    label_of = {}
    with reading(index):
        for row in csv.DictReader(read_text(index).splitlines()):
            file = root / f"dataset/images/{row['ImageId']}.png"
            label_of[file] = classes[int(row["TrueLabel"]) - 1]
    return _listing(label_of, classes)


def traffic_signs(root: Path, split: str) -> Listing:
    """Class folders with German names. A training file is ``<physical sign>_<frame>.ppm``."""
    images = root / ("Final_Training" if split == "train" else "Final_Test") / "Images"
    files = [file for folder in SIGNS for file in folders.files(images / folder)]
    labels = [SIGNS[file.parent.name] for file in files]
    classes = list(SIGNS.values())
    if split != "train":
        return folders.of_files(files, labels, classes)
    signs = [
        f"{classes.index(label)}_{file.name.partition('_')[0]}"
        for file, label in zip(files, labels, strict=True)
    ]
    groups = np.unique(signs, return_inverse=True)[1].tolist()
    return folders.of_files(files, labels, classes, groups)


def voc_sample(root: Path, split: str) -> Listing:
    """``*/img/<name>``, where ``*/ann/<name>.json`` marks objects, but none that CIFAR-10 has."""
    label_of = {}
    for file in sorted(root.glob("*/img/*")):
        annotation = file.parents[1] / "ann" / f"{file.name}.json"
        with reading(annotation):
            marked = {one["classTitle"] for one in json.loads(annotation.read_bytes())["objects"]}
        if marked and not marked & ALSO_IN_CIFAR:
            label_of[file] = "photograph"
    return _listing(label_of)


def _listing(label_of: dict[Path, str], classes: Sequence[str] = ()) -> Listing:
    return folders.of_files(list(label_of), list(label_of.values()), classes)

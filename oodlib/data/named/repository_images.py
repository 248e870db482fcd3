"""Readers for image sets that we take from one commit of a public Git repository.

The files are sorted by class, and a few are there twice. So we drop exact duplicates and shuffle
the rest, in the same way every time: the first few samples of a split then show many classes.
"""

import csv
import hashlib
import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from oodlib.data.formats import folders
from oodlib.data.formats.listing import Listing, read_text, reading

GALLERY_LINK = re.compile(r"\((n\d{8})_([^()]+)\.JPEG\)")  # (n01440764_tench.JPEG)


def intel_scenes(root: Path, split: str) -> Listing:
    """Class folders in ``datasets/seg_train`` and ``seg_test``. An image in both is for testing."""
    label_of = {file: file.parent.name for file in folders.files(root / f"datasets/seg_{split}")}
    tested = folders.files(root / "datasets/seg_test") if split == "train" else ()
    return _shuffled(label_of, apart_from=tested)


def textures(root: Path, split: str) -> Listing:
    """Class folders in ``images``."""
    return _shuffled({file: file.parent.name for file in folders.files(root / "images")})


def imagenet_sample(root: Path, split: str) -> Listing:
    """``<WordNet id>_<class>.JPEG``, or ``imagen/<WordNet id>_<number>_<class>.jpg``."""
    files = [file for file in folders.files(root) if re.match(r"n\d{8}_", file.name)]
    return _shuffled({file: re.sub(r"_(\d+_)?", " ", file.stem, count=1) for file in files})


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
    return _shuffled(label_of, classes)


def _shuffled(
    label_of: dict[Path, str], classes: Sequence[str] = (), apart_from: Iterable[Path] = ()
) -> Listing:
    """The labelled files in a fixed random order, without repeats or copies of `apart_from`."""
    first_with: dict[bytes, Path] = {}
    for file in [*apart_from, *sorted(label_of, key=Path.as_posix)]:
        first_with.setdefault(hashlib.sha256(file.read_bytes()).digest(), file)
    files = [file for file in first_with.values() if file in label_of]
    random.Random(0).shuffle(files)
    labels = [label_of[file] for file in files]
    return folders.of_files(files, labels, classes or sorted(label_of.values()))

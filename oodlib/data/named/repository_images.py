"""Readers for image sets that we take from one commit of a public Git repository.

The files are sorted by class, and a few are there twice. So we drop exact duplicates and shuffle
the rest, in the same way every time: the first few samples of a split then show many classes.
"""

import csv
import hashlib
import random
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from oodlib.data.formats import folders
from oodlib.data.formats.listing import Listing, Parts, read_text, reading

GALLERY_LINK = re.compile(r"\((n\d{8})_([^()]+)\.JPEG\)")  # (n01440764_tench.JPEG)


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def _shuffled(
    label_of: dict[Path, str],
    origin: Path,
    classes: Sequence[str],
    apart_from: Sequence[Path] = (),
) -> Listing:
    """The labelled files in a fixed random order, without repeats or copies of `apart_from`."""
    seen = {_digest(file) for file in apart_from}
    files = []
    for file in sorted(label_of, key=Path.as_posix):
        digest = _digest(file)
        if digest not in seen:
            seen.add(digest)
            files.append(file)
    random.Random(0).shuffle(files)
    return folders.of_files(files, origin, [label_of[file] for file in files], classes)


def _labelled(folder: Path, label: Callable[[Path], str], test: Path | None = None) -> Listing:
    """The images below `folder`, each with its `label`, but for those that are also in `test`."""
    label_of = {file: label(file) for file in folders.files(folder)}
    classes = sorted(set(label_of.values()))
    return _shuffled(label_of, folder, classes, list(folders.files(test)) if test else [])


def _folder_name(file: Path) -> str:
    return file.parent.name


def intel_scenes(root: Path) -> Parts:
    """Class folders in ``datasets/seg_train`` and ``datasets/seg_test``."""
    train = root / "datasets" / "seg_train"
    test = root / "datasets" / "seg_test"
    return {
        "train": partial(_labelled, train, _folder_name, test),
        "test": partial(_labelled, test, _folder_name),
    }


def textures(root: Path) -> Parts:
    """Class folders in ``images``."""
    return {"test": partial(_labelled, root / "images", _folder_name)}


def imagenet_sample(root: Path) -> Parts:
    """``<WordNet id>_<class>.JPEG``"""

    def label(file: Path) -> str:
        wordnet_id, _, name = file.stem.partition("_")
        return f"{wordnet_id} {name}"

    return {"test": partial(_labelled, root, label)}


def imagenet_objects(root: Path) -> Parts:
    """``imagen/<WordNet id>_<number>_<class>.jpg``"""

    def label(file: Path) -> str:
        wordnet_id, _, number_and_name = file.stem.partition("_")
        _, _, name = number_and_name.partition("_")
        return f"{wordnet_id} {name}"

    return {"test": partial(_labelled, root / "imagen", label)}


def _flickr_photos(root: Path) -> Listing:
    links = GALLERY_LINK.findall(read_text(root.parent / "gallery.md"))
    classes = sorted(f"{wordnet_id} {name}" for wordnet_id, name in links)
    class_of = dict(enumerate(classes, start=1))

    index = root / "dataset" / "images.csv"
    rows = csv.DictReader(read_text(index).splitlines())
    label_of = {}
    with reading(index):
        for row in rows:
            file = root / "dataset" / "images" / f"{row['ImageId']}.png"
            label_of[file] = class_of[int(row["TrueLabel"])]
    return _shuffled(label_of, root, classes)


def flickr_photos(root: Path) -> Parts:
    """``dataset/images/<id>.png``, and a table that gives each the number of an ImageNet class.

    The repository does not name the classes. Their names come from ``gallery.md`` beside it, the
    page of `imagenet_sample`'s repository that lists them all.
    """
    return {"test": partial(_flickr_photos, root)}

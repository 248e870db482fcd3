"""NumPy's .npy and .npz files, holding images or plain vectors. Pickled arrays are refused."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oodlib.data.formats.listing import (
    Listing,
    Parts,
    check_memory,
    reading,
    some,
    split_named_in,
    without_split,
)
from oodlib.data.samples import Kind, Split

SUFFIXES = frozenset({".npy", ".npz"})
# What an array is for, by its name without the split: x_train, test_labels, images...
ROLES = {
    "inputs": ("", "x", "image", "images", "data", "inputs", "features", "arr 0"),
    "labels": ("y", "label", "labels", "target", "targets", "arr 1"),
    "classes": ("classes", "class names", "label names", "target names"),
}


class Stored(NamedTuple):
    """An array on disk: a .npy file, or the member `key` of a .npz file."""

    file: Path
    key: str = ""

    def __str__(self) -> str:
        return f"{self.key!r} in {self.file}" if self.key else str(self.file)

    def load(self) -> np.ndarray:
        """The array. Of a .npy file only the header is read, until the values are needed."""
        with reading(self.file):
            if not self.key:
                return np.lib.format.open_memmap(self.file, "r")  # this cannot unpickle
            with np.load(self.file, allow_pickle=False) as archive:
                check_memory(archive.zip.getinfo(f"{self.key}.npy").file_size, str(self))
                return archive[self.key]


Arrays = dict[tuple[Split | None, str], Stored]  # by split and role


def parts(path: Path) -> Parts:
    """The splits of one file, or of a folder of files like ``x_train.npy`` or ``test.npz``."""
    files = [path] if path.is_file() else sorted(path.glob("[!.]*"))
    found = [array for file in files if file.suffix.lower() in SUFFIXES for array in _members(file)]
    arrays: Arrays = {}
    for array in found:
        stem = array.file.stem if path.is_dir() else ""
        split = split_named_in(f"{array.key} {stem}")
        role = _role(array.key or stem)
        if array.key == "arr_0":  # NumPy's name for the first array that is saved without one
            role = _role(stem) or role
        if len(found) == 1:
            role = "inputs"
        if role and arrays.setdefault((split, role), array) != array:
            raise ValueError(f"Both {arrays[split, role]} and {array} could be the {role}.")

    splits = [split for split, role in arrays if role == "inputs"]
    if found and (not splits or (None in splits and len(splits) > 1)):
        raise ValueError(
            f"Cannot tell which arrays to use: {some(found)}. "
            "Name them x and y, or x_train, y_train, x_test and y_test."
        )
    return {split: partial(_read, arrays, split) for split in splits}


def _members(file: Path) -> list[Stored]:
    if file.suffix.lower() == ".npy":
        return [Stored(file)]
    with reading(file), np.load(file, allow_pickle=False) as archive:
        return [Stored(file, key) for key in archive]


def _role(name: str) -> str | None:
    return next((role for role in ROLES if without_split(name) in ROLES[role]), None)


def _read(arrays: Arrays, split: Split | None) -> Listing:
    """One split, with the classes of the training split."""
    x = _inputs(arrays[split, "inputs"])
    kind: Kind = "vectors" if x.ndim == 2 else "images"
    labels = arrays.get((split, "labels"))
    if not labels:
        return Listing(kind, len(x), x)

    y = _labels(labels)
    classes = np.unique(_labels(arrays.get(("train", "labels"), labels)))
    names = arrays.get((split, "classes")) or arrays.get((None, "classes"))
    if names and y.dtype == int:
        classes = _labels(names)
        if y.min() < 0 or y.max() >= len(classes):
            raise ValueError(f"{names} names {len(classes)} classes, too few for the labels.")
        y = classes[y]
    return Listing(kind, len(x), x, y.astype(str).tolist(), classes.astype(str).tolist())


def _inputs(array: Stored) -> np.ndarray:
    """N x D vectors, N x H x W grey images, or N x H x W x C colour ones."""
    x = array.load()
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3, 4) or not x.size:
        raise ValueError(f"{array} must hold images or N x D vectors; it is {x.dtype} {x.shape}.")
    if x.ndim < 4:
        is_one_colour_image = x.ndim == 3 and x.shape[2] in (3, 4)
        return x[None] if is_one_colour_image else x
    if x.shape[1] in (1, 3, 4):
        x = x.transpose(0, 2, 3, 1)
    if x.shape[3] not in (1, 3, 4):
        raise ValueError(f"{array} has shape {x.shape}, but images have 1, 3 or 4 channels.")
    return x[..., 0] if x.shape[3] == 1 else x


def _labels(array: Stored) -> np.ndarray:
    """Numbers or names, from a row, a column or a one-hot table."""
    y = array.load()
    if y.shape[1:] == (1,):
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)
    if y.ndim == 1 and y.dtype.kind in "US":
        return y.astype(str)
    if y.ndim == 1 and y.dtype.kind in "biuf" and (y % 1 == 0).all():
        return y.astype(int)
    raise ValueError(f"{array} must hold one class for each sample: whole numbers or names.")

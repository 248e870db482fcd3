"""NumPy's .npy and .npz files, holding images or plain vectors. Pickled arrays are refused."""

import re
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oodlib.data.listing import SPLIT_NAMES, Listing, Parts, check_memory, reading

SUFFIXES = frozenset({".npy", ".npz"})
# What an array is for, by its name without the split: x_train, test_labels, images...
ROLES = (
    dict.fromkeys(["", "x", "image", "images", "data", "inputs", "features", "arr_0"], "inputs")
    | dict.fromkeys(["y", "label", "labels", "target", "targets", "arr_1"], "labels")
    | dict.fromkeys(["classes", "class_names", "label_names", "target_names"], "classes")
)


class Stored(NamedTuple):
    """An array on disk: a .npy file, or the member `key` of a .npz file."""

    file: Path
    key: str = ""

    def __str__(self) -> str:
        return f"{self.key!r} in {self.file}" if self.key else str(self.file)

    def load(self) -> np.ndarray:
        with reading(self.file):
            if not self.key:
                return np.lib.format.open_memmap(self.file, "r")  # this cannot unpickle
            with zipfile.ZipFile(self.file) as archive:
                member = archive.getinfo(f"{self.key}.npy")
                check_memory(member.file_size, f"the array {self.key!r}")
                with archive.open(member) as opened:
                    return np.lib.format.read_array(opened, allow_pickle=False)


def _members(file: Path) -> list[Stored]:
    if file.suffix.lower() == ".npy":
        return [Stored(file)]
    with reading(file), zipfile.ZipFile(file) as archive:
        return [Stored(file, name[:-4]) for name in archive.namelist() if name.endswith(".npy")]


def _meaning(name: str) -> tuple[str | None, str | None]:
    """The split and the role that a name like ``x_train`` gives, or None for either."""
    words = re.findall(r"[^\W_]+", name.lower())
    split = next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)
    return split, ROLES.get("_".join(word for word in words if word not in SPLIT_NAMES))


def parts(path: Path) -> Parts:
    """The splits of one file, or of a folder of files like ``x_train.npy`` or ``test.npz``."""
    files = [path] if path.is_file() else sorted(path.glob("[!.]*.[nN][pP][yYzZ]"))
    arrays = [array for file in files for array in _members(file)]
    found: dict[tuple[str | None, str], Stored] = {}
    for array in arrays:
        split, role = _meaning(array.key)
        if path.is_dir():  # the file's name counts too, and decides for an unnamed array
            file_split, file_role = _meaning(array.file.stem)
            split = split or file_split
            role = role if array.key and not (file_role and array.key == "arr_0") else file_role
        if len(arrays) == 1:
            role = "inputs"
        if role and found.setdefault((split, role), array) != array:
            raise ValueError(f"Both {found[split, role]} and {array} could be the {role}.")
    splits = [split for split, role in found if role == "inputs"]
    if arrays and (not splits or (None in splits and len(splits) > 1)):
        names = ", ".join(array.key or array.file.name for array in arrays[:10])
        raise ValueError(
            f"Cannot tell which arrays of {path} to use ({names}). "
            "Name them x and y, or x_train, y_train, x_test and y_test."
        )
    return {split: partial(_read, found, split) for split in splits}


def _pictures(x: np.ndarray, origin: object) -> tuple[int, Iterable[np.ndarray]]:
    """How many images `x` holds, and each as uint8 with any channels last."""
    if x.ndim == 3 and x.shape[2] in (3, 4):
        x = x[None]
    elif x.ndim == 4 and x.shape[1] in (1, 3, 4):
        x = x.transpose(0, 2, 3, 1)
    if x.ndim == 4 and x.shape[3] not in (1, 3, 4):
        raise ValueError(f"{origin} has shape {x.shape}, but images have 1, 3 or 4 channels.")
    x = x[..., 0] if x.ndim == 4 and x.shape[3] == 1 else x
    if x.dtype == np.uint8:
        return len(x), x
    low, high, whole = float(x.min()), float(x.max()), x.dtype.kind in "iu"
    white = 255 if whole or high >= 16 else 1  # floats that peak in between were normalised
    if x.dtype == np.uint16 and high > 255:
        white = 65535
    if low < -1e-5 or high > white * (1 + 1e-5):
        raise ValueError(
            f"{origin} spans [{low:.3g}, {high:.3g}], but images must lie in [0, 1] or "
            "[0, 255]. Save them as they were before any normalising."
        )
    return len(x), ((image * np.float32(255 / white)).round().astype(np.uint8) for image in x)


def of_array(x: np.ndarray, origin: object) -> Listing:
    """The listing of N x D vectors or of images, without labels."""
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3, 4) or not x.size:
        raise ValueError(f"{origin} must hold images or N x D vectors; it is {x.dtype} {x.shape}.")
    if x.dtype.kind == "f" and not np.isfinite([x.min(), x.max()]).all():
        raise ValueError(f"{origin} contains NaN or infinity.")
    if x.ndim == 2:
        check_memory(4 * x.size, str(origin))
        return Listing("vectors", origin, len(x), x)
    return Listing("images", origin, *_pictures(x, origin))


def _labels(array: Stored) -> np.ndarray:
    """Numbers or names, from a row, a column or a one-hot table."""
    y = np.asarray(array.load())
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)
    if y.ndim == 1 and y.dtype.kind in "SU":
        return np.char.decode(y, "utf-8", "replace") if y.dtype.kind == "S" else y
    if y.ndim == 1 and y.dtype.kind in "biuf" and np.isfinite(y).all() and (y % 1 == 0).all():
        return y.astype(int)
    raise ValueError(f"{array} must hold one class for each sample: whole numbers or names.")


def _read(found: dict[tuple[str | None, str], Stored], split: str | None) -> Listing:
    origin = found[split, "inputs"]
    listing = of_array(origin.load(), origin)
    if (split, "labels") not in found:
        return listing
    y = _labels(found[split, "labels"])
    if len(y) != listing.count:
        raise ValueError(f"{origin} holds {listing.count} {listing.kind}, for {len(y)} labels.")
    classes = np.unique(_labels(found["train", "labels"]) if ("train", "labels") in found else y)
    if (names := found.get((split, "classes")) or found.get((None, "classes"))) and y.dtype == int:
        classes = _labels(names)
        if y.min() < 0 or y.max() >= len(classes):
            raise ValueError(f"{names} names {len(classes)} classes, too few for the labels.")
        y = classes[y]
    labels, order = y.astype(str).tolist(), classes.astype(str).tolist()
    return Listing(listing.kind, origin, listing.count, listing.contents, labels, order)

"""NumPy's .npy and .npz files, holding images or plain vectors. Pickled arrays are refused."""

import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from oodlib.data.formats import levels
from oodlib.data.formats.listing import (
    SPLIT_NAMES,
    Listing,
    Parts,
    check_memory,
    reading,
    split_named_in,
)
from oodlib.data.samples import Split

Role = Literal["inputs", "labels", "classes"]

SUFFIXES = frozenset({".npy", ".npz"})
# What an array is for, by its name without the split: x_train, test_labels, images...
NAMES_OF_ROLE: dict[Role, tuple[str, ...]] = {
    "inputs": ("", "x", "image", "images", "data", "inputs", "features", "arr_0"),
    "labels": ("y", "label", "labels", "target", "targets", "arr_1"),
    "classes": ("classes", "class_names", "label_names", "target_names"),
}


@dataclass(frozen=True)
class Stored:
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


class Meaning(NamedTuple):
    """Which split an array belongs to, and what it is for. None means that we cannot tell."""

    split: Split | None
    role: Role | None


def parts(path: Path) -> Parts:
    """The splits of one file, or of a folder of files like ``x_train.npy`` or ``test.npz``."""
    files = [path] if path.is_file() else sorted(path.glob("[!.]*.[nN][pP][yYzZ]"))
    arrays = [array for file in files for array in _members(file)]

    by_meaning: dict[Meaning, Stored] = {}
    for array in arrays:
        meaning = _meaning_in_folder(array) if path.is_dir() else _meaning(array.key)
        if len(arrays) == 1:
            meaning = Meaning(meaning.split, "inputs")
        if meaning in by_meaning:
            raise ValueError(f"Both {by_meaning[meaning]} and {array} could be the {meaning.role}.")
        if meaning.role:
            by_meaning[meaning] = array

    splits = [meaning.split for meaning in by_meaning if meaning.role == "inputs"]
    partly_divided = None in splits and len(splits) > 1
    if arrays and (not splits or partly_divided):
        names = ", ".join(array.key or array.file.name for array in arrays[:10])
        raise ValueError(
            f"Cannot tell which arrays of {path} to use ({names}). "
            "Name them x and y, or x_train, y_train, x_test and y_test."
        )
    white = cache(partial(_white, [by_meaning[Meaning(split, "inputs")] for split in splits]))
    return {split: partial(_read, by_meaning, split, white) for split in splits}


def _members(file: Path) -> list[Stored]:
    if file.suffix.lower() == ".npy":
        return [Stored(file)]
    with reading(file), zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
    return [Stored(file, name.removesuffix(".npy")) for name in names]


def _meaning(name: str) -> Meaning:
    """What a name like ``x_train`` says."""
    words = re.findall(r"[^\W_]+", name.lower())
    rest = "_".join(word for word in words if word not in SPLIT_NAMES)
    role = next((role for role, names in NAMES_OF_ROLE.items() if rest in names), None)
    return Meaning(split_named_in(words), role)


def _meaning_in_folder(array: Stored) -> Meaning:
    """In a folder the file's name counts too, and it gives the role of an unnamed array."""
    of_key = _meaning(array.key)
    of_file = _meaning(array.file.stem)
    split = of_key.split or of_file.split
    if not array.key:
        return Meaning(split, of_file.role)
    if array.key == "arr_0":  # NumPy's name for the first array that is saved without one
        return Meaning(split, of_file.role or of_key.role)
    return Meaning(split, of_key.role)


def _read(
    by_meaning: dict[Meaning, Stored], split: Split | None, white: Callable[[], int]
) -> Listing:
    """One split, with the classes of the training split."""
    inputs = by_meaning[Meaning(split, "inputs")]
    listing = _unlabelled(inputs.load(), inputs, white)
    labels = by_meaning.get(Meaning(split, "labels"))
    if labels is None:
        return listing
    y = _labels(labels)
    if len(y) != listing.count:
        raise ValueError(f"{inputs} holds {listing.count} {listing.kind}, for {len(y)} labels.")

    training_labels = by_meaning.get(Meaning("train", "labels"), labels)
    classes = np.unique(_labels(training_labels))
    names = by_meaning.get(Meaning(split, "classes")) or by_meaning.get(Meaning(None, "classes"))
    if names and y.dtype == int:
        classes = _labels(names)
        if y.min() < 0 or y.max() >= len(classes):
            raise ValueError(f"{names} names {len(classes)} classes, too few for the labels.")
        y = classes[y]
    return replace(listing, labels=y.astype(str).tolist(), classes=classes.astype(str).tolist())


def _unlabelled(x: np.ndarray, origin: Stored, white: Callable[[], int]) -> Listing:
    """The listing of N x D vectors or of images. `white` finds the scale of the images."""
    if not _is_numeric(x) or x.ndim not in (2, 3, 4) or not x.size:
        raise ValueError(f"{origin} must hold images or N x D vectors; it is {x.dtype} {x.shape}.")
    if x.dtype.kind == "f" and not np.isfinite([x.min(), x.max()]).all():
        raise ValueError(f"{origin} contains NaN or infinity.")
    if x.ndim == 2:
        check_memory(4 * x.size, str(origin))
        return Listing("vectors", origin, len(x), x)

    x = _channels_last(x, origin)
    if x.dtype == np.uint8:
        return Listing("images", origin, len(x), x)
    pictures = map(partial(levels.to_8_bits, white=white()), x)
    return Listing("images", origin, len(x), pictures)


def _is_numeric(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf"  # booleans, signed and unsigned integers, floats


def _channels_last(x: np.ndarray, origin: Stored) -> np.ndarray:
    """Images as N x H x W x C, or as N x H x W if they are grey."""
    if x.ndim == 3:
        is_one_colour_image = x.shape[2] in (3, 4)
        return x[None] if is_one_colour_image else x
    if x.shape[1] in (1, 3, 4):
        x = x.transpose(0, 2, 3, 1)
    if x.shape[3] not in (1, 3, 4):
        raise ValueError(f"{origin} has shape {x.shape}, but images have 1, 3 or 4 channels.")
    return x[..., 0] if x.shape[3] == 1 else x


def _white(splits: list[Stored]) -> int:
    """The value that stands for white in a set of images: the same in all of its splits."""
    peaks = {}
    is_float = False
    for array in splits:
        x = array.load()
        low, high = float(x.min()), float(x.max())
        is_float |= x.dtype.kind in "fb"  # booleans run to 1, as floats may
        # Normalised floats are negative in places, or peak a little way above 1.
        is_normalised = x.dtype.kind == "f" and 1 + levels.OVERSHOOT < high < 16
        if is_normalised or low < -levels.OVERSHOOT * max(high, 1) or high > 65535:
            raise ValueError(
                f"{array} spans [{low:.3g}, {high:.3g}], but images must lie in [0, 1], [0, 255] "
                "or [0, 65535]. Save them as they were before any normalising."
            )
        peaks[array] = high

    brightest = max(peaks, key=lambda array: peaks[array])
    whites = {*levels.USUAL_WHITES, *levels.CAMERA_WHITES}
    if not is_float:
        whites.remove(1)
    white = levels.lowest_white(peaks[brightest], whites, is_float=is_float)
    if white in levels.CAMERA_WHITES:
        warnings.warn(
            f"{brightest} peaks at {peaks[brightest]:g}, so it is read as {white.bit_length()}-bit "
            f"data, with {white} as white. Another set is scaled by its own peak.",
            stacklevel=2,
        )
    return white


def _labels(array: Stored) -> np.ndarray:
    """Numbers or names, from a row, a column or a one-hot table."""
    y = np.asarray(array.load())
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)

    if y.ndim == 1:
        if np.issubdtype(y.dtype, np.str_):
            return y
        if np.issubdtype(y.dtype, np.bytes_):
            return np.char.decode(y, "utf-8", "replace")
        if _is_numeric(y) and np.isfinite(y).all() and (y % 1 == 0).all():
            return y.astype(int)
    raise ValueError(f"{array} must hold one class for each sample: whole numbers or names.")

"""Folders of image or sound files: one folder for each class, or no labels at all."""

import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from oodlib.data import images, sounds
from oodlib.data.listing import SPLIT_NAMES, Listing, Parts, split_named_in
from oodlib.data.samples import Kind, Split

SUFFIXES = images.SUFFIXES | sounds.SUFFIXES
SYSTEM_NAMES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in the same order on every system, without hidden files."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(SYSTEM_NAMES)]
    return sorted(visible, key=lambda entry: entry.name)


def files(folder: Path, suffixes: Collection[str] = SUFFIXES) -> Iterator[Path]:
    """The files of the given types in `folder` and below it. No link is followed in a circle."""
    return _walk(folder, suffixes, ancestors=())


def _walk(folder: Path, suffixes: Collection[str], ancestors: tuple[Path, ...]) -> Iterator[Path]:
    ancestors += (folder.resolve(),)
    for entry in _entries(folder):
        path = folder / entry.name
        if entry.is_dir():
            if not (entry.is_symlink() and _leads_back(path, ancestors)):
                yield from _walk(path, suffixes, ancestors)
        elif os.path.splitext(entry.name)[1].lower() in suffixes:
            yield path


def _leads_back(link: Path, ancestors: tuple[Path, ...]) -> bool:
    target = link.resolve()
    return any(ancestor.is_relative_to(target) for ancestor in ancestors)


def subfolders(folder: Path) -> list[Path]:
    """The folders in `folder` that hold images or sounds."""
    inside = [Path(entry) for entry in _entries(folder) if entry.is_dir()]
    return [subfolder for subfolder in inside if any(files(subfolder))]


def of_files(
    paths: Sequence[Path],
    origin: Path,
    labels: Sequence[str] | None = None,
    classes: Sequence[str] = (),
    groups: Sequence[int] | None = None,
) -> Listing:
    """The listing of files that are either all images or all sounds."""
    example_of_kind = {_kind(path): path for path in paths}
    if not example_of_kind:
        raise ValueError(f"There are no images or sounds in {origin}.")
    if len(example_of_kind) > 1:
        both = " and ".join(map(str, example_of_kind.values()))
        raise ValueError(f"{origin} mixes images and sounds, such as {both}. Keep one kind.")
    return Listing(_kind(paths[0]), origin, len(paths), paths, labels, classes, groups)


def _kind(file: Path) -> Kind:
    return "sounds" if file.suffix.lower() in sounds.SUFFIXES else "images"


def read(folder: Path, training: Path | None = None) -> Listing:
    """The files of one split, labelled by the folders that they lie in.

    The classes are numbered as in the `training` split, as this one may lack some of them.
    """
    paths = list(files(folder))
    depth = len(folder.parts)
    loose = [path for path in paths if len(path.parts) == depth + 1]
    if len(loose) == len(paths):
        return of_files(paths, folder)
    if loose and training:
        raise ValueError(f"{loose[0]} lies beside the class folders. Move it into one, or out.")
    if loose:
        problem = f"{loose[0]} lies beside the subfolders, so they are not read as classes."
        warnings.warn(problem, stacklevel=2)
        return of_files(paths, folder)
    labels = [_class_name(path.parts[depth]) for path in paths]
    classes = [_class_name(subfolder.name) for subfolder in subfolders(training or folder)]
    return of_files(paths, folder, labels, classes)


def _class_name(folder_name: str) -> str:
    return unicodedata.normalize("NFC", folder_name)  # macOS may store an accent separately


def _words(folder: Path) -> list[str]:
    """The words and numbers in a folder's name: train2017 has "train" and "2017"."""
    return re.findall(r"[^\W\d_]+|\d+", folder.name.lower())


def _named_like_splits(inside: list[Path]) -> list[Path]:
    """Folders like train/ and test/, or else a family like seg_train/ and seg_test/."""
    families: dict[tuple[str, ...], list[Path]] = {}
    for folder in inside:
        words = _words(folder)
        if split_named_in(words):
            other_words = tuple(word for word in words if word not in SPLIT_NAMES)
            families.setdefault(other_words, []).append(folder)
    if () in families:
        return families[()]
    # A family of one, such as bullet_train/ or test_tube/, is a class.
    return [folder for family in families.values() if len(family) > 1 for folder in family]


def _splits_among(inside: list[Path]) -> dict[Split | None, Path]:
    """Those of the folders that are splits, not classes."""
    candidates = _named_like_splits(inside)
    # Among bus/ and car/, a train/ that holds only files is a class.
    if len(candidates) == 1 and len(inside) > 1 and not subfolders(candidates[0]):
        return {}
    splits: dict[Split | None, Path] = {}
    for folder in candidates:
        split = split_named_in(_words(folder))
        if split in splits:
            raise ValueError(f"Both {splits[split]} and {folder} could be the {split} split.")
        splits[split] = folder
    return splits


def _has_loose_files(folder: Path) -> bool:
    return any(file.parent == folder for file in files(folder))


def _unwrapped(folder: Path) -> Path:
    """The inner folder of train/train/, which unpacking train.zip often gives; else `folder`."""
    inner = folder / folder.name
    if subfolders(folder) == [inner] and not _has_loose_files(folder):
        return inner
    return folder


def parts(folder: Path) -> Parts:
    """The splits of a folder, or nothing if it holds no images or sounds."""
    inside = subfolders(folder)
    splits = _splits_among(inside)
    if splits:
        others = ", ".join(path.name for path in inside if path not in splits.values())
        if others:
            warnings.warn(f"Not splits, so left out of {folder}: {others}.", stacklevel=2)
        splits = {split: _unwrapped(path) for split, path in splits.items()}
        return {split: partial(read, path, splits.get("train")) for split, path in splits.items()}

    # Unpacking an archive often adds a folder around the splits, or repeats the folder's name.
    if len(inside) == 1 and not _has_loose_files(folder):
        wrapped = parts(inside[0])
        is_divided = None not in wrapped
        if is_divided or inside[0].name == folder.resolve().name:
            return wrapped
    return {None: partial(read, folder)} if any(files(folder)) else {}

"""Folders of image or sound files: one folder for each class, or no labels at all."""

import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from oodlib.data.formats import images, sounds
from oodlib.data.formats.listing import SPLIT_NAMES, Listing, Parts, some, split_named_in
from oodlib.data.samples import Kind, Split

SUFFIXES = images.SUFFIXES | sounds.SUFFIXES
SYSTEM_NAMES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
# Notes, tables and thumbnail caches: nobody takes these for samples.
SIDE_SUFFIXES = frozenset(
    {".aae", ".csv", ".db", ".ini", ".json", ".jsonl", ".md", ".ods", ".tsv", ".txt", ".xls"}
    | {".xlsx", ".xml", ".xmp", ".yaml", ".yml"}
)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in the same order on every system, without hidden files."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(SYSTEM_NAMES)]
    return sorted(visible, key=lambda entry: entry.name)


def suffix_of(name: str) -> str:
    """A file name's suffix, in lower case."""
    return os.path.splitext(name)[1].lower()


def own_files(folder: Path) -> list[Path]:
    """The files of any type that lie directly in `folder`."""
    return [folder / entry.name for entry in _entries(folder) if not entry.is_dir()]


def files(folder: Path, suffixes: Collection[str] | None = SUFFIXES) -> Iterator[Path]:
    """The files of the given types, or of any, in `folder` and below it.

    No link is followed in a circle.
    """
    return _walk(folder, suffixes, ancestors=())


def _walk(
    folder: Path, suffixes: Collection[str] | None, ancestors: tuple[Path, ...]
) -> Iterator[Path]:
    ancestors += (folder.resolve(),)
    for entry in _entries(folder):
        path = folder / entry.name
        if entry.is_dir():
            if not (entry.is_symlink() and _leads_back(path, ancestors)):
                yield from _walk(path, suffixes, ancestors)
        elif suffixes is None or suffix_of(entry.name) in suffixes:
            yield path


def _leads_back(link: Path, ancestors: tuple[Path, ...]) -> bool:
    target = link.resolve()
    return any(ancestor.is_relative_to(target) for ancestor in ancestors)


def warn_of_other_types(folder: Path) -> None:
    """Name the files that may be samples, but whose type we do not read."""
    expected = SUFFIXES | SIDE_SUFFIXES
    others = [file for file in files(folder, None) if suffix_of(file.name) not in expected]
    if others:
        warnings.warn(f"Left out, as we do not read their type: {some(others)}.", stacklevel=2)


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


def words(name: str) -> list[str]:
    """The words and numbers in a name: train2017 has "train" and "2017"."""
    return re.findall(r"[^\W\d_]+|\d+", name.lower())


def _named_like_splits(inside: list[Path]) -> list[Path]:
    """Folders like train/ and test/, or else a family like seg_train/ and seg_test/."""
    families: dict[tuple[str, ...], list[Path]] = {}
    for folder in inside:
        own_words = words(folder.name)
        if split_named_in(own_words):
            other_words = tuple(word for word in own_words if word not in SPLIT_NAMES)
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
        split = split_named_in(words(folder.name))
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


def split_folders(folder: Path) -> dict[Split | None, Path]:
    """The folder of each split, or nothing if `folder` is not divided in that way."""
    inside = subfolders(folder)
    splits = _splits_among(inside)
    others = ", ".join(path.name for path in inside if path not in splits.values())
    if splits and others:
        warnings.warn(f"Not splits, so left out of {folder}: {others}.", stacklevel=1)
    return {split: _unwrapped(path) for split, path in splits.items()}


def wrapped(folder: Path) -> Path | None:
    """The one subfolder that holds all the images or sounds, if there is such a one."""
    inside = subfolders(folder)
    return inside[0] if len(inside) == 1 and not _has_loose_files(folder) else None


def parts(folder: Path) -> Parts:
    """The splits of a folder, or nothing if it holds no images or sounds."""
    splits = split_folders(folder)
    if splits:
        return {split: partial(read, path, splits.get("train")) for split, path in splits.items()}

    # Unpacking an archive often adds a folder around the splits, or repeats the folder's name.
    inner = wrapped(folder)
    if inner:
        inner_parts = parts(inner)
        is_divided = None not in inner_parts
        if is_divided or inner.name == folder.resolve().name:
            return inner_parts
    return {None: partial(read, folder)} if any(files(folder)) else {}

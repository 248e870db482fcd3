"""Folders of image or sound files: one folder for each class, or no labels at all."""

import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from oodlib.data import images, sounds
from oodlib.data.listing import SPLIT_NAMES, Listing, Parts

SUFFIXES = images.SUFFIXES | sounds.SUFFIXES
SYSTEM_NAMES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in the same order on every system, without hidden files."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(SYSTEM_NAMES)]
    return sorted(visible, key=lambda entry: entry.name)


def files(
    folder: Path, suffixes: Collection[str] = SUFFIXES, visiting: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """The files of the given types in `folder` and below it. No link is followed in a circle."""
    visiting += (folder.resolve(),)
    for entry in _entries(folder):
        if not entry.is_dir():
            if os.path.splitext(entry.name)[1].lower() in suffixes:
                yield folder / entry.name
        elif not entry.is_symlink() or not any(
            above.is_relative_to(Path(entry).resolve()) for above in visiting
        ):
            yield from files(folder / entry.name, suffixes, visiting)


def subfolders(folder: Path) -> list[Path]:
    """The folders in `folder` that hold images or sounds."""
    return [Path(e) for e in _entries(folder) if e.is_dir() and any(files(Path(e)))]


def of_files(
    paths: Sequence[Path],
    origin: Path,
    labels: Sequence[str] | None = None,
    classes: Sequence[str] = (),
    groups: Sequence[int] | None = None,
) -> Listing:
    """The listing of files that are either all images or all sounds."""
    examples = {"sounds" if p.suffix.lower() in sounds.SUFFIXES else "images": p for p in paths}
    if not examples:
        raise ValueError(f"There are no images or sounds in {origin}.")
    if len(examples) > 1:
        both = " and ".join(map(str, examples.values()))
        raise ValueError(f"{origin} mixes images and sounds, such as {both}. Keep one kind.")
    return Listing(next(iter(examples)), origin, len(paths), paths, labels, classes, groups)


def read(folder: Path, training: Path | None = None) -> Listing:
    """One split. Its labels follow the class folders of `training`, whichever it has itself."""
    paths, depth = list(files(folder)), len(folder.parts)
    loose = [path for path in paths if len(path.parts) == depth + 1]
    if len(loose) == len(paths):
        return of_files(paths, folder)
    if loose and training:
        raise ValueError(f"{loose[0]} lies beside the class folders. Move it into one, or out.")
    if loose:
        problem = f"{loose[0]} lies beside the subfolders, so they are not read as classes."
        warnings.warn(problem, stacklevel=2)
        return of_files(paths, folder)
    composed = partial(unicodedata.normalize, "NFC")  # macOS may store an accent separately
    classes = [composed(path.name) for path in subfolders(training or folder)]
    return of_files(paths, folder, [composed(path.parts[depth]) for path in paths], classes)


def _splits_among(inside: list[Path]) -> dict[str, Path]:
    """The folders that are splits: train/ and test/, or namesakes like seg_train/ and seg_test/."""
    families: dict[tuple[str, ...], list[tuple[str, Path]]] = {}
    for path in inside:
        words = re.findall(r"[^\W\d_]+|\d+", path.name.lower())
        if split := next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None):
            rest = tuple(word for word in words if word not in SPLIT_NAMES)
            families.setdefault(rest, []).append((split, path))
    # Without a namesake, bullet_train/ and test_tube/ are classes.
    found = families.get(()) or [pair for own in families.values() if own[1:] for pair in own]
    # Among bus/ and car/, so is a train/ that holds only files.
    if len(found) == 1 < len(inside) and not subfolders(found[0][1]):
        return {}
    splits: dict[str, Path] = {}
    for split, path in found:
        if splits.setdefault(split, path) != path:
            raise ValueError(f"Both {splits[split]} and {path} could be the {split} split.")
    return splits


def _unwrapped(folder: Path) -> Path:
    """Unpacking train.zip into a folder of its own gives train/train/."""
    inner = folder / folder.name
    return inner if subfolders(folder) == [inner] and folder not in _parents(folder) else folder


def _parents(folder: Path) -> Iterator[Path]:
    return (file.parent for file in files(folder))


def parts(folder: Path) -> Parts:
    """The splits of a folder, or nothing if it holds no images or sounds."""
    inside = subfolders(folder)
    if found := _splits_among(inside):
        if others := [path.name for path in inside if path not in found.values()]:
            warnings.warn(
                f"Not splits, so left out of {folder}: {', '.join(others)}.", stacklevel=2
            )
        found = {split: _unwrapped(path) for split, path in found.items()}
        return {split: partial(read, path, found.get("train")) for split, path in found.items()}
    if len(inside) == 1 and folder not in _parents(folder):
        wrapped = parts(inside[0])  # unpacking an archive often adds a folder around the splits
        if None not in wrapped or inside[0].name == folder.resolve().name:
            return wrapped
    return {None: partial(read, folder)} if any(files(folder)) else {}

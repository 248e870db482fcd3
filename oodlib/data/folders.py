"""Folders of image or sound files: one folder for each class, or no labels at all."""

import os
import unicodedata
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


def files(folder: Path, suffixes: Collection[str] = SUFFIXES) -> Iterator[Path]:
    """The files of the given types in `folder` and below it."""
    for entry in _entries(folder):
        if not entry.is_dir():
            if os.path.splitext(entry.name)[1].lower() in suffixes:
                yield folder / entry.name
        elif not (entry.is_symlink() and folder.resolve().is_relative_to(Path(entry).resolve())):
            yield from files(folder / entry.name, suffixes)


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
    if loose:
        raise ValueError(f"{loose[0]} lies beside the class folders. Move it into one, or out.")
    composed = partial(unicodedata.normalize, "NFC")  # macOS may store an accent separately
    classes = [composed(path.name) for path in subfolders(training or folder)]
    return of_files(paths, folder, [composed(path.parts[depth]) for path in paths], classes)


def parts(folder: Path) -> Parts:
    """The splits of a folder, or nothing if it holds no images or sounds."""
    inside = subfolders(folder)
    found = {SPLIT_NAMES[p.name.lower()]: p for p in inside if p.name.lower() in SPLIT_NAMES}
    # Among bus/ and car/, a train/ that holds only files is a class, not a split.
    if len(found) == 1 < len(inside) and not any(map(subfolders, found.values())):
        found = {}
    if found:
        return {split: partial(read, path, found.get("train")) for split, path in found.items()}
    if len(inside) == 1 and all(file.parent != folder for file in files(folder)):
        wrapped = parts(inside[0])  # unpacking an archive often adds a folder around the splits
        if None not in wrapped:
            return wrapped
    return {None: partial(read, folder)} if any(files(folder)) else {}

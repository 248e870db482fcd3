"""Folders of image files: one folder for each class, or no labels at all."""

from pathlib import Path

import numpy as np
import torch

from oodlib.data import images
from oodlib.data.samples import Samples

SPLIT_NAMES = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}


def _visible(path: Path) -> bool:
    return not path.name.startswith((".", "__MACOSX"))


def _files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for path in sorted(filter(_visible, folder.iterdir())):
        if path.is_dir():
            found += _files(path)
        elif path.suffix.lower() in images.SUFFIXES:
            found.append(path)
    return found


def _subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_dir() and _visible(p) and _files(p))


def splits(folder: Path) -> dict[str, Path]:
    """The folder of each split, or nothing if `folder` is not divided into splits."""
    found = _subfolders(folder)
    return {SPLIT_NAMES[p.name.lower()]: p for p in found if p.name.lower() in SPLIT_NAMES}


def read(folder: Path, split: str | None, size: int) -> Samples:
    """Read one split. Labels follow the training classes, whichever classes a split has."""
    parts = splits(folder)
    root = parts[split] if split else folder
    files = _files(root)
    if not files:
        raise ValueError(f"There are no images in {root} ({', '.join(sorted(images.SUFFIXES))}).")
    loose = [file for file in files if file.parent == root]
    if loose and len(loose) < len(files):
        raise ValueError(f"{loose[0]} lies beside the class folders. Move it into one, or out.")
    inputs = torch.from_numpy(np.stack([images.decode(file, size, str(file)) for file in files]))
    if loose:
        return Samples(inputs)
    names = [file.relative_to(root).parts[0] for file in files]
    trained = [path.name for path in _subfolders(parts.get("train", root))]
    index = {name: i for i, name in enumerate(dict.fromkeys(trained + names))}
    return Samples(inputs, torch.tensor([index[name] for name in names]), tuple(index))

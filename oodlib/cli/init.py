"""Copy the notebooks and the book's pages into a folder, to edit and build there."""

import argparse
import shutil
from pathlib import Path

from oodlib import _files

PARTS = ("_config.yml", "_toc.yml", "book", "notebooks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def source_files(root: Path) -> list[Path]:
    """The files that make up the book under `root`, relative to it."""
    found = [path for part in PARTS for path in (root / part, *(root / part).rglob("*"))]
    relative = sorted(path.relative_to(root) for path in found if path.is_file())
    return [path for path in relative if not any(p.startswith((".", "__")) for p in path.parts)]


def copy(root: Path, files: list[Path], folder: Path) -> None:
    """Copy `files` from `root` to `folder`, as ordinary writable files."""
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, folder / file)


def run(arguments: argparse.Namespace) -> None:
    root, folder = _files.book_folder(), arguments.folder
    files = source_files(root)
    _files.check_writable(folder)
    if clash := next((folder / file for file in files if (folder / file).exists()), None):
        raise ValueError(f"{clash} already exists, so nothing was copied. Choose a new folder.")
    copy(root, files, folder)
    print(f"Copied the book to {folder}. In that folder, edit notebooks/ and run: oodlib build")

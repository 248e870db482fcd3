"""Copying the book's sources into a folder: to edit them, or to hand them to students."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from oodlib.publishing import handouts, notebooks
from oodlib.system import filesystem

PARTS = ("_config.yml", "_toc.yml", "book", "notebooks")


def source_files(root: Path) -> list[Path]:
    """The files that make up the book under `root`, relative to it."""
    files = []
    for part in PARTS:
        for path in (root / part, *(root / part).rglob("*")):
            relative = path.relative_to(root)
            is_hidden = any(name.startswith((".", "__")) for name in relative.parts)
            if path.is_file() and not is_hidden:
                files.append(relative)
    return sorted(files)


def copy(root: Path, files: Iterable[Path], folder: Path) -> None:
    """Copy `files` from `root` to `folder`, as ordinary writable files."""
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, folder / file)


def copy_book(folder: Path) -> None:
    """Copy the book that comes with oodlib."""
    root = filesystem.book_folder()
    files = source_files(root)
    _check_free(folder, files)
    copy(root, files, folder)


def hand_out(folder: Path, *, repository: str | None = None) -> None:
    """Copy the book with .ipynb notebooks that have no solutions.

    Inside a copy of the book, it is that copy, with the teacher's edits, that is handed out.
    Where oodlib is missing, a notebook installs it from `repository`, or that of ``_config.yml``.
    """
    root = notebooks.sources()
    repository = handouts.address(root, repository)
    files = [file for file in source_files(root) if not _is_notebook(file)]
    chapters = {
        Path("notebooks", f"{name}.ipynb"): notebooks.read(name) for name in notebooks.names()
    }
    _check_free(folder, [*files, *chapters])
    copy(root, files, folder)
    for file, notebook in chapters.items():
        handouts.write(handouts.for_students(notebook, repository), folder / file)


def _is_notebook(file: Path) -> bool:
    return file.parts[0] == "notebooks" and file.suffix in notebooks.SUFFIXES


def _check_free(folder: Path, files: Iterable[Path]) -> None:
    filesystem.check_writable(folder)
    for file in files:
        if (folder / file).exists():
            raise ValueError(
                f"{folder / file} already exists, so nothing was copied. Choose a new folder."
            )

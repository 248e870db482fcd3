"""Copies of the book's sources: an edition to edit and publish, or a folder for students."""

import json
import shutil
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from oodlib.publishing import contents, handouts, notebooks
from oodlib.system import filesystem

PARTS = ("_config.yml", "_toc.yml", "book", "notebooks")
PACKAGE = Path(__file__).parents[1]


def source_files(root: Path, parts: Sequence[str] = PARTS) -> list[Path]:
    """The files in these parts of `root`, relative to it. By default they make up its book."""
    paths = [path for part in parts for path in (root / part, *(root / part).rglob("*"))]
    files = sorted(path.relative_to(root) for path in paths if path.is_file())
    hidden = (".", "__pycache__", "_book")
    return [file for file in files if not any(name.startswith(hidden) for name in file.parts)]


def copy(root: Path, files: Iterable[Path], folder: Path) -> None:
    """Copy `files` from `root` to `folder`, as ordinary writable files."""
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, folder / file)


def copy_book(folder: Path) -> None:
    """Copy the book that comes with oodlib, as a repository that publishes and installs itself."""
    installed = metadata.distribution("oodlib")
    project = (PACKAGE / "publishing/edition.toml").read_text("utf-8")
    texts = {
        "pyproject.toml": project.replace("[]", json.dumps(installed.requires, indent=4)),
        ".github/workflows/book.yml": (PACKAGE / "publishing/edition.yml").read_text("utf-8"),
        ".gitignore": "/_build/\n/runs/\n.ipynb_checkpoints/\n__pycache__/\n",
        "library/LICENSE": installed.read_text("licenses/LICENSE") or "",
    }
    root = filesystem.book_folder()
    _check_free(folder, [*PARTS, "library", *texts])
    copy(root, source_files(root), folder)
    copy(PACKAGE.parent, source_files(PACKAGE.parent, ["oodlib"]), folder / "library")
    for name, text in texts.items():
        with filesystem.atomically(folder / name) as scratch:
            scratch.write_text(text, "utf-8")


def hand_out(folder: Path, *, repository: str | None = None) -> None:
    """Copy the book with .ipynb notebooks that have no solutions.

    Inside a copy of the book, it is that copy, with the teacher's edits, that is handed out.
    Where oodlib is missing, a notebook installs it from `repository`, or that of ``_config.yml``.
    """
    root = notebooks.sources()
    contents.check(root)
    repository = handouts.address(root, repository)
    chapters = {name: notebooks.read(name) for name in notebooks.names()}
    _check_free(folder, PARTS)
    copy(root, [file for file in source_files(root) if not _is_notebook(file)], folder)
    for name, notebook in chapters.items():
        handout = handouts.for_students(notebook, repository)
        handouts.write(handout, folder / f"notebooks/{name}.ipynb")


def _is_notebook(file: Path) -> bool:
    return file.parts[0] == "notebooks" and file.suffix in notebooks.SUFFIXES


def _check_free(folder: Path, names: Iterable[str]) -> None:
    filesystem.check_writable(folder)
    for name in names:
        if (folder / name).exists():
            raise ValueError(
                f"{folder / name} already exists, so nothing was copied. Choose a new folder."
            )

"""Copy the notebooks and the book's pages into a folder, to edit and build there."""

import argparse
import shutil
from pathlib import Path

from oodlib import _files
from oodlib.publishing import handouts, notebooks

PARTS = ("_config.yml", "_toc.yml", "book", "notebooks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--student", action="store_true", help="write only .ipynb notebooks, without the solutions"
    )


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
    # A teacher hands out their own edited copy.
    root = notebooks.sources() if arguments.student else _files.book_folder()
    folder, files, handed_out = arguments.folder, source_files(root), {}
    if arguments.student:
        files = [
            file
            for file in files
            if file.parts[0] != "notebooks" or file.suffix not in (".py", ".ipynb")
        ]
        handed_out = {Path("notebooks", f"{n}.ipynb"): notebooks.read(n) for n in notebooks.names()}
    _files.check_writable(folder)
    for file in (*files, *handed_out):
        if (folder / file).exists():
            raise ValueError(
                f"{folder / file} already exists, so nothing was copied. Choose a new folder."
            )
    copy(root, files, folder)
    for file, notebook in handed_out.items():
        handouts.write(handouts.for_students(notebook), folder / file)
    if arguments.student:
        print(f"Wrote the notebooks, without solutions, to {folder / 'notebooks'}")
    else:
        print(f"Copied the book to {folder}. In that folder, edit notebooks/ and run: oodlib build")

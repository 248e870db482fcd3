"""Finding the notebooks, and reading them whole."""

import posixpath
import warnings
from pathlib import Path
from typing import Any

from oodlib.arguments import validate
from oodlib.publishing import cells, contents
from oodlib.system import filesystem

Notebook = Any  # an nbformat.NotebookNode
Cell = Any  # likewise

SUFFIXES = (".py", ".ipynb")
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def sources() -> Path:
    """The book to work on: the copy in this folder if there is one, or else ours."""
    here = Path.cwd()
    is_copy = all((here / name).exists() for name in ("_toc.yml", "notebooks", "book/reported"))
    return here if is_copy else filesystem.book_folder()


def _files_of(name: str) -> list[Path]:
    """A notebook's .py and .ipynb files, as far as they exist."""
    pair = [sources() / "notebooks" / f"{name}{suffix}" for suffix in SUFFIXES]
    return [file for file in pair if file.is_file()]


def _among(pages: list[str]) -> list[str]:
    """The names of those pages that are notebooks."""
    in_folder = [page for page in pages if posixpath.dirname(page) == "notebooks"]
    return [name for name in map(posixpath.basename, in_folder) if _files_of(name)]


def names() -> list[str]:
    """The notebooks in the book's table of contents, in its order."""
    return _among(contents.listed(sources()))


def stem(name: str | Path) -> str:
    """A notebook's name, from its name or its path."""
    return contents.page_name(Path(name).name)


def find(name: str | Path) -> Path:
    """A notebook's file, by its name or path. It need not be in the table of contents."""
    if Path(name).is_file():
        return Path(name)
    files = _files_of(stem(name)) or _files_of(stem(name).replace("-", "_"))
    if not files or Path(name).parent not in (Path(), Path("notebooks")):
        known = names() + _among(contents.present(sources()))
        raise validate.unknown("notebook", name, dict.fromkeys(known))
    return _edited(*files) if len(files) == 2 else files[0]


def _edited(first: Path, second: Path) -> Path:
    """Of a paired .py and .ipynb, the one with the edit: whose code is not ours, or the newer."""
    older, newer = sorted([first, second], key=lambda file: file.stat().st_mtime)
    if cells.read(older) == cells.read(newer):
        return newer
    ours = filesystem.book_folder() / "notebooks" / newer.name
    if ours.is_file() and not ours.samefile(newer) and cells.read(ours) == cells.read(newer):
        older, newer = newer, older
    warnings.warn(
        f"The code of {newer.name} and {older.name} differs. Using {newer.name}; to bring the "
        f"other into step, run: jupytext --to {older.suffix[1:]} {newer}",
        stacklevel=1,
    )
    return newer


def read(name: str | Path) -> Notebook:
    """A notebook, by its name or path."""
    import jupytext

    path = find(name)
    try:
        notebook = jupytext.reads(path.read_text(encoding="utf-8-sig"), path.suffix)
    except Exception as error:  # jupytext and nbformat share no base class
        raise ValueError(f"{path} is not a readable notebook: {error}") from error
    notebook.metadata.setdefault("kernelspec", dict(KERNEL))
    notebook.metadata.pop("jupytext", None)  # an executed copy is paired with nothing
    return notebook


def tags(cell: Cell) -> list[str]:
    """A cell's tags."""
    return cell["metadata"].get("tags", [])

"""Finding the notebooks, and reading them and their parameters."""

import ast
import posixpath
from pathlib import Path
from typing import Any

from oodlib.arguments import validate
from oodlib.publishing import contents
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


def stem(name: str) -> str:
    """A notebook's name, from its name or its path."""
    return contents.page_name(Path(name).name)


def _find(name: str) -> Path:
    """A notebook's file. Of a paired .py and .ipynb, it is the newer one."""
    if Path(name).is_file():
        return Path(name)
    files = _files_of(stem(name)) or _files_of(stem(name).replace("-", "_"))
    if not files or Path(name).parent not in (Path(), Path("notebooks")):
        known = names() + _among(contents.present(sources()))
        raise validate.unknown("notebook", name, dict.fromkeys(known))
    return max(files, key=lambda file: file.stat().st_mtime)


def read(name: str) -> Notebook:
    """A notebook, by name or path. It need not be in the table of contents."""
    import jupytext

    path = _find(name)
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


def parameters(notebook: Notebook) -> dict[str, str]:
    """The names in the cell tagged "parameters", each with the rest of its line."""
    lines = {}
    for cell in notebook.cells:
        for name, assignment in parameters_of(cell).items():
            line = cell.source.splitlines()[assignment.lineno - 1]
            lines[name] = line.partition("=")[2].strip()
    return lines


def parameters_of(cell: Cell) -> dict[str, ast.Assign | ast.AnnAssign]:
    """The assignment to each name, if this is the cell tagged "parameters"."""
    if "parameters" not in tags(cell):
        return {}
    try:
        statements = ast.parse(cell.source).body
    except SyntaxError as error:
        raise ValueError(f"The parameters cell is not valid Python: {error}") from error
    assignments: dict[str, ast.Assign | ast.AnnAssign] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign):
            assignments[ast.unparse(statement.targets[0])] = statement
        elif isinstance(statement, ast.AnnAssign):
            assignments[ast.unparse(statement.target)] = statement
    return assignments

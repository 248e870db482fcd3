"""Hashes that tell a build whether a notebook must run again, or the pages be made again."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import oodlib
from oodlib.publishing.notebooks import Notebook, tags
from oodlib.system import filesystem

CODE_SUFFIXES = (".py", ".toml", ".csv", ".js", ".css", ".html")
QUOTED = re.compile(r"""["']([^"'\n]*\w[^"'\n]*)["']""")


def of_surroundings(profile: str | None) -> str:
    """A hash of what any notebook's output may depend on, besides its own cells."""
    package = Path(oodlib.__file__).parent
    book = filesystem.book_folder() / "book"
    files = [file for file in package.rglob("*") if file.suffix in CODE_SUFFIXES]
    files += [*book.glob("reported/*"), *book.glob("results/*/*"), *Path().glob("results/*/*")]
    data = [Path(os.environ.get("OODLIB_DATA") or filesystem.cache_folder() / "data").expanduser()]
    if profile and os.path.isfile(profile):
        files.append(Path(profile))
        data += _paths_named(Path(profile).read_text(encoding="utf-8", errors="replace"))
    return _hash(_contents(files), [_listing(path) for path in data])


def of_notebook(notebook: Notebook, values: Mapping[str, Any], surroundings: str) -> str:
    """A hash of a notebook's cells, its parameters, its surroundings and the data that it names."""
    cells = [(cell.cell_type, cell.source, tags(cell)) for cell in notebook.cells]
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    return _hash(cells, values, surroundings, [_listing(path) for path in _paths_named(code)])


def of_site(files: Iterable[Path], executed: Iterable[Path], repository: str) -> str:
    """A hash of the book's `files` and `executed` notebooks, whose names hold their own hashes."""
    return _hash(_contents(files), [path.name for path in executed], repository)


def _hash(*ingredients: Any) -> str:
    return hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:24]


def _contents(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """Each file's name, and the hash of its bytes."""
    files = sorted(path for path in paths if path.is_file())
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def _listing(path: Path) -> list[tuple[str, int, int]]:
    """Names, sizes and dates: enough to notice a change in data that is too big to read."""
    everything = [path, *path.rglob("*")]
    files = sorted(file for file in everything if file.is_file() and file.suffix != ".pyc")
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _paths_named(text: str) -> list[Path]:
    """The user's own data, as far as a notebook or a profile names it in quotes."""
    names = [os.path.expanduser(quoted) for quoted in QUOTED.findall(text)]
    return [Path(name) for name in names if os.path.exists(name)]

"""Hashes that tell a build whether a notebook must run again, or the pages be made again."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oodlib.publishing import notebooks
from oodlib.system import filesystem, own_code

CODE_SUFFIXES = (".py", ".toml", ".csv", ".js", ".css", ".html")
QUOTED = re.compile(r"""["']([^"'\n]*\w[^"'\n]*)["']""")


def of_inputs(profile: str | None) -> str:
    """A hash of what any notebook's output may depend on, besides its own cells."""
    book = filesystem.book_folder() / "book"
    files = [file for file in own_code.PACKAGE.rglob("*") if file.suffix in CODE_SUFFIXES]
    files += [*book.glob("reported/*"), *book.glob("results/*/*"), *Path().glob("results/*/*")]
    data = [Path(os.environ.get("OODLIB_DATA") or filesystem.cache_folder() / "data").expanduser()]
    if profile and os.path.isfile(profile):
        files.append(Path(profile))
        data += _paths_named(Path(profile).read_text(encoding="utf-8", errors="replace"))
    return _hash(own_code.digest(files), [_listing(path) for path in data])


def of_notebook(path: Path, values: Mapping[str, Any], inputs: str) -> str:
    """A hash of a notebook's cells, its parameters, the `of_inputs`, and the data that it names."""
    cells = [
        (cell.cell_type, cell.source, notebooks.tags(cell)) for cell in notebooks.read(path).cells
    ]
    code = "\n".join(source for kind, source, _ in cells if kind == "code")
    return _hash(cells, values, inputs, [_listing(path) for path in _paths_named(code)])


def of_site(files: Sequence[Path], repository: str) -> str:
    """A hash of all that the pages are made from."""
    return _hash([file.name for file in files], own_code.digest(files), repository)


def _hash(*ingredients: Any) -> str:
    return hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:24]


def _listing(path: Path) -> list[tuple[str, int, int]]:
    """Names, sizes and dates: enough to notice a change in data that is too big to read."""
    everything = [path, *path.rglob("*")]
    files = sorted(file for file in everything if file.is_file() and file.suffix != ".pyc")
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _paths_named(text: str) -> list[Path]:
    """The user's own data, as far as a notebook or a profile names it in quotes."""
    names = [os.path.expanduser(quoted) for quoted in QUOTED.findall(text)]
    return [Path(name) for name in names if os.path.exists(name)]

"""Run the notebooks that need it and build the book. The last good book survives any failure."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import oodlib
from oodlib import _files
from oodlib.cli import init, options
from oodlib.cli.output import note
from oodlib.publishing import handouts, notebooks, site

MAX_WORKERS = 3  # each takes over 1 GB of memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, None)
    default = Path("_build", "book")
    parser.add_argument("--out", type=Path, default=default, metavar="DIR", help=f"({default})")
    parser.add_argument(
        "--repository", metavar="URL", help="what a page's notebook installs from (_config.yml)"
    )
    options.add_computing(parser, seed=None)


def _contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    found = sorted(file for file in files if file.is_file())
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in found]


def _listing(path: Path) -> list[tuple[str, int, int]]:
    """Names, sizes and dates: enough to notice a change in data that is too big to read."""
    found = (file for file in (path, *path.rglob("*")) if file.suffix != ".pyc")
    files = sorted(file for file in found if file.is_file())
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _paths_named(text: str) -> list[Path]:
    """The user's own data, as far as a notebook or a profile names it in quotes."""
    quoted = re.findall(r"""["']([^"'\n]*\w[^"'\n]*)["']""", text)
    return [Path(name) for name in map(os.path.expanduser, quoted) if os.path.exists(name)]


def _hash(*ingredients: Any) -> str:
    return hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:24]


def _surroundings(profile: str | None) -> str:
    """A hash of what any notebook's output may depend on, besides its own cells."""
    package, book = Path(oodlib.__file__).parent, _files.book_folder() / "book"
    files = [f for f in package.rglob("*") if f.suffix in (".py", ".toml", ".csv", ".js", ".css")]
    files += [*book.glob("reported/*"), *book.glob("results/*/*"), *Path().glob("results/*/*")]
    data = [Path(os.environ.get("OODLIB_DATA") or _files.cache_folder() / "data").expanduser()]
    if profile and os.path.isfile(profile):
        files.append(Path(profile))
        data += _paths_named(Path(profile).read_text(encoding="utf-8", errors="replace"))
    return _hash(_contents(files), [_listing(path) for path in data])


def _executed(
    name: str, notebook: notebooks.Notebook, flags: dict[str, Any], surroundings: str
) -> Path:
    """The notebook with its outputs: from the cache, if nothing that it depends on has changed."""
    known = notebooks.parameters(notebook)
    values = {key: value for key, value in flags.items() if value is not None and key in known}
    cells = [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in notebook.cells]
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    key = _hash(cells, values, surroundings, [_listing(path) for path in _paths_named(code)])
    path = _files.cache_folder() / "notebooks" / f"{name}-{key}.ipynb"
    try:
        json.loads(path.read_bytes())
    except (OSError, ValueError):  # absent or damaged
        started = time.monotonic()
        note(f"Running {name}")
        notebooks.execute(name, notebook, values, path)
        note(f"Ran {name} in {time.monotonic() - started:.0f} s")
    return path


def _run_all(flags: dict[str, Any]) -> dict[str, Path]:
    """Every notebook with its outputs.

    The demo's networks are too small to keep several cores busy, so its notebooks run side by side.
    """
    import papermill  # noqa: F401  (imported once, before the threads need it)

    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    workers = min(cores, MAX_WORKERS) if flags["profile"] in (None, "demo") else 1
    surroundings = _surroundings(flags["profile"])
    sources = {name: notebooks.read(name) for name in notebooks.names()}
    with notebooks.kernels(cores // workers if workers > 1 else None):
        if workers == 1:
            return {n: _executed(n, source, flags, surroundings) for n, source in sources.items()}
        with ThreadPoolExecutor(workers) as pool:  # after a failure, map starts no more
            paths = pool.map(lambda n: _executed(n, sources[n], flags, surroundings), sources)
            return dict(zip(sources, paths, strict=True))


def _typeset(folder: Path) -> Path:
    """Run jupyter-book on `folder`, with every warning an error, and return the pages."""
    entry = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-c", entry, "build", "-W", "--keep-going", "-q", str(folder)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        lines = done.stderr.replace(f"{folder}{os.sep}", "").strip().splitlines()
        faults = [line for line in lines if re.search("WARNING|ERROR|Error", line)] or lines
        raise notebooks.NotebookError("The pages did not build:\n" + "\n".join(faults[:20]), 1)
    return folder / "_build" / "html"


def run(arguments: argparse.Namespace) -> None:
    root, out = notebooks.sources(), arguments.out
    site.check(out)
    repository = handouts.address(root, arguments.repository)
    _files.check_writable(_files.cache_folder())
    flags = {"profile": arguments.profile, "seed": arguments.seed, "device": arguments.device}
    executed = _run_all(flags)
    pages = [
        file
        for file in init.source_files(root)
        if file.with_suffix("").name not in executed or file.parts[0] != "notebooks"
    ]
    names = [path.name for path in executed.values()]
    stamp = _hash(_contents(root / file for file in pages), names, repository)
    if not site.is_current(out, stamp):
        note("Building the pages")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            init.copy(root, pages, folder)
            (folder / "notebooks").mkdir(exist_ok=True)
            for name, path in executed.items():
                site.stage(
                    path, folder / "notebooks" / f"{name}.ipynb", handouts.links(name, repository)
                )
            html = _typeset(folder)
            for name in executed:  # in place of the executed copies that Sphinx leaves there
                alone = handouts.alone(notebooks.read(name), repository)
                handouts.write(alone, html / "_sources" / "notebooks" / f"{name}.ipynb")
            site.publish(html, out, stamp)
    print(out / "index.html")

"""Building the book: run the notebooks that need it, typeset the pages, and publish them."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oodlib.publishing import contents, copying, handouts, notebooks, pages, running, site, stamps
from oodlib.system import filesystem

WORKERS = 3  # notebooks at once; each takes over 1 GB of memory
JUPYTER_BOOK = """
import gc
gc.set_threshold(200_000)  # by default, Sphinx spends a quarter of its time looking for garbage
from jupyter_book.cli.main import main
main()
"""


def build(
    out: Path,
    *,
    profile: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    repository: str | None = None,
    say: Callable[[str], None],
) -> Path:
    """Build the book in `out`, and return its first page. The last good book survives a failure.

    `profile`, `seed` and `device` go to each notebook that has such a parameter.
    """
    root = notebooks.sources()
    contents.check(root)
    site.check(out)
    repository = handouts.address(root, repository)
    filesystem.check_writable(filesystem.cache_folder())
    executed = _run_all({"profile": profile, "seed": seed, "device": device}, say)

    chapters = {f"notebooks/{name}" for name in executed}
    other_files = [
        file
        for file in copying.source_files(root)
        if contents.page_name(file.as_posix()) not in chapters
    ]
    stamp = stamps.of_site([root / file for file in other_files], executed.values(), repository)
    if not site.is_current(out, stamp):
        say("Building the pages")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            _stage(root, other_files, executed, repository, folder)
            html = _typeset(folder)
            for name in executed:  # in place of the executed copies that Sphinx leaves there
                handouts.offer(name, notebooks.read(name), repository, html / "_sources/notebooks")
            site.publish(html, out, stamp)
    return out / "index.html"


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class _Run:
    """A notebook with its parameters, and the place in the cache for it with its outputs."""

    name: str
    notebook: notebooks.Notebook
    values: dict[str, Any]
    path: Path


def _plan(name: str, flags: dict[str, Any], surroundings: str) -> _Run:
    """The run of one notebook. Its path changes with anything that the outputs depend on."""
    notebook = notebooks.read(name)
    known = notebooks.parameters(notebook)
    values = {key: value for key, value in flags.items() if value is not None and key in known}
    stamp = stamps.of_notebook(notebook, values, surroundings)
    path = filesystem.cache_folder() / "notebooks" / f"{name}-{stamp}.ipynb"
    return _Run(name, notebook, values, path)


def _run_all(flags: dict[str, Any], say: Callable[[str], None]) -> dict[str, Path]:
    """Every notebook in the contents, with its outputs. Only those that the cache lacks are run."""
    surroundings = stamps.of_surroundings(flags["profile"])
    runs = [_plan(name, flags, surroundings) for name in notebooks.names()]
    stale = [run for run in runs if not _is_whole(run.path)]
    if stale:
        _execute(stale, say, is_demo=flags["profile"] in (None, "demo"))
    return {run.name: run.path for run in runs}


def _execute(runs: list[_Run], say: Callable[[str], None], *, is_demo: bool) -> None:
    """Run notebooks: those of the demo side by side, as one cannot keep several cores busy.

    Two cores get three notebooks, since one often waits for a network that another is training.
    The later chapters take longest, so they start first, and no core is left idle at the end.
    """
    import papermill  # noqa: F401  (imported once, before the threads need it)

    def execute(run: _Run) -> None:
        started = time.monotonic()
        say(f"Running {run.name}")
        running.execute(run.name, run.notebook, run.values, run.path)
        say(f"Ran {run.name} in {time.monotonic() - started:.0f} s")

    many = len(runs) > WORKERS
    if not is_demo or _cores() == 1:
        with running.kernels(bars=not is_demo, many=many):
            for run in runs:
                execute(run)
        return
    threads = max(1, _cores() // WORKERS)  # not by the number of runs: threads change the rounding
    with running.kernels(threads, bars=False, many=many), ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(execute, reversed(runs)))  # after a failure, it starts no more


def _is_whole(notebook: Path) -> bool:
    try:
        json.loads(notebook.read_bytes())
    except (OSError, ValueError):  # absent or damaged
        return False
    return True


def _stage(
    root: Path, files: list[Path], executed: dict[str, Path], repository: str, folder: Path
) -> None:
    """Put into `folder` all that jupyter-book needs: the book's `files`, and its notebooks."""
    left_out = set(contents.present(root)) - set(contents.listed(root))
    copying.copy(root, files, folder)
    for file in files:
        if file.suffix == ".md" and left_out:
            text = (folder / file).read_text(encoding="utf-8", errors="surrogateescape")
            text = pages.unlinked(text, file.parent.as_posix(), left_out)
            (folder / file).write_text(text, encoding="utf-8", errors="surrogateescape")

    (folder / "notebooks").mkdir(exist_ok=True)
    for name, path in executed.items():
        notebook = json.loads(path.read_bytes())
        pages.stage(notebook, handouts.links(name, repository, notebook), left_out)
        (folder / "notebooks" / f"{name}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")


def _typeset(folder: Path) -> Path:
    """Run jupyter-book on `folder`, with every warning an error, and return the pages."""
    command = [sys.executable, "-c", JUPYTER_BOOK, "build", "-W", "--keep-going", "-q", str(folder)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        lines = done.stderr.replace(f"{folder}{os.sep}", "").strip().splitlines()
        faults = [line for line in lines if re.search("WARNING|ERROR|Error", line)] or lines
        raise running.NotebookError("The pages did not build:\n" + "\n".join(faults[:20]), 1)
    return folder / "_build" / "html"

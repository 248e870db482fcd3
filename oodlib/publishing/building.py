"""Building the book: run the notebooks that need it, typeset the pages, and publish them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from oodlib.arguments import validate
from oodlib.publishing import (
    cells,
    contents,
    copying,
    handouts,
    kernels,
    notebooks,
    pages,
    runner,
    site,
    stamps,
)
from oodlib.system import filesystem, own_code

# Notebooks of the demo at once. One cannot keep several cores busy, and it often waits for a
# network that another is training. Each takes over 1 GB of memory.
DEMO_JOBS = 3
JUPYTER_BOOK = """
import gc
gc.set_threshold(200_000)  # by default, Sphinx spends a quarter of its time looking for garbage
from jupyter_book.cli.main import main
main()
"""


def build(
    out: Path,
    flags: dict[str, Any],
    *,
    repository: str | None,
    jobs: int | None,
    scheduler: str | None,
    say: runner.Say,
) -> Path:
    """Build the book in `out`, and return its first page. The last good book survives a failure.

    `flags` has the "profile", the "seed" and the "device". Each that is not None goes to every
    notebook that has such a parameter. `jobs` is how many notebooks run at once.
    """
    root = notebooks.sources()
    contents.check(root)
    site.check(out)
    repository = handouts.address(root, repository)
    filesystem.check_writable(filesystem.cache_folder())
    executed = _run_all(flags, jobs, scheduler, say)

    chapters = {f"notebooks/{name}" for name in executed}
    other_files = [
        file
        for file in copying.source_files(root)
        if contents.page_name(file.as_posix()) not in chapters
    ]
    stamp = stamps.of_site([*(root / file for file in other_files), *executed.values()], repository)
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


def _default_jobs(profile: str | None, device: str | None) -> int:
    """One at a time on real data, and on a GPU, where each would size its batches for all of it."""
    from oodlib.hardware import devices

    is_light = profile in (None, "demo") and devices.choose(device).type == "cpu"
    return DEMO_JOBS if is_light and runner.cores() > 1 else 1


def _run_all(
    flags: dict[str, Any], jobs: int | None, scheduler: str | None, say: runner.Say
) -> dict[str, Path]:
    """Every notebook in the contents, with its outputs. Only those that the cache lacks are run."""
    inputs = stamps.of_inputs(flags["profile"])
    executed, stale = {}, []
    for name in notebooks.names():
        path = notebooks.find(name)
        known = cells.parameters(cells.read(path))
        values = {key: value for key, value in flags.items() if value is not None and key in known}
        stamp = stamps.of_notebook(path, values, inputs)
        executed[name] = filesystem.cache_folder() / "notebooks" / f"{name}-{stamp}.ipynb"
        if not _is_current(executed[name]):
            stale.append(runner.Run(path, values))

    if not stale:
        return executed
    if jobs is None:
        jobs = _default_jobs(flags["profile"], flags["device"])
    validate.whole("--jobs", jobs)
    stale.reverse()  # the later chapters take longest, so no core is left idle at the end
    for run, folder in runner.execute_all(stale, jobs=jobs, scheduler=scheduler, say=say):
        with filesystem.atomically(executed[run.notebook.stem]) as scratch:
            shutil.copyfile(folder / kernels.EXECUTED, scratch)
    return executed


def _is_current(executed: Path) -> bool:
    """Whether an executed notebook is whole, and the user's modules are as it imported them."""
    try:
        return own_code.is_unchanged(json.loads(executed.read_bytes())["metadata"]["own_code"])
    except (OSError, ValueError):  # absent or damaged
        return False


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
        raise kernels.NotebookError("The pages did not build:\n" + "\n".join(faults[:20]))
    return folder / "_build" / "html"

"""Executing a notebook with papermill."""

import glob
import logging
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from oodlib import _common, _handover
from oodlib.publishing import forking, notebooks, overrides, tables
from oodlib.system import environ, filesystem

# What a carriage return has written over: each state of a progress bar.
OVERWRITTEN = re.compile(r"^.*\r(?!\n)", re.MULTILINE)
START_TIMEOUT = 600  # seconds: a kernel may wait for torch to be imported from a slow disk


class NotebookError(Exception):
    """A notebook or a page failed. `status` is 2 if it refused its input, and 1 if it broke."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def run(
    name: str, parameters: Mapping[str, Any], folder: Path, *, say: Callable[[str], None]
) -> tuple[Path, list[Path]]:
    """Run a notebook with these parameters. Return its executed copy in `folder`, and its CSVs."""
    import nbformat

    notebook = notebooks.read(name)
    values = overrides.typed(notebook, parameters)
    filesystem.check_writable(folder)

    say(f"Running {name}")
    handing_over = environ.variables({_handover.VARIABLE: "1"})
    with tempfile.TemporaryDirectory() as temporary, kernels(), handing_over:
        path = Path(temporary, "executed.ipynb")
        execute(name, notebook, values, path)
        executed = nbformat.read(path, as_version=4)
    results = tables.take_out(executed, values)

    out = _claim_path(folder, notebooks.stem(name))
    with filesystem.atomically(out) as scratch:
        scratch.write_text(nbformat.writes(executed), encoding="utf-8")
    return out, tables.write(results, out)


def _claim_path(folder: Path, stem: str) -> Path:
    """Make NAME.ipynb, or else NAME-2.ipynb and so on, so that no other run's files are lost."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}.ipynb"
    number = 1
    while True:
        has_tables = any(folder.glob(f"{glob.escape(path.stem)}.*.csv"))
        if not has_tables:
            with suppress(FileExistsError):
                path.touch(exist_ok=False)  # of several runs that end at once, one gets it
                return path
        number += 1
        path = folder / f"{stem}-{number}.ipynb"


@contextmanager
def kernels(threads: int | None = None, *, bars: bool = True, many: bool = False) -> Iterator[None]:
    """Inside the block, notebooks run on this interpreter: the user's "python3" may be another.

    `bars` is whether they show progress bars. Side by side, theirs would write over each other.
    If there will be `many`, they share the work of importing, and all that goes through `_common`.
    """
    from ipykernel.kernelspec import write_kernel_spec

    # tqdm warns in any kernel that has no widgets, though a terminal could not show one.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:IProgress not found"]
    values = {
        "PYTHONWARNINGS": ",".join(filter(None, filters)),
        "PYDEVD_DISABLE_FILE_VALIDATION": "1",
        "TQDM_MININTERVAL": os.environ.get("TQDM_MININTERVAL", "1"),  # seconds between drawings
    }
    if not bars:
        values["TQDM_DISABLE"] = "1"
    if threads and "OMP_NUM_THREADS" not in os.environ:
        values["OMP_NUM_THREADS"] = str(threads)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        values["JUPYTER_PATH"] = folder
        if many:
            values[_common.VARIABLE] = folder
        stack.enter_context(environ.variables(values))
        specification = {}
        address = Path(folder, "server")
        if many and forking.is_possible(address):
            specification["argv"] = stack.enter_context(forking.server(address))
        write_kernel_spec(Path(folder, "kernels", "python3"), specification)
        with _quiet_papermill(), _signal_handlers_kept():
            yield


@contextmanager
def _quiet_papermill() -> Iterator[None]:
    logger = logging.getLogger("papermill")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _signal_handlers_kept() -> Iterator[None]:
    """Put the caller's handlers back: executing a notebook resets them to Python's defaults."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)


def execute(name: str, notebook: notebooks.Notebook, values: dict[str, Any], out: Path) -> None:
    """Run a notebook in this folder, inside `kernels`. `out` is written only if it succeeds.

    What it writes to standard error, such as a download's terms or a bar, shows as it happens.
    """
    import nbformat
    import papermill

    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.ipynb")
        executed = Path(folder, "executed.ipynb")
        nbformat.write(notebook, source)
        try:
            result = papermill.execute_notebook(
                source,
                executed,
                values,
                kernel_name="python3",
                progress_bar=False,
                stderr_file=sys.stderr,
                request_save_on_cell_execute=False,
                start_timeout=START_TIMEOUT,
                shutdown_kernel="immediate",
                extra_arguments=["--log-level=ERROR"],
            )
        except (papermill.PapermillExecutionError, RuntimeError) as error:  # or the kernel died
            raise _failure(name, error, executed) from error
    for key in ("input_path", "output_path"):
        result.metadata.papermill.pop(key, None)
    for cell in result.cells:
        if cell.cell_type == "code":
            cell.outputs = _without_bars(cell.outputs)
    with filesystem.atomically(out) as scratch:
        scratch.write_text(nbformat.writes(result), encoding="utf-8")


def _without_bars(outputs: list[Any]) -> list[Any]:
    """A cell's outputs, with only so much of standard error as a terminal would be left showing."""
    from nbformat.v4 import new_output

    kept: list[Any] = []
    for stream, pieces in groupby(outputs, key=lambda output: output.get("name")):
        if stream != "stderr":
            kept += pieces
            continue
        text = OVERWRITTEN.sub("", "".join(piece.text for piece in pieces))
        if text.strip():
            kept.append(new_output("stream", name="stderr", text=text))
    return kept


def _failure(name: str, error: Exception, executed: Path) -> NotebookError:
    """The error to report. What had been `executed` is kept in the cache, for the user to read."""
    kind = getattr(error, "ename", type(error).__name__)
    cause = getattr(error, "evalue", error)
    if kind == "ValueError":
        message, status = f"{name}: {cause}", 2
    else:
        message, status = f"{name} failed: {kind}: {cause}", 1
    if executed.exists():
        kept = filesystem.cache_folder() / "failed" / f"{notebooks.stem(name)}.ipynb"
        with filesystem.atomically(kept) as scratch:
            shutil.copyfile(executed, scratch)
        message += f" (the run so far: {kept})"
    return NotebookError(message, status)

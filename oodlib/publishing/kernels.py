"""Executing a whole notebook with papermill, in a kernel of this interpreter."""

import json
import re
import shutil
import signal
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from oodlib.publishing import notebooks
from oodlib.system import filesystem

EXECUTED = "executed.ipynb"
# What a carriage return has written over: each state of a progress bar.
OVERWRITTEN = re.compile(r"^.*\r(?!\n)", re.MULTILINE)
START_TIMEOUT = 600  # seconds, for a slow disk
#: These two cells are run before and after the notebook's own, and then taken out again.
FIRST_CELL = """
import os, warnings
os.environ.update({variables!r} | os.environ, OODLIB_RUNS={folder!r})
warnings.filterwarnings("ignore", "IProgress not found")  # a terminal could show no widget
del os, warnings
"""
LAST_CELL = """
import json
from oodlib.system import own_code
print(json.dumps(own_code.imported()), end="")  # a newline could arrive as an output of its own
"""


class NotebookError(Exception):
    """A notebook or a page broke. A notebook that refuses its input gives a ValueError instead."""


def failure(notebook: Path, kind: str, cause: object) -> Exception:
    """The error to report for a cell that raised an exception of this kind."""
    if kind == "ValueError":
        return ValueError(f"{notebook.stem}: {cause}")
    return NotebookError(f"{notebook.stem} failed: {kind}: {cause}")


def execute(path: Path, values: Mapping[str, Any], folder: Path, threads: int | None) -> None:
    """Run a notebook from here, and leave it in `folder` as `EXECUTED`, beside its tables.

    What it writes to standard error, such as a download's terms or a bar, shows as it happens. The
    copy's metadata `own_code` has a hash of each of the user's modules that it imported.
    """
    import nbformat
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    class ThisInterpreter(AsyncKernelManager):  # the user's kernel "python3" may be another
        def __init__(self, **options: Any) -> None:
            if sys.platform == "linux":  # two kernels that start at once can pick the same TCP port
                options |= {"transport": "ipc", "ip": f"@oodlib-{uuid.uuid4()}"}
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    variables = {"TQDM_MININTERVAL": "1"}  # seconds between drawings
    if threads:  # it has neighbours, whose bars would write over its own
        variables = {"OMP_NUM_THREADS": str(threads), "TQDM_DISABLE": "1"}
    notebook = notebooks.read(path)
    first = FIRST_CELL.format(variables=variables, folder=str(folder))
    notebook.cells.insert(0, nbformat.v4.new_code_cell(first))
    notebook.cells.append(nbformat.v4.new_code_cell(LAST_CELL))
    executed = folder / EXECUTED
    nbformat.write(notebook, executed)

    try:
        with _signal_handlers_kept():
            notebook = papermill.execute_notebook(
                executed,
                executed,
                dict(values),
                kernel_name="python3",
                kernel_manager_class=ThisInterpreter,
                progress_bar=False,
                stderr_file=sys.stderr,
                request_save_on_cell_execute=False,
                start_timeout=START_TIMEOUT,
                shutdown_kernel="immediate",
                extra_arguments=["--log-level=ERROR"],
            )
    except (papermill.PapermillExecutionError, RuntimeError) as error:  # or the kernel died
        kept = filesystem.cache_folder() / "failed" / f"{path.stem}.ipynb"
        with filesystem.atomically(kept) as scratch:
            shutil.copyfile(executed, scratch)
        cause = f"{getattr(error, 'evalue', error)} (the run so far: {kept})"
        raise failure(path, getattr(error, "ename", type(error).__name__), cause) from error

    _, *notebook.cells, last = notebook.cells
    notebook.metadata["own_code"] = json.loads(last.outputs[-1].text)
    for key in ("input_path", "output_path"):
        notebook.metadata.papermill.pop(key, None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = _without_bars(cell.outputs)
    nbformat.write(notebook, executed)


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

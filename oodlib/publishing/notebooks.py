"""Finding the notebooks, reading their parameters, and executing one with papermill."""

import ast
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oodlib import _checks, _files

Notebook = Any  # an nbformat.NotebookNode


class NotebookError(Exception):
    """A cell raised. `status` is 2 if it refused its input, and 1 if it broke."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def sources() -> Path:
    """The book to work on: the copy in this folder if there is one, or else ours."""
    here = Path.cwd()
    is_copy = all((here / name).exists() for name in ("_toc.yml", "notebooks", "book/reported"))
    return here if is_copy else _files.book_folder()


def names() -> list[str]:
    """The notebooks of `sources`, in the order of the book."""
    files = (sources() / "notebooks").iterdir()
    stems = {f.stem for f in files if f.suffix in (".py", ".ipynb") and not f.name.startswith(".")}
    contents = (sources() / "_toc.yml").read_text(encoding="utf-8-sig").split()
    listed = [
        word.split("/")[1].split(".")[0] for word in contents if word.startswith("notebooks/")
    ]
    return [name for name in listed if name in stems]


def read(name: str) -> Notebook:
    """A notebook, by name or path. Of a paired .py and .ipynb that differ, the newer one."""
    import jupytext

    path = Path(name)
    if not path.is_file():
        stem = sources() / "notebooks" / path.stem.replace("-", "_")
        pair = [file for suffix in (".py", ".ipynb") if (file := stem.with_suffix(suffix)).exists()]
        if not pair or path.parent not in (Path(), Path("notebooks")):
            raise _checks.unknown("notebook", name, names())
        path = max(pair, key=lambda file: file.stat().st_mtime)
    try:
        notebook = jupytext.reads(path.read_text(encoding="utf-8-sig"), path.suffix)
    except Exception as error:  # jupytext and nbformat share no base class
        raise ValueError(f"{path} is not a readable notebook: {error}") from error
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.metadata.setdefault("kernelspec", kernel)
    notebook.metadata.pop("jupytext", None)  # an executed copy is paired with nothing
    return notebook


def parameters(notebook: Notebook) -> dict[str, str]:
    """The names in the cell tagged "parameters", each with the rest of its line."""
    found = {}
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            try:
                statements = ast.parse(cell.source).body
            except SyntaxError as error:
                raise ValueError(f"The parameters cell is not valid Python: {error}") from error
            for node in statements:
                if isinstance(node, ast.Assign | ast.AnnAssign):
                    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                    line = cell.source.splitlines()[node.lineno - 1]
                    found[ast.unparse(target)] = line.partition("=")[2].strip()
    return found


@contextmanager
def kernels(threads: int | None = None) -> Iterator[None]:
    """Inside the block, notebooks run on this interpreter: the user's "python3" may be another."""
    from unittest.mock import patch

    from ipykernel.kernelspec import write_kernel_spec

    values = {"TQDM_DISABLE": "1", "PYDEVD_DISABLE_FILE_VALIDATION": "1"}
    if threads and "OMP_NUM_THREADS" not in os.environ:
        values["OMP_NUM_THREADS"] = str(threads)
    with tempfile.TemporaryDirectory() as folder:
        write_kernel_spec(Path(folder, "kernels", "python3"))
        with patch.dict(os.environ, values | {"JUPYTER_PATH": folder}):
            yield


def execute(name: str, notebook: Notebook, values: dict[str, Any], out: Path) -> None:
    """Run a notebook here, inside `kernels`. `out` is written only if every cell succeeds."""
    import nbformat
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        source, executed = Path(folder, "source.ipynb"), Path(folder, "executed.ipynb")
        nbformat.write(notebook, source)
        try:
            result = papermill.execute_notebook(
                source,
                executed,
                values,
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                shutdown_kernel="immediate",
                extra_arguments=["--log-level=ERROR"],
            )
        except (papermill.PapermillExecutionError, RuntimeError) as error:  # or the kernel died
            raise _failure(name, error, executed) from error
    for key in ("input_path", "output_path"):
        result.metadata.papermill.pop(key, None)
    with _files.atomically(out) as scratch:
        scratch.write_text(nbformat.writes(result), encoding="utf-8")


def _failure(name: str, error: Exception, executed: Path) -> NotebookError:
    kind, cause = getattr(error, "ename", type(error).__name__), getattr(error, "evalue", error)
    message = f"{name}: {cause}" if kind == "ValueError" else f"{name} failed: {kind}: {cause}"
    if executed.exists():
        kept = _files.cache_folder() / "failed" / f"{Path(name).stem}.ipynb"
        with _files.atomically(kept) as scratch:
            shutil.copyfile(executed, scratch)
        message += f" (the run so far: {kept})"
    return NotebookError(message, 2 if kind == "ValueError" else 1)

"""What a command changes in the process while it runs, and puts back when it ends.

`main` may be called from a notebook or a test, many times and from different folders.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oodlib.cli.output import note
from oodlib.system import environ


@contextmanager
def of_a_command(data_folder: Path | str | None) -> Iterator[None]:
    """Set the process up for one command. `data_folder` is its ``--data``."""
    variables = {"OODLIB_DATA": str(data_folder)} if data_folder else {}  # kernels inherit it
    with (
        environ.variables(variables),
        _any_character_printable(),
        _warnings_as_notes(),
        _users_modules_forgotten(),
    ):
        yield


@contextmanager
def _any_character_printable() -> Iterator[None]:
    """Print "?" for a character that the output lacks, as a Windows pipe may lack λ."""
    reconfigure = getattr(sys.stdout, "reconfigure", None)
    if reconfigure is None:
        yield
        return
    errors = sys.stdout.errors
    reconfigure(errors="replace")
    try:
        yield
    finally:
        reconfigure(errors=errors)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        yield


@contextmanager
def _users_modules_forgotten() -> Iterator[None]:
    """Forget what was imported from the current folder, so that the next command sees any edit."""
    here = Path.cwd()
    before = set(sys.modules)
    try:
        yield
    finally:
        imported = sys.modules.keys() - before
        own = {name for name in imported if "." not in name and _is_from(here, name)}
        for name in imported:
            package = name.partition(".")[0]
            if package in own:
                del sys.modules[name]


def _is_from(folder: Path, name: str) -> bool:
    """Whether the module or package of this name lies directly in `folder`."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin]
    return any(place and Path(place).parent == folder for place in places)

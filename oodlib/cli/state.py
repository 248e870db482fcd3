"""What a command changes in the process while it runs, and puts back when it ends.

`main` may be called from a notebook or a test, many times and from different folders.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from oodlib.cli.output import note
from oodlib.system import environ, own_code


@contextmanager
def of_a_command(data_folder: Path | str | None) -> Iterator[None]:
    """Set the process up for one command. `data_folder` is its ``--data``."""
    variables = {"OODLIB_DATA": str(data_folder)} if data_folder else {}  # kernels inherit it
    with (
        environ.variables(variables),
        ExitStack() as afterwards,
        warnings.catch_warnings(),
        own_code.forgotten_afterwards(),
    ):
        # Print "?" for a character that the output lacks, as a Windows pipe may lack λ.
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            afterwards.callback(reconfigure, errors=sys.stdout.errors)
            reconfigure(errors="replace")
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        yield

"""The ``oodlib`` command. Nothing heavy is imported until a command runs."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import oodlib
from oodlib import _memory
from oodlib.cli import audit, build, claims, data, init, rank, reproduce, run, train
from oodlib.cli.output import note
from oodlib.publishing.notebooks import NotebookError

__all__ = ["main"]

COMMANDS = {
    "build": (build, "run the notebooks and build the book"),
    "run": (run, "run one notebook, or list them with their parameters"),
    "init": (init, "make an editable copy of the notebooks and the book"),
    "train": (train, "train a classifier or an A-CNN, and print its test accuracy"),
    "rank": (rank, "find the outlier set that protects a task best"),
    "audit": (audit, "test every detector on your data, and choose one"),
    "reproduce": (reproduce, "run a profile's experiments and write their records"),
    "claims": (claims, "give the verdict on each of the papers' claims"),
    "data": (data, "list or download the data sets"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a user's mistake, 1 for a failed notebook."""
    parser = _Parser(prog="oodlib", description="Learn OOD detection, and check its claims.")
    parser.add_argument("--version", action="version", version=oodlib.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=module.__doc__))
    arguments = parser.parse_args(argv)
    if argv is None:  # the process is ours
        _memory.keep_freed_blocks()
    if getattr(arguments, "data", None):
        os.environ["OODLIB_DATA"] = str(arguments.data)  # notebooks' kernels inherit it
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # a Windows pipe may have no λ
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            COMMANDS[arguments.command][0].run(arguments)
    except (ValueError, OSError, NotebookError) as error:
        note(f"oodlib {arguments.command}: {error}")
        return error.status if isinstance(error, NotebookError) else 2
    except KeyboardInterrupt:
        note("Interrupted. What had finished is kept.")
        return 130
    return 0

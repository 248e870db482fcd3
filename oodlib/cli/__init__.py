"""The ``oodlib`` command. Nothing heavy is imported until a command runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import oodlib
from oodlib.cli import (
    audit,
    build,
    check,
    claims,
    data,
    init,
    rank,
    reproduce,
    run,
    score,
    state,
    train,
    verify,
)
from oodlib.cli.output import note
from oodlib.publishing.kernels import NotebookError

__all__ = ["main"]

COMMANDS = {
    "build": (build, "run the notebooks and build the book"),
    "run": (run, "run one notebook, or list them with their parameters"),
    "init": (init, "make an editable copy of the notebooks and the book"),
    "train": (train, "train a classifier or an A-CNN, and print its test accuracy"),
    "rank": (rank, "find the outlier set that protects a task best"),
    "audit": (audit, "test every detector on your data, and choose one"),
    "score": (score, "give a saved detector's verdict on each of your files"),
    "verify": (verify, "check the book's numbers, with the networks that come with it"),
    "reproduce": (reproduce, "make a profile's tables, and keep them as records"),
    "claims": (claims, "give the verdict on each of the papers' claims"),
    "data": (data, "list or download the data sets"),
    "check": (check, "test that this machine computes rightly, and how fast"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="oodlib", description="Learn OOD detection, and check its claims.")
    parser.add_argument("--version", action="version", version=oodlib.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a user's mistake, 1 for a failed run."""
    arguments = _parser().parse_args(argv)
    try:
        with state.of_a_command(getattr(arguments, "data", None)):
            status = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # the reader has seen enough, as in `oodlib claims | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 141
    except (ValueError, OSError, NotebookError) as error:
        note(f"oodlib {arguments.command}: {error}")
        return 1 if isinstance(error, NotebookError) else 2
    except KeyboardInterrupt:
        note("Interrupted. What had finished is kept.")
        return 130

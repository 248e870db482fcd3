"""Run one notebook with your own parameters. Without NOTEBOOK, list them all."""

import argparse
from itertools import count
from pathlib import Path

from oodlib import _checks, _files
from oodlib.cli import options
from oodlib.cli.output import note, print_table
from oodlib.publishing import notebooks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("notebook", nargs="?", metavar="NOTEBOOK", help="a name or a path")
    parser.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; may be repeated",
    )
    parser.add_argument("--out", type=Path, default=Path("runs"), metavar="DIR", help="(runs)")
    options.add_computing(parser, seed=None)
    options.add_json(parser)


def _list(as_json: bool) -> None:
    known = {name: notebooks.parameters(notebooks.read(name)) for name in notebooks.names()}
    if as_json:
        rows = [{"notebook": name, "parameters": list(found)} for name, found in known.items()]
        return print_table(rows, as_json=True)
    for name, found in known.items():
        print(name, *(f"    {key} = {line}" for key, line in found.items()), sep="\n")


def run(arguments: argparse.Namespace) -> None:
    if arguments.notebook is None:
        if arguments.parameters:
            raise ValueError(f"Name a notebook to run: {', '.join(notebooks.names())}.")
        return _list(arguments.json)
    notebook = notebooks.read(arguments.notebook)
    flags = {"seed": arguments.seed, "device": arguments.device}
    values = {k: v for k, v in flags.items() if v is not None} | dict(arguments.parameters)
    known = notebooks.parameters(notebook)
    for name in values.keys() - known.keys():
        raise _checks.unknown("parameter", name, known)
    _files.check_writable(arguments.out)

    note(f"Running {arguments.notebook}")
    stem = Path(arguments.notebook).stem
    numbered = (arguments.out / f"{stem}{f'-{n}' * (n > 1)}.ipynb" for n in count(1))
    out = next(path for path in numbered if not path.exists())  # never over an earlier run
    with notebooks.kernels():
        notebooks.execute(arguments.notebook, notebook, values, out)
    print_table([{"notebook": str(out)}], as_json=True) if arguments.json else print(out)

"""Run one notebook with your own parameters. Without NOTEBOOK, list them all."""

import argparse
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note, print_table
from oodlib.publishing import notebooks, running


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


def run(arguments: argparse.Namespace) -> None:
    if arguments.notebook is None:
        if arguments.parameters:
            raise ValueError(f"Name a notebook to run: {', '.join(notebooks.names())}.")
        _print_notebooks(as_json=arguments.json)
        return

    flags = {"seed": arguments.seed, "device": arguments.device}
    parameters = {name: value for name, value in flags.items() if value is not None}
    parameters.update(arguments.parameters)
    executed, tables = running.run(arguments.notebook, parameters, arguments.out, say=note)
    if arguments.json:
        print_table([{"notebook": str(executed), "tables": list(map(str, tables))}], as_json=True)
    else:
        print(executed)
        for table in tables:
            note(f"Wrote {table}")


def _print_notebooks(*, as_json: bool) -> None:
    offered = {name: notebooks.parameters(notebooks.read(name)) for name in notebooks.names()}
    if as_json:
        rows = [{"notebook": name, "parameters": list(lines)} for name, lines in offered.items()]
        print_table(rows, as_json=True)
        return
    for name, lines in offered.items():
        print(name)
        for parameter, line in lines.items():
            print(f"    {parameter} = {line}")

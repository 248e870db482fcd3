"""Run one notebook, or some of its tables, with your own parameters. Without NOTEBOOK, list all."""

import argparse
import json
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note, print_table
from oodlib.publishing import cells, notebooks, sweeps
from oodlib.system import filesystem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("notebook", nargs="?", metavar="NOTEBOOK", help="a name or a path")
    parser.set_defaults(values=[], only=[])
    parser.add_argument(
        "-p",
        dest="values",
        nargs=2,
        action="append",
        metavar=("NAME", "VALUE"),
        help="set a parameter; repeatable",
    )
    parser.add_argument(
        "--over",
        dest="values",
        nargs="+",
        action="append",
        metavar=("NAME", "VALUE"),
        help="run once for each value; repeat it for every combination",
    )
    parser.add_argument(
        "--only", action="append", metavar="TABLE", help="run only this table's cell; repeatable"
    )
    parser.add_argument(
        "--csv", type=Path, metavar="FILE", help="also put all the rows in one file"
    )
    parser.add_argument("--out", type=Path, default=Path("runs"), metavar="DIR", help="(runs)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    options.add_computing(parser, seed=None)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.notebook is None:
        if arguments.values or arguments.only:
            raise ValueError(f"Name a notebook to run: {', '.join(notebooks.names())}.")
        _print_notebooks(as_json=arguments.json)
        return
    from oodlib.experiments.lab.parsing import FIELDS

    flags = {"seed": arguments.seed, "device": arguments.device}
    given = [[name, str(value)] for name, value in flags.items() if value is not None]
    values: dict[str, list[str]] = {}
    for name, *texts in given + arguments.values:
        if name in values or not texts:
            raise ValueError(f"Give {name} once, with its value or values.")
        values[name] = list(dict.fromkeys(texts))
    if arguments.csv:
        filesystem.check_writable(arguments.csv.parent)
        if arguments.csv.is_dir():
            raise ValueError(f"--csv takes a file, and {arguments.csv} is a folder.")

    notebook = notebooks.find(arguments.notebook)
    runs = sweeps.plan(notebook, values, arguments.only, as_text=list(FIELDS))
    outputs = []
    for output in sweeps.run(runs, arguments.out, scheduler=arguments.scheduler, say=note):
        outputs.append(output)
        for table in output.tables:
            note(f"Wrote {table}")
    if arguments.csv:
        _concatenate([table for output in outputs for table in output.tables], arguments.csv)
    if arguments.json:
        print(json.dumps([vars(output) for output in outputs], indent=2, default=str))
    else:
        for output in outputs:
            print(output.notebook or "\n".join(map(str, output.tables)))


def _concatenate(tables: list[Path], path: Path) -> None:
    """Write the rows of all the tables, after a column that names each one's own."""
    import pandas as pd

    if not tables:
        raise ValueError(f"The notebook saved no table, so {path} was not written.")
    parts = [pd.read_csv(table, dtype=str, na_filter=False) for table in tables]  # as they stand
    whole = pd.concat(parts, keys=[table.name.split(".")[1] for table in tables], names=["table"])
    with filesystem.atomically(path) as scratch:
        whole.droplevel(1).to_csv(scratch, encoding="utf-8", lineterminator="\n")
    note(f"Wrote {path}")


def _print_notebooks(*, as_json: bool) -> None:
    rows = []
    for name in notebooks.names():
        code = cells.read(notebooks.find(name))
        parameters, tables = cells.parameters(code), cells.tables(code)
        rows.append({"notebook": name, "parameters": list(parameters), "tables": tables})
        if not as_json:
            print(f"{name}: {', '.join(tables) or 'no tables'}")
            for parameter, line in parameters.items():
                print(f"    {parameter} = {line}")
    if as_json:
        print_table(rows, as_json=True)

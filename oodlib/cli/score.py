"""Give a saved detector's verdict on every file, as CSV. A file that is broken gets a row too.

The columns are file, score, p_value, accepted, class and error.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("detector", type=Path, metavar="DETECTOR", help="as from oodlib audit")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="files and folders")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="(default: print the rows)")
    parser.add_argument("--model", help="the audit's --model, if that was a factory or has moved")
    parser.add_argument("--kind", metavar="package.module:Class", help="a detector of your own")
    options.add_device(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib.audit import verdicts

    out = arguments.out
    exclude = [out.name, verdicts.unfinished(out).name] if out else []
    rows: Iterable[dict] = verdicts.score(_detector(arguments), arguments.paths, exclude=exclude)
    if out:
        rows = verdicts.saved(rows, out)
    elif not arguments.json:
        rows = verdicts.as_csv(rows, sys.stdout)
    if arguments.json:
        rows = list(rows)
        print_table(rows, as_json=True)
    counts = Counter(row["accepted"] for row in rows)
    note(f"{counts[True]:,} accepted, {counts[False]:,} rejected, {counts[None]:,} not read.")
    if out:
        note(f"Wrote {out}")


def _detector(arguments: argparse.Namespace) -> Any:
    from oodlib import detectors
    from oodlib.arguments import specs
    from oodlib.audit import classifiers

    model = arguments.model and classifiers.module_of(arguments.model)
    kind = arguments.kind and specs.read("detector", arguments.kind).target
    try:
        return detectors.load(arguments.detector, model, kind=kind, device=arguments.device)
    except ValueError as error:
        raise ValueError(re.sub("as (model|kind)=", r"with --\1", str(error))) from error

"""Give a saved detector's verdict on every file, as CSV. A file that is broken gets a row too.

The columns are file, score, p_value, accepted, class and error.
"""

import argparse
import sys
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("detector", type=Path, metavar="DETECTOR", help="as from oodlib audit")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="files and folders")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="(default: print the rows)")
    parser.add_argument("--model", help="the audit's --model, if that was a factory or has moved")
    parser.add_argument("--kind", metavar="package.module:Class", help="a detector of your own")
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the best one present)")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib.audit import scoring, verdicts

    out = arguments.out
    if out:
        verdicts.check_replaceable(out)
    detector = scoring.load(
        arguments.detector, arguments.model, kind=arguments.kind, device=arguments.device
    )
    rows = scoring.score(detector, arguments.paths, but=out)
    if out:
        rows = verdicts.saved(rows, out)
    if arguments.json:
        rows = verdicts.as_json(rows, sys.stdout)
    elif not out:
        rows = verdicts.as_csv(rows, sys.stdout)
    note(verdicts.summary(rows))
    if out:
        note(f"Wrote {out}")

"""Measure some of the book's numbers again, with the networks that come with oodlib."""

import argparse

from oodlib.cli import options
from oodlib.cli.output import note, print_advice, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="*", metavar="RESULT", help="resize, or as song-table1 (default: all)"
    )
    options.add_data(parser)
    options.add_device(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from oodlib.experiments import verification

    rows = verification.verify(arguments.results, device=arguments.device, say=note)
    print_table(rows, as_json=arguments.json)
    advice = f"{sum(row['agrees'] for row in rows)} of {len(rows)} values agree with ours."
    if not all(row["same_data"] for row in rows):
        advice += " Your data is not ours, so they need not."
    print_advice(advice, as_json=arguments.json)
    return int(any(row["same_data"] and not row["agrees"] for row in rows))

"""Rank candidate outlier sets for DATA by a short trial on each, best first, with SE, CR and CD."""

import argparse

from oodlib.cli import options
from oodlib.cli.output import note, print_advice, print_frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "--candidate", dest="candidates", action="append", required=True, help="DATA; repeatable"
    )
    parser.add_argument(
        "--ood",
        action="append",
        metavar="DATA",
        help="inputs like those to reject; repeatable (default: the other candidates)",
    )
    parser.add_argument("-k", "--k", type=int, help="neighbours of each outlier (4)")
    parser.add_argument(
        "--by", help="the column to rank by: trial_gain (the default), protectiveness or se"
    )
    options.add_model(parser)
    options.add_computing(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib import audit

    ranking = audit.rank(arguments.task, **options.keywords(arguments), say=note)
    print_frame(ranking.table, as_json=arguments.json)
    print_advice(ranking.advice, as_json=arguments.json)

"""Compute the verdict on each of the papers' 27 claims from a profile's records."""

import argparse
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profile", help="a name or a TOML file (default: for each claim, its strongest records)"
    )
    parser.add_argument(
        "--results",
        type=Path,
        metavar="DIR",
        help="the --out of oodlib reproduce (default: results, or else the book's own records)",
    )
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib.experiments.running import profiles
    from oodlib.plots import verdicts
    from oodlib.results.claims import judging

    findings = judging.profile_verdicts(
        arguments.profile, results=arguments.results, check_profile=profiles.load, say=note
    )
    as_row = verdicts.as_json if arguments.json else verdicts.as_line
    print_table([as_row(finding) for finding in findings], as_json=arguments.json)
    note(verdicts.tally(findings) + verdicts.stand_ins(findings))

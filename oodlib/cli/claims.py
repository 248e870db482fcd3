"""Compute the verdict on each of the papers' 27 claims from a profile's records."""

import argparse
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", help="a name or a TOML file (default: thorough)")
    parser.add_argument(
        "--results",
        type=Path,
        metavar="DIR",
        help="the --out of oodlib reproduce (default: results, or else the book's own records)",
    )
    options.add_json(parser)


def _folder(profile: str | None, results: Path | None) -> Path:
    """The folder of records to read. A reader's own displace the book's."""
    from oodlib.results import comparison

    profile = profile or comparison.PROFILE
    roots = [results] if results else [comparison.readers_folder(), comparison.our_folder()]
    folders = [root / Path(profile).stem for root in roots]
    for folder in folders:
        if any(folder.glob("*.json")):
            note(f"Reading the records in {folder}")
            return folder

    from oodlib.experiments import profiles

    profiles.load(profile)  # it refuses a name that is misspelt
    if results:
        raise ValueError(f"There are no records in {folders[0]}. Name their profile by --profile.")
    note(f"There are no records yet. Run: oodlib reproduce --profile {profile}")
    return folders[0]


def run(arguments: argparse.Namespace) -> None:
    from oodlib.results.claims import judging, wording

    findings = judging.verdicts(_folder(arguments.profile, arguments.results))
    as_row = wording.as_json if arguments.json else wording.as_line
    print_table([as_row(finding) for finding in findings], as_json=arguments.json)
    note(wording.tally(findings) + wording.stand_ins(findings))

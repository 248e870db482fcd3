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


def _folders(profile: str | None, results: Path | None) -> list[Path]:
    """The folders of records to read, strongest first. A reader's own displace the book's."""
    from oodlib.results import comparison

    names = [Path(profile).stem] if profile else comparison.PROFILES
    roots = [results] if results else [comparison.readers_folder(), comparison.our_folder()]
    folders = []
    for name in names:
        folders += [root / name for root in roots if any((root / name).glob("*.json"))][:1]
    if folders:
        note(f"Reading the records in {' and '.join(map(str, folders))}")
        return folders

    if profile:
        from oodlib.experiments import profiles

        profiles.load(profile)  # it refuses a name that is misspelt
    if results:
        raise ValueError(f"There are no records in {results / names[-1]}.")
    note(f"There are no records yet. Run: oodlib reproduce --profile {profile}")
    return [roots[0] / names[-1]]


def run(arguments: argparse.Namespace) -> None:
    from oodlib.results.claims import judging, wording

    findings = judging.strongest(_folders(arguments.profile, arguments.results))
    as_row = wording.as_json if arguments.json else wording.as_line
    print_table([as_row(finding) for finding in findings], as_json=arguments.json)
    note(wording.tally(findings) + wording.stand_ins(findings))

"""Compute the verdict on each of the papers' 27 claims from a profile's records."""

import argparse
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, "laptop")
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

    name = Path(arguments.profile).stem
    folder = arguments.results / name if arguments.results else judging.folder_of(name)
    if not any(folder.glob("*.json")):
        profiles.load(arguments.profile)  # a misspelt name raises
        if arguments.results:
            raise ValueError(f"There are no records in {folder}.")
        note(f"There are no records yet. Run: oodlib reproduce --profile {arguments.profile}")
    else:
        note(f"Reading the records in {folder}")

    findings, rows = judging.verdicts(folder), []
    for finding in findings:
        row: dict = {"claim": finding.claim, "task": finding.task, "verdict": finding.verdict}
        figures, statement = verdicts.figures(finding), judging.CLAIMS[finding.claim].statement
        if arguments.json:
            row |= {"statement": statement, "checks": figures, "seeds": finding.seeds}
            row |= {"stand_ins": finding.stand_ins, "reason": finding.reason}
        else:
            for side in ("paper", "ours"):
                texts = [line[side] for line in figures]
                row[side] = ", ".join(texts if any(map(str.isdigit, "".join(texts))) else texts[:1])
            row |= {"note": verdicts.seeds(finding), "statement": statement}
        rows.append(row)
    print_table(rows, as_json=arguments.json)
    note(verdicts.tally(findings) + verdicts.stand_ins(findings))

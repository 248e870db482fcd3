"""Train, score and attack on a device, check the answers against the CPU's, and time them."""

import argparse
import math
from dataclasses import asdict
from typing import TYPE_CHECKING

from oodlib.cli import options
from oodlib.cli.output import print_advice, print_table

if TYPE_CHECKING:
    from oodlib.experiments.running.machine_check import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_device(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from oodlib.experiments.running import machine_check

    findings: list[Finding] = []
    for finding in machine_check.check(arguments.device):
        if not arguments.json:
            if not findings or findings[-1].section != finding.section:
                print(finding.section.capitalize())
            print(_as_line(finding), flush=True)
        findings.append(finding)
    if arguments.json:
        print_table([_as_row(finding) for finding in findings], as_json=True)

    failed = [finding.item for finding in findings if finding.ok is False]
    advice = f"Wrong answers: {'; '.join(failed)}." if failed else "All the answers are right."
    print_advice(advice, as_json=arguments.json)
    return 1 if failed else 0


def _as_line(finding: "Finding") -> str:
    value = finding.value
    if isinstance(value, float):
        value = f"{value:,.0f}" if value >= 100 else f"{value:.2g}"
    text = " ".join(filter(None, [value, finding.unit]))
    if finding.limit is not None:
        text += f" (at most {finding.limit:g}): {'ok' if finding.ok else 'WRONG'}"
    return f"  {finding.item:37}{text}"


def _as_row(finding: "Finding") -> dict[str, object]:
    row = asdict(finding) | {"ok": finding.ok}
    if isinstance(finding.value, float) and not math.isfinite(finding.value):
        row["value"] = None  # JSON has no NaN
    return row

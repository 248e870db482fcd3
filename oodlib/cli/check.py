"""Train, score and attack on a device, check the answers against the CPU's, and time them."""

import argparse
import math

from oodlib.cli import options
from oodlib.cli.output import print_advice, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_device(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from oodlib.cli import machine_check

    rows = []
    for line in machine_check.check(arguments.device):
        row = vars(line) | {"ok": line.ok}
        value = line.value
        if isinstance(value, float):
            if not math.isfinite(value):
                row["value"] = None  # JSON has no NaN
            value = f"{value:,.0f}" if value >= 100 else f"{value:.2g}"
        rows.append(row)
        if not arguments.json:
            text = f"{line.section:9}{line.item:37}{value} {line.unit}"
            if line.ok is not None:
                text += f" (at most {line.limit}): {'ok' if line.ok else 'WRONG'}"
            print(text.rstrip(), flush=True)
    if arguments.json:
        print_table(rows, as_json=True)

    failed = [str(row["item"]) for row in rows if row["ok"] is False]
    advice = f"Wrong answers: {'; '.join(failed)}." if failed else "All the answers are right."
    print_advice(advice, as_json=arguments.json)
    return 1 if failed else 0

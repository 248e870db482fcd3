"""Printing a table for a person, or as JSON for a program."""

import json
import sys


def note(message: str) -> None:
    """Say something about progress, on standard error so that it never mixes with a table."""
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # one write, as threads share it


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() else "?" for c in text)  # no terminal escapes from a name


def print_table(rows: list[dict], *, as_json: bool) -> None:
    """Print rows that share their keys."""
    if as_json:
        print(json.dumps(rows, indent=2, allow_nan=False))
    elif rows:
        lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())

"""Printing a table for a person, or as JSON for a program."""

import json
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def note(message: str) -> None:
    """Say something about progress, on standard error so that it never mixes with a table."""
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # one write, as threads share it


def print_advice(advice: str, *, as_json: bool) -> None:
    """Print a sentence that goes with a table. Beside JSON, it goes to standard error."""
    if as_json:
        note(advice)
    else:
        print(advice)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:z.3f}"
    # A file's name must not send escape codes to the terminal.
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))


def print_table(rows: list[dict], *, as_json: bool) -> None:
    """Print rows that share their keys."""
    if as_json:
        print(json.dumps(rows, indent=2, allow_nan=False))
    elif rows:
        lines = [list(rows[0])]
        for row in rows:
            lines.append([_cell(value) for value in row.values()])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_frame(frame: "pd.DataFrame", *, as_json: bool) -> None:
    """Print a DataFrame, with a blank or a null for each NaN."""
    with_none = frame.astype(object).where(frame.notna(), None)
    print_table(with_none.to_dict("records"), as_json=as_json)

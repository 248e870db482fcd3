"""Options that several commands share."""

import argparse
import re
from pathlib import Path
from typing import Any

from oodlib.arguments import validate

#: A list may be typed as ``a b c``, ``a,b,c`` or ``[a, b, c]``.
WORD = re.compile(r"[^\s,\[\]()]+")
#: A name, with any options that follow it.
DETECTOR = re.compile(rf"{WORD.pattern}(?:\s+\w+=(?:\[.*?\]|\(.*?\)|{WORD.pattern}))*")
NOT_KEYWORDS = ("command", "run", "task", "data", "json")


def add_computing(parser: argparse.ArgumentParser, *, seed: int | None = 0) -> None:
    """The options of every command that computes."""
    add_data(parser)
    add_device(parser)
    parser.add_argument("--seed", type=int, default=seed, help="fixes the result (default: 0)")


def add_data(parser: argparse.ArgumentParser) -> None:
    """The folder of named sets."""
    parser.add_argument("--data", type=Path, metavar="DIR", help="the only source of named sets")


def add_device(parser: argparse.ArgumentParser) -> None:
    """The choice of device."""
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the best one present)")


def add_json(parser: argparse.ArgumentParser) -> None:
    """The option of every command that prints a table."""
    parser.add_argument("--json", action="store_true", help="print the table as JSON rows")


def add_profile(parser: argparse.ArgumentParser, default: str | None) -> None:
    """The choice of profile."""
    text = f"demo, laptop, thorough, paper or a TOML file (default: {default or 'demo'})"
    parser.add_argument("--profile", default=default, help=text)


def add_task(parser: argparse.ArgumentParser) -> None:
    """The ID data, and how to train a classifier on it."""
    parser.add_argument("task", metavar="DATA", help="the ID data: a name or a path")
    parser.add_argument("--size", type=int, help="the images' side (default: the model's, or 32)")
    parser.add_argument(
        "--network", help="as 'vgg16' or 'densenet depth=40' (default: by the data)"
    )
    parser.add_argument("--epochs", type=float, help="(default: the network's recipe)")
    parser.add_argument("--mirror", action="store_true", help="let training mirror the images")


def add_model(parser: argparse.ArgumentParser) -> None:
    """A classifier that the user already has."""
    group = parser.add_argument_group("your own model (without --model, one is trained)")
    group.add_argument(
        "--model",
        help="a timm or Hugging Face id, as facebook/dinov2-small; a saved model's folder; "
        "a file from oodlib train; or package.module:factory",
    )
    for name in ("--mean", "--std"):
        group.add_argument(name, nargs="+", help="its input normalisation, for pixels in [0, 1]")
    group.add_argument("--layers", nargs="+", help="its feature layers, by name")
    group.add_argument("--validation", metavar="DATA", help="ID data that it was not trained on")
    group.add_argument("--unseen", action="store_true", help="it was trained on none of DATA")


def _numbers(text: str) -> list[float]:
    return [validate.fraction("Each of --mean and --std", word) for word in WORD.findall(text)]


def keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as the keyword arguments that `oodlib.audit` has for them."""
    lists: dict[str, Any] = {
        "conditions": WORD.findall,
        "layers": WORD.findall,
        "detectors": DETECTOR.findall,
        "mean": _numbers,
        "std": _numbers,
    }
    given = {}
    for name, value in vars(arguments).items():
        if name not in NOT_KEYWORDS and value not in (None, ""):
            given[name] = lists[name](" ".join(value)) if name in lists else value
    return given

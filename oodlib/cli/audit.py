"""Test every applicable detector on clean, corrupted and attacked OOD inputs, and choose one.

It writes DIR/index.html, DIR/results.csv and DIR/detector.safetensors.
"""

import argparse
import re
from pathlib import Path

from oodlib.arguments import validate
from oodlib.cli import options
from oodlib.cli.output import note, print_advice, print_frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "--ood", action="append", metavar="DATA", help="repeatable (default: built-in sets)"
    )
    parser.add_argument(
        "--out", type=Path, default="audit", metavar="DIR", help="for the report (audit)"
    )
    group = parser.add_argument_group("the threshold")
    group.add_argument("--tpr", type=float, default=0.95, help="new ID inputs to accept (0.95)")
    group.add_argument("--confidence", type=float, help="the chance of that (default: on average)")
    group = parser.add_argument_group("how much to run")
    group.add_argument("--conditions", nargs="+", help="of clean, corrupted, attacked (all)")
    group.add_argument("--detectors", nargs="+", help="as msp knn k=10 package.module:Class (all)")
    group.add_argument("--limit", type=int, default=1000, help="the most inputs of a set (1000)")
    group.add_argument("--epsilon", help="the attack's budget, for pixels in [0, 1] (8/255)")
    options.add_model(parser)
    options.add_computing(parser)
    options.add_json(parser)


def _detectors(values: list[str] | None) -> list[str] | None:
    """Like `options.words`, but each name keeps the options that follow it."""
    name = r"[^\s,\[\]()]+"
    value = rf"\[.*?\]|\(.*?\)|{name}"
    return re.findall(rf"{name}(?:\s+\w+=(?:{value}))*", " ".join(values or [])) or None


def run(arguments: argparse.Namespace) -> None:
    from oodlib import audit

    report = audit.run(
        arguments.task,
        ood=arguments.ood or (),
        out=arguments.out,
        conditions=options.words(arguments.conditions),
        detectors=_detectors(arguments.detectors),
        tpr=arguments.tpr,
        confidence=arguments.confidence,
        limit=arguments.limit,
        epsilon=validate.fraction("--epsilon", arguments.epsilon) if arguments.epsilon else None,
        **options.of_training(arguments),
        **options.of_model(arguments),
        say=note,
    )
    print_advice(report.advice, as_json=arguments.json)
    print_frame(report.table if arguments.json else report.summary, as_json=arguments.json)

"""Test every applicable detector on clean, corrupted and attacked OOD inputs, and choose one.

It writes DIR/index.html, DIR/results.csv and DIR/detector.safetensors.
"""

import argparse
from pathlib import Path

from oodlib.arguments import specs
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
    group.add_argument("--tpr", type=float, help="new ID inputs to accept (0.95)")
    group.add_argument("--confidence", type=float, help="the chance of that (default: on average)")
    group = parser.add_argument_group("how much to run")
    group.add_argument("--conditions", nargs="+", help="of clean, corrupted, attacked (all)")
    group.add_argument("--detectors", nargs="+", help="as msp knn k=10 package.module:Class (all)")
    group.add_argument("--limit", type=int, help="the most inputs of a set (1000)")
    group.add_argument("--epsilon", type=specs.literal, help="the attack's budget (8/255)")
    options.add_model(parser)
    options.add_computing(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib import audit

    report = audit.run(arguments.task, **options.keywords(arguments), say=note)
    print_advice(report.advice, as_json=arguments.json)
    print_frame(report.table if arguments.json else report.summary, as_json=arguments.json)

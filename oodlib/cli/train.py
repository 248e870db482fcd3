"""Train a classifier on DATA, or with --outliers an A-CNN, and print its test accuracy."""

import argparse
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the model file")
    parser.add_argument("--outliers", metavar="DATA", help="train a dustbin class on these")
    options.add_task(parser)
    options.add_computing(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib.audit import trainer

    summary = trainer.train(arguments.task, **options.keywords(arguments), say=note)
    print_table([summary], as_json=arguments.json)

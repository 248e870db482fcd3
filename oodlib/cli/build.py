"""Run the notebooks that need it and build the book. The last good book survives any failure."""

import argparse
from pathlib import Path

from oodlib.cli import options
from oodlib.cli.output import note
from oodlib.publishing import building


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, None)
    default = Path("_build", "book")
    parser.add_argument("--out", type=Path, default=default, metavar="DIR", help=f"({default})")
    parser.add_argument(
        "--repository", metavar="URL", help="what a page's notebook installs from (_config.yml)"
    )
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="notebooks at once (3 for the demo on a CPU, else 1)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run them on this Dask scheduler")
    options.add_computing(parser, seed=None)


def run(arguments: argparse.Namespace) -> None:
    first_page = building.build(
        arguments.out,
        {"profile": arguments.profile, "seed": arguments.seed, "device": arguments.device},
        repository=arguments.repository,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        say=note,
    )
    print(first_page)

"""Run a profile's experiments, and write a record of each. Finished records are skipped."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from oodlib.cli import options
from oodlib.cli.output import note, print_table

if TYPE_CHECKING:
    from oodlib.experiments.running.reproduce import Progress
    from oodlib.results.paper_results import View


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, "demo")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="N seeds, from --seed up")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAME",
        help="an experiment, a study, or a paper's result such as song-table3; repeatable",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("results"), metavar="DIR", help="(results)"
    )
    parser.add_argument("--force", action="store_true", help="write finished records again")
    parser.add_argument("--dry-run", action="store_true", help="only show what is left to do")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    options.add_computing(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib.experiments.running import reproduce

    survey = reproduce.reproduce(
        arguments.profile,
        first_seed=arguments.seed,
        seed_count=arguments.seeds,
        only=arguments.only,
        out=arguments.out,
        force=arguments.force,
        dry_run=arguments.dry_run,
        scheduler=arguments.scheduler,
        device=arguments.device,
        say=note,
    )
    views = [] if arguments.dry_run else list(reproduce.views(arguments.only, survey))
    if views:
        _print_views(views, as_json=arguments.json)
    else:
        _print_survey(survey, dry_run=arguments.dry_run, as_json=arguments.json)


def _print_survey(survey: list["Progress"], *, dry_run: bool, as_json: bool) -> None:
    rows = []
    for progress in survey:
        row: dict[str, object] = {
            "experiment": progress.job.experiment,
            "task": progress.task,
            "seed": progress.job.seed,
            "status": progress.status,
        }
        if not dry_run:
            row["record"] = str(progress.record)
        else:
            row["minutes"] = progress.minutes
            if as_json:
                row["downloads"] = progress.downloads
            row["study"] = progress.job.study
            row["part"] = progress.job.part
        rows.append(row)
    print_table(rows, as_json=as_json)


def _print_views(views: list["View"], *, as_json: bool) -> None:
    """Print tables and figures in the papers' own layouts."""
    from oodlib.plots import layouts
    from oodlib.results.paper_results import RESULTS

    everything = []
    for view in views:
        lines = layouts.laid_out(RESULTS[view.result], view.table)
        about = {"result": view.result, "source": view.source, "task": view.table["task"].iloc[0]}
        everything += [about | line for line in lines]
        if not as_json:
            print(f"\n{layouts.heading(view)}")
            print_table(lines, as_json=False)
    if as_json:
        print_table(everything, as_json=True)

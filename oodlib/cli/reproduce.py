"""Make a profile's tables with the chapters' own cells, as records. Finished ones are skipped."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from oodlib.arguments import validate
from oodlib.cli import options
from oodlib.cli.output import note, print_table

if TYPE_CHECKING:
    from oodlib.experiments.reproduce import Job
    from oodlib.results.paper_results import View


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_profile(parser, "demo")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="N seeds, from --seed up")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAME",
        help="a table, a study, or a paper's result such as song-table3; repeatable",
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
    from oodlib.experiments import reproduce

    first = validate.whole("--seed", arguments.seed, 0)
    seeds = range(first, first + validate.whole("--seeds", arguments.seeds))
    jobs = reproduce.plan(arguments.profile, seeds, arguments.only, arguments.out, arguments.device)
    reproduce.reproduce(
        jobs,
        force=arguments.force,
        dry_run=arguments.dry_run,
        scheduler=arguments.scheduler,
        say=note,
    )
    views = [] if arguments.dry_run else list(reproduce.views(arguments.only, jobs))
    if views:
        _print_views(views, as_json=arguments.json)
    else:
        print_table([_as_row(job) for job in jobs], as_json=arguments.json)


def _as_row(job: "Job") -> dict[str, object]:
    return {
        "experiment": job.table,
        "study": job.lab.study,
        "task": job.lab.task_name,
        "seed": job.lab.settings.seed,
        "status": job.status,
        "record": str(job.record),
    }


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

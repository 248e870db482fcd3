"""Printing the papers' tables and figures from our records, in the papers' own layouts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from oodlib.cli.output import print_table
from oodlib.experiments import profiles, published, records
from oodlib.experiments.jobs import Job
from oodlib.experiments.paper_results import RESULTS, Result
from oodlib.plots import layouts
from oodlib.plots.vocabulary import title


def _views(result: Result, written: Mapping[Job, Path]) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """For each task, our table and then any of the paper's, with its source and a remark."""
    tables, studies = defaultdict(list), profiles.load(next(iter(written)).profile).studies
    for job, path in written.items():
        if result.needs(job.experiment, job.task, list(studies[job.study])):
            tables[job.study, job.task].append(records.read(path).table)
    for (study, task), seeds in tables.items():
        remark = f" (mean of {len(seeds)} seeds)" if len(seeds) > 1 else " (one seed)"
        yield "this run", pd.concat(seeds), remark
        paper = published.published(result.experiment, study)
        if len(paper) and len(paper := paper[paper["task"] == (result.task or task)]):
            yield "paper", paper, ""


def print_results(names: Iterable[str], written: Mapping[Job, Path], *, as_json: bool) -> None:
    """Print each named result, from the records that the jobs have `written`."""
    everything = []
    for name in names:
        result = RESULTS[name]
        for source, table, remark in _views(result, written):
            lines, task = layouts.laid_out(result, table), table["task"].iloc[0]
            everything += [{"result": name, "source": source, "task": task} | x for x in lines]
            if not as_json:
                print(f"\n{name}: {result.title}. {title(task)}, {source}{remark}.")
                print(*filter(None, [layouts.legend(result)]))
                print_table(lines, as_json=False)
    if as_json:
        print_table(everything, as_json=True)

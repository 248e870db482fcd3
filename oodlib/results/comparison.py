"""The papers' numbers, our records and the reader's records, side by side."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from oodlib import _files
from oodlib.results import pooling, records
from oodlib.results.published import published


def our_folder() -> Path:
    """The records that come with the book."""
    return _files.book_folder() / "book" / "results"


def readers_folder() -> Path:
    """The reader's own ``results``: here or, from inside ``notebooks``, beside that."""
    here = Path.cwd()
    return here.parent / "results" if here.name == "notebooks" else here / "results"


def own_records() -> list[Path]:
    """The folders that ``oodlib reproduce`` has written here: one for each profile."""
    return sorted({file.parent for file in readers_folder().glob("*/*-seed*.json")})


def against_paper(name: str, study: str) -> pd.DataFrame:
    """The published numbers and every record of one experiment: see `experiments.against_paper`."""
    tables = []
    paper = published(name, study)
    if not paper.empty:
        tables.append(paper.assign(source="Paper", paper_task=paper["task"], note=""))
    for owner, results in (("Ours", our_folder()), ("Yours", readers_folder())):
        for folder in sorted(results.glob("*/")):
            for record, run in _runs(folder, name, study):
                stand_ins = record.provenance["stand_ins"]
                note = " ".join(f"{wanted}>{used}" for wanted, used in stand_ins.items())
                labels = {"source": f"{owner} ({run})", "paper_task": record.paper_task}
                tables.append(record.table.assign(**labels, note=note))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _runs(folder: Path, name: str, study: str) -> Iterator[tuple[records.Record, str]]:
    """Each record of an experiment in one profile's folder, and what to call the run it is from.

    That is the profile's name. Where the seeds of a task are unlike, it also says which seeds go
    together, so that no figure averages over the others.
    """
    by_task = defaultdict(list)
    for record in records.in_folder(folder, name):
        about = record.provenance
        if about["experiment"] == name and about["study"] == study:
            by_task[about["task"]].append(record)
    for seeds in by_task.values():
        groups = pooling.like_groups(seeds)
        for group in groups:
            run = group[0].provenance["profile"]
            if len(groups) > 1:
                other = groups[1] if group is groups[0] else groups[0]
                reasons = [found for one in other for found in pooling.differences(group[0], one)]
                run += f", {pooling.name_seeds(record.seed for record in group)} only"
                run += f": others differ in {reasons[0]}" if reasons else ""
            for record in group:
                yield record, run

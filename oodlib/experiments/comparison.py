"""The papers' numbers, our records and the reader's records, side by side."""

from pathlib import Path

import pandas as pd

from oodlib import _files
from oodlib.experiments import records
from oodlib.experiments.published import published
from oodlib.experiments.registry import find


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


def against_paper(name: str, *, study: str | None = None) -> pd.DataFrame:
    """One experiment's published numbers and every record of it, in one table.

    It has the columns of `run`, and three more: `source` ("Paper", "Ours (laptop)" or
    "Yours (...)"), `paper_task` (the task that a stand-in takes the place of) and `note`.
    """
    study = study or find(name).studies[0]
    paper = published(name, study)
    tables = (
        [] if paper.empty else [paper.assign(source="Paper", paper_task=paper["task"], note="")]
    )
    for owner, folder in (("Ours", our_folder()), ("Yours", readers_folder())):
        for record in records.collect(name, study, folder):
            about = record.provenance
            tables.append(
                record.table.assign(
                    source=f"{owner} ({about['profile']})",
                    paper_task=records.paper_task(record),
                    note=" ".join(
                        f"{wanted}>{used}" for wanted, used in about["stand_ins"].items()
                    ),
                )
            )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

"""The papers' numbers, our records and the reader's records, side by side."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from oodlib.results import pooling, reading, records
from oodlib.results.published import published
from oodlib.system import filesystem

#: The profiles whose records can give a verdict, strongest first.
PROFILES = ("paper", "thorough", "laptop")
#: The studies whose records are shown with Song's own, and what to call each study's network.
BESIDE_SONG = ("densenet", "robust")
NETWORKS = {"densenet": "DenseNet", "recent": "DenseNet", "robust": "small network"}

Run = tuple[records.Record, str]  # a record, and what to call the run that it is from


def our_folder() -> Path:
    """The records that come with the book."""
    return filesystem.book_folder() / "book" / "results"


def readers_folder() -> Path:
    """The reader's own ``results``: here or, from inside ``notebooks``, beside that."""
    here = Path.cwd()
    return here.parent / "results" if here.name == "notebooks" else here / "results"


def own_records() -> list[Path]:
    """The folders that ``oodlib reproduce`` has written here: one for each profile."""
    return sorted({file.parent for file in readers_folder().glob("*/*-seed*.json")})


def against_paper(name: str, study: str, *, strongest: bool = False) -> pd.DataFrame:
    """The published numbers and every record of one experiment: see `experiments.against_paper`."""
    tables = []
    paper = published(_shown_under(name, study), study)
    if not paper.empty:
        about = {"paper_task": paper["task"], "note": "", "profile": "", "study": ""}
        tables.append(paper.assign(source="Paper", **about))
    for owner, results in (("Ours", our_folder()), ("Yours", readers_folder())):
        folders = sorted(results.glob("*/"))
        runs = [found for folder in folders for found in _runs(folder, name, study)]
        if strongest and owner == "Ours":
            runs = _of_strongest_profiles(runs)
        for record, run in runs:
            tables += _labelled(record, owner, run)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _of_strongest_profiles(runs: list[Run]) -> list[Run]:
    """The runs without those whose task a stronger profile has recorded too."""
    profiles_by_task = defaultdict(set)
    for record, _ in runs:
        profiles_by_task[record.provenance["task"]].add(record.provenance["profile"])
    best = {task: min(names, key=PROFILES.index) for task, names in profiles_by_task.items()}
    return [
        (record, run)
        for record, run in runs
        if record.provenance["profile"] == best[record.provenance["task"]]
    ]


def _shown_under(name: str, study: str) -> str:
    """The experiment whose page a study's table belongs on. The DenseNet's is Song's Table 2."""
    return "architecture" if (name, study) == ("detection", "densenet") else name


def _labelled(record: records.Record, owner: str, run: str) -> list[pd.DataFrame]:
    """A record's rows with their source. Each resize is a source of its own."""
    stand_ins = reading.stand_ins(record)
    note = " ".join(f"{wanted}>{used}" for wanted, used in stand_ins.items())
    table = record.table.assign(
        paper_task=record.paper_task,
        note=note,
        profile=record.provenance["profile"],
        study=record.provenance["study"],
    )
    if "resize" not in table:
        return [table.assign(source=f"{owner} ({run})")]
    by_resize = table.groupby("resize", sort=False)
    return [rows.assign(source=f"{owner} ({run}, {resize})") for resize, rows in by_resize]


def _place_in_its_table(record: records.Record) -> tuple[int, int]:
    """Sort by this, and the parts of a table come in the order of its rows, not of their names."""
    parts = record.provenance.get("parts")
    return record.seed, parts.index(record.provenance["part"]) if parts else 0


def _runs(folder: Path, name: str, study: str) -> Iterator[Run]:
    """Each record of an experiment in one profile's folder, and what to call the run it is from.

    That is the profile's name. Where the seeds of a task are unlike, it also says which seeds go
    together, so that no figure averages over the others.
    """
    by_task = defaultdict(list)
    candidates = records.in_folder(folder, name)
    if name == "architecture":
        candidates += records.in_folder(folder, "detection-densenet")
    for record in sorted(candidates, key=_place_in_its_table):
        experiment, own_study = record.provenance["experiment"], record.provenance["study"]
        is_asked_for = (experiment, own_study) == (name, study)
        is_beside = study == "song" and own_study in BESIDE_SONG
        if is_asked_for or (is_beside and _shown_under(experiment, own_study) == name):
            by_task[own_study, record.provenance["task"]].append(record)
    for (own_study, _), seeds in by_task.items():
        groups = pooling.like_groups(seeds)
        for group in groups:
            run = group[0].provenance["profile"]
            if own_study in NETWORKS:
                run += f", {NETWORKS[own_study]}"
            if len(groups) > 1:
                other = groups[1] if group is groups[0] else groups[0]
                reasons = [found for one in other for found in pooling.differences(group[0], one)]
                run += f", {pooling.name_seeds(record.seed for record in group)} only"
                run += f": others differ in {reasons[0]}" if reasons else ""
            for record in group:
                yield record, run

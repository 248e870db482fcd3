"""From a folder of records to the tables that a criterion reads."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

import pandas as pd

from oodlib.data.named import catalogue
from oodlib.results import pooling
from oodlib.results.records import OWN_NETWORK, SONG_STUDIES, Record

#: The papers' sets for which a profile may name the stand-in outright.
SONG_SETS = ("voc12", "imagenet", "internet-photos")
ABBASI_SETS = ("svhn", "lsun", "isun")


def paper_task(record: Record) -> str:
    """The paper's task that a record is about. The CIFAR-100 DenseNet plays the harder task."""
    if record.provenance["study"] == "densenet" and record.paper_task == "cifar100":
        return "tiny-imagenet"
    return record.paper_task


def stand_ins(record: Record) -> dict[str, str]:
    """For each of the papers' sets that a record lacks, the set that takes its place."""
    about = record.provenance
    found = dict(about["stand_ins"])
    for wanted in SONG_SETS if about["study"] in SONG_STUDIES else ABBASI_SETS:
        stand_in = catalogue.entry(wanted).stand_in
        if stand_in and wanted not in about["data"] and stand_in in about["data"]:
            found.setdefault(wanted, stand_in)
    if paper_task(record) != record.paper_task:
        found[paper_task(record)] = record.paper_task
    return found


def _table_name(record: Record) -> str:
    about = record.provenance
    if about["study"] in OWN_NETWORK:
        return f"{about['study']}/{about['experiment']}"
    return about["experiment"]


def _refuse_unlike(runs: Sequence[Record]) -> None:
    """Raise if the records of one experiment and task differ in more than their seeds."""
    for first, second in combinations(runs, 2):
        differences = pooling.differences(first, second)
        if differences:
            about = first.provenance
            which = f"Seeds {first.seed} and {second.seed}"
            if first.seed == second.seed:
                which = f"Two parts of seed {first.seed}"
            raise ValueError(
                f"{which} of {about['experiment']} on {about['task']} differ in "
                f"{', '.join(differences)}, so they cannot be judged together. Move one of "
                "them away, or run oodlib reproduce again for all of them."
            )


def unlike_experiments(
    recorded: Sequence[Record], read: Collection[tuple[str, str]], study: str | None
) -> str:
    """Why the experiments that a claim has read cannot be compared; "" if they can.

    Args:
        recorded: The records that `tables` has accepted, so that any one speaks for its table.
        read: The experiment and the paper's task of each table that was read.
        study: The study that the claim is judged on, if there are records of it.
    """
    examples = {(_table_name(record), paper_task(record)): record for record in recorded}
    has_study = any(record.provenance["study"] == study for record in recorded)
    prefix = f"{study}/" if has_study else ""
    keys = [(prefix + experiment, task) for experiment, task in sorted(read)]
    for first, second in combinations([examples[key] for key in keys if key in examples], 2):
        ours, theirs = first.provenance, second.provenance
        is_one_setup = (ours["study"], ours["task"]) == (theirs["study"], theirs["task"])
        conflicts = pooling.conflicts(first, second)
        if is_one_setup and conflicts:
            return (
                f"the records of {ours['experiment']} and {theirs['experiment']} differ in "
                + ", ".join(conflicts)
            )
    return ""


def _is_complete(record: Record, runs: Sequence[Record]) -> bool:
    """Whether its seed has all that a criterion needs.

    Abbasi's claims rank the candidates, so they need every part. Song's name the cells that they
    read, and each leaves out a seed that lacks one.
    """
    if record.provenance["study"] in SONG_STUDIES:
        return True
    present = {other.provenance.get("part") for other in runs if other.seed == record.seed}
    return present >= set(record.provenance.get("parts", []))


def _rows(record: Record) -> pd.DataFrame:
    """A record's table, with its task in the paper and the settings that preconditions ask for."""
    settings = record.provenance["settings"]
    table = record.table.assign(
        paper_task=paper_task(record),
        from_scratch=settings.get("from_scratch", False),
        tuning_steps=settings.get("tuning_steps", 0),
    )
    if "resize" not in table:
        test_resizes = settings.get("test_resizes") or [settings.get("resize", "antialiased")]
        table["resize"] = test_resizes[0]
    return table


def _quick(table: pd.DataFrame) -> pd.DataFrame:
    """With its text as Python objects, from which pandas selects a few rows much faster."""
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object)).copy()


def tables(recorded: Sequence[Record]) -> dict[str, pd.DataFrame]:
    """Each experiment's records in one table. Those of `OWN_NETWORK` go by "study/experiment"."""
    runs_by_table = defaultdict(list)
    for record in recorded:
        runs_by_table[_table_name(record), paper_task(record)].append(record)

    parts = defaultdict(list)
    for (name, _), runs in runs_by_table.items():
        _refuse_unlike(runs)
        for record in runs:
            if _is_complete(record, runs):
                parts[name].append(_rows(record))
    joined = {name: _quick(pd.concat(own, ignore_index=True)) for name, own in parts.items()}
    if "densenet/detection" in joined:  # it is the second architecture
        joined.setdefault("architecture", joined["densenet/detection"])
    return joined

"""From a folder's records to the tables that a criterion reads."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations

from oodlib.results import pooling
from oodlib.results.records import OWN_NETWORK, SONG_STUDIES, Record

#: The papers' sets, each with the stand-ins that a profile may name outright.
SONG_SETS = [
    ("voc12", "voc-sample"),
    ("voc12", "imagenet-objects"),
    ("imagenet", "imagenet-sample"),
    ("internet-photos", "flickr-photos"),
]
ABBASI_SETS = [("svhn", "gtsrb10"), ("lsun", "intel-scenes"), ("isun", "intel-scenes")]


def having(recorded: Iterable[Record], **wanted: object) -> list[Record]:
    """The records whose provenance has these values."""
    return [record for record in recorded if wanted.items() <= record.provenance.items()]


def paper_task(record: Record) -> str:
    """The paper's task that a record is about. The CIFAR-100 DenseNet plays the harder task."""
    if record.provenance["study"] == "densenet" and record.paper_task == "cifar100":
        return "tiny-imagenet"
    return record.paper_task


def stand_ins(record: Record) -> dict[str, str]:
    """For each of the papers' sets that a record lacks, the set that takes its place."""
    about = record.provenance
    found = dict(about["stand_ins"])
    for wanted, stand_in in SONG_SETS if about["study"] in SONG_STUDIES else ABBASI_SETS:
        if wanted not in about["data"] and stand_in in about["data"]:
            found.setdefault(wanted, stand_in)
    if paper_task(record) != record.paper_task:
        found[paper_task(record)] = record.paper_task
    return found


def _refuse_unlike(runs: Sequence[Record]) -> None:
    """Raise if two records of one experiment and task differ in more than their seeds."""
    for first, second in combinations(runs, 2):
        if paper_task(first) != paper_task(second):
            continue
        if differences := pooling.differences(first, second):
            raise ValueError(
                f"Two records of {first.provenance['experiment']} on {first.provenance['task']} "
                f"({pooling.name_seeds([first.seed, second.seed])}) differ in "
                f"{', '.join(differences)}, so they cannot be judged together. Move one of "
                "them away, or run oodlib reproduce again for all of them."
            )


def _is_complete(record: Record, runs: Sequence[Record]) -> bool:
    """Whether its seed has all that a criterion needs, if it is one part of a table.

    Abbasi's claims rank the candidates, so they need every part. Song's name the cells that they
    read, and each leaves out a seed that lacks one.
    """
    about = record.provenance
    if about["study"] in SONG_STUDIES:
        return True
    of_task = having(runs, task=about["task"])
    present = {other.provenance.get("part") for other in of_task if other.seed == record.seed}
    return present >= set(about.get("parts", []))


def _column(record: Record, name: str) -> list:
    """One column of a record. Where its table has none, the provenance may say, or else is NaN."""
    settings = record.provenance["settings"]
    implied = {
        "record": record,
        "paper_task": paper_task(record),
        "resize": (settings.get("test_resizes") or [settings.get("resize")])[0],
    }
    return record.columns.get(name) or [implied.get(name, math.nan)] * len(record.columns["value"])


def table(recorded: Sequence[Record], study: str | None, experiment: str) -> dict[str, list]:
    """One experiment's records in one table, as a list for each column. It may be empty.

    They are those of `study` if it has any records at all, and otherwise those of the studies
    that have no network of their own.
    """
    usual = [record for record in recorded if record.provenance["study"] not in OWN_NETWORK]
    runs = having(having(recorded, study=study) or usual, experiment=experiment)
    if experiment == "architecture" and not runs:  # the published DenseNet is a second one
        runs = having(recorded, study="densenet", experiment="detection")
    _refuse_unlike(runs)
    runs = [record for record in runs if _is_complete(record, runs)]
    names = {name for run in runs for name in (*run.columns, "record", "paper_task", "resize")}
    return {name: [cell for run in runs for cell in _column(run, name)] for name in names}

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


def stand_ins(record: Record) -> dict[str, str]:
    """For each of the papers' sets that a record lacks, the set that takes its place."""
    about = record.provenance
    found = dict(about["stand_ins"])
    for wanted, stand_in in SONG_SETS if about["study"] in SONG_STUDIES else ABBASI_SETS:
        if wanted not in about["data"] and stand_in in about["data"]:
            found.setdefault(wanted, stand_in)
    return found


def _refuse_unlike(runs: Sequence[Record]) -> None:
    """Raise if two records of one experiment and task differ in more than their seeds."""
    for first, second in combinations(runs, 2):
        if first.paper_task != second.paper_task:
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
        "paper_task": record.paper_task,
        "resize": (settings.get("test_resizes") or [settings.get("resize")])[0],
    }
    return record.columns.get(name) or [implied.get(name, math.nan)] * len(record.columns["value"])


def table(recorded: Sequence[Record], study: str | None, experiment: str) -> dict[str, list]:
    """One experiment's records in one table, as a list for each column. It may be empty.

    They are those of `study` on the tasks that it has. On any other task, they are those of the
    studies that have no network of their own.
    """
    own = having(recorded, study=study)
    covered = {record.paper_task for record in own}
    usual = [record for record in recorded if record.provenance["study"] not in OWN_NETWORK]
    others = [record for record in usual if record.paper_task not in covered]
    runs = having(own + others, experiment=experiment)
    if experiment == "architecture" and not runs:  # the published DenseNet is a second one
        runs = having(recorded, study="densenet", experiment="detection")
    _refuse_unlike(runs)
    runs = [record for record in runs if _is_complete(record, runs)]
    names = {name for run in runs for name in (*run.columns, "record", "paper_task", "resize")}
    return {name: [cell for run in runs for cell in _column(run, name)] for name in names}

"""The papers' numbers, our records and the reader's records, side by side."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from operator import itemgetter
from pathlib import Path

import pandas as pd

from oodlib.results import pooling, records
from oodlib.results.published import published
from oodlib.results.reading import having, stand_ins
from oodlib.results.records import Record
from oodlib.system import filesystem

PROFILE = "thorough"  # of the records that come with the book
#: The studies whose records are shown with Song's own.
BESIDE_SONG = ("densenet", "tuned", "robust")
#: The studies whose sources name their network, and what to call each network.
NAMING = (*BESIDE_SONG, "recent", "fastnet", "vgg")
NETWORKS = {
    "densenet100-cifar10": "DenseNet",
    "densenet100-cifar100": "DenseNet",
    "resnet20-cifar10": "ResNet-20",
    "fastnet": "small network",
    "vgg16": "VGG-16",
}


def our_folder() -> Path:
    """The records that come with the book."""
    return filesystem.book_folder() / "book" / "results"


def readers_folder() -> Path:
    """The reader's own records."""
    return filesystem.readers_folder() / "results"


def own_records() -> list[Path]:
    """The folders that ``oodlib reproduce`` has written here: one for each profile."""
    return sorted({file.parent for file in readers_folder().glob("*/*-seed*.json")})


def against_paper(name: str, study: str | None = None, *, strongest: bool = False) -> pd.DataFrame:
    """One experiment's published numbers and every record of it, in one table.

    It has the columns of the experiment's table, and five more: `source` ("Paper", "Ours (...)"
    or "Yours (...)"), `paper_task` (the task that a stand-in takes the place of), `note`, and each
    record's `profile` and `study`, which are empty in the paper's rows. Each resize gets a source
    of its own, and so do seeds with other settings, data or devices.

    Args:
        name: The name of the table, such as "detection".
        study: By default "abbasi" or "song" if either has recorded the table, and otherwise the
            study that has. Song's tables include the records on the published DenseNets and
            ResNet-20s.
        strongest: In a copy of the book that has records of other profiles too, leave those out.
    """
    books = _recorded(our_folder(), PROFILE if strongest else "*")
    yours = _recorded(readers_folder())
    if study is None:
        studies = [one.provenance["study"] for one in having(books + yours, experiment=name)]
        usual = [one for one in ("abbasi", "song") if _shown(books + yours, name, one)]
        study = next(iter(usual + studies), None)

    tables = [
        *_labelled(_shown(books, name, study), "Ours"),
        *_labelled(_shown(yours, name, study), "Yours"),
    ]
    paper = published(shown_under(name, study), study)
    if not paper.empty:
        tables.insert(0, paper.assign(source="Paper", note="", profile="", study=""))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def ours(name: str, study: str) -> pd.DataFrame:
    """The book's own records of one table and study, with the columns of `against_paper`."""
    found = having(_recorded(our_folder(), PROFILE), experiment=name, study=study)
    if not found:
        raise ValueError(f"The book has no record of the table {name} in the study {study}.")
    return pd.concat(_labelled(found, "Ours"), ignore_index=True)


def _recorded(results: Path, profile: str = "*") -> list[Record]:
    """The records of one profile, or of all. The parts of a table come in the order of its rows."""

    def place(record: Record) -> tuple:
        about = record.provenance
        part = about["parts"].index(about["part"]) if about.get("parts") else 0
        return about["profile"], record.seed, part

    folders = results.glob(f"{profile}/")
    return sorted((record for folder in folders for record in records.in_folder(folder)), key=place)


def shown_under(name: str, study: str | None) -> str:
    """The experiment whose page a study's table belongs on. The DenseNet's is Song's Table 2."""
    return "architecture" if name == "detection" and study in ("densenet", "tuned") else name


def _shown(recorded: list[Record], name: str, study: str | None) -> list[Record]:
    """The study's records of an experiment and, for Song's, those that stand beside them."""
    shown = []
    for record in recorded:
        made_by = record.provenance["experiment"], record.provenance["study"]
        is_beside = study == "song" and made_by[1] in BESIDE_SONG and shown_under(*made_by) == name
        if made_by == (name, study) or is_beside:
            shown.append(record)
    return shown


def _labelled(recorded: list[Record], owner: str) -> Iterator[pd.DataFrame]:
    """Each record's rows, with their source.

    Where the seeds of a task are unlike, the source says which go together, so that no figure
    averages over the others.
    """
    runs = defaultdict(list)
    for record in recorded:
        runs[itemgetter("profile", "study", "task")(record.provenance)].append(record)
    for (profile, study, _), seeds in runs.items():
        for group in pooling.like_groups(seeds):
            network = group[0].provenance["settings"].get("network")
            run = f"{profile}, {NETWORKS.get(network, network)}" if study in NAMING else profile
            source = f"{owner} ({run}{_only(group, seeds)}"
            for record in group:
                table = record.table
                resize = ", " + table["resize"] if "resize" in table else ""
                yield table.assign(
                    source=source + resize + ")",
                    paper_task=record.paper_task,
                    note=" ".join(map(">".join, stand_ins(record).items())),
                    profile=profile,
                    study=study,
                )


def _only(group: list[Record], seeds: list[Record]) -> str:
    """Words that set a group apart from the other seeds; "" if there are no others."""
    for member, other in product(group, seeds):
        for difference in pooling.differences(member, other):
            names = pooling.name_seeds(record.seed for record in group)
            return f", {names} only: others differ in {difference}"
    return ""

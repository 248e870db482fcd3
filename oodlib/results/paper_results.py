"""The papers' own tables and figures: which experiment gives each, and how it is laid out."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from oodlib.data import catalogue

CIFAR, TINY = "cifar10", "tiny-imagenet"


@dataclass(frozen=True)
class Result:
    """A table or a figure of one of the papers, as a view of an experiment's table.

    Attributes:
        title: What it shows.
        chapter: The notebook that draws it.
        experiment: The one that it is a view of.
        metrics: What its cells hold.
        rows: The columns of the experiment's table that name its rows.
        columns: The one that names its columns. With "metric", a cell holds one number.
        task: Song's tables are each of one task.
        where: A condition on the rows, for ``DataFrame.query``.
    """

    title: str
    chapter: str
    experiment: str
    metrics: str
    rows: str
    columns: str = "metric"
    task: str = ""
    where: str = ""

    def needs(self, experiment: str, task: str, tasks: Sequence[str]) -> bool:
        """Whether it needs that experiment on `task`, one of the `tasks` of a profile's study."""
        if experiment != self.experiment or not self.task:
            return experiment == self.experiment
        named = [t for t in tasks if t in (self.task, *catalogue.entry(self.task).stand_ins)]
        # In a profile without the paper's tasks, its first and second take their places.
        return task in (named or tasks[self.task == TINY :][:1])


@dataclass(frozen=True, eq=False)
class View:
    """The numbers of one of the `RESULTS`, for one task, from one source: ours or the paper's."""

    result: str
    source: str
    table: pd.DataFrame
    remark: str = ""


def _song(title: str, chapter: str, name: str, metrics: str, task: str, where: str = "") -> Result:
    six = " and ".join(filter(None, ["family == 'six'", where]))
    return Result(title, chapter, name, metrics, "detector", "ood_set", task, six)


_METRICS, _SIX, _ROBUST = "protection_metrics", "six_detectors", "robustness_tradeoff"
_ATTACKED, _HARDENED = "attacked_fpr ow_tsr", "training == 'robust'"
# fmt: off
RESULTS = {
    "abbasi-figure1": Result(
        "Three MLPs on the two moons", "two_moons", "moons",
        "probes_rejected probe_confidence", "outliers"),
    "abbasi-figure2": Result(
        "SE, CR and CD of each candidate", _METRICS, "protection", "se cr cd", "outliers"),
    "abbasi-figure3": Result(
        "CR and CD against k", _METRICS, "sensitivity", "cr cd", "outliers", "k"),
    "abbasi-figure4": Result(
        "Each A-CNN's rejection of each set", "rejection", "rejection",
        "ood_rejection", "outliers", "ood_set"),
    "abbasi-figure5": Result(
        "Error and CD under black-box FGS", "fgs_adversaries", "fgs",
        "error cd", "alpha", "series"),
    "abbasi-table1": Result(
        "The vanilla network and the A-CNNs", "rejection", "rejection",
        "accuracy rejection error mean_ood_rejection", "outliers"),
    "abbasi-table2": Result(
        "Calibrated networks", "calibrated_networks", "calibration",
        "unseen_auroc unseen_fpr", "outliers"),
    "song-table1": _song("Six detectors on six OOD sets", _SIX, "detection", "fpr", CIFAR),
    "song-table2": _song("The same with DenseNet", _SIX, "architecture", "fpr", CIFAR),
    "song-table3": _song("The end-to-end attack", "end_to_end_attack", "attack", _ATTACKED, CIFAR),
    "song-table4": _song(
        "The attack after adversarial training", _ROBUST, "robust-attack", _ATTACKED, CIFAR),
    "song-table5": _song(
        "Clean FPR after adversarial training", _ROBUST, "robust", "fpr", CIFAR, _HARDENED),
    "song-table6": _song("Detection for Tiny-ImageNet", _SIX, "detection", "fpr", TINY),
    "song-table7": _song(
        "Tiny-ImageNet after adversarial training", _ROBUST, "robust", "fpr", TINY, _HARDENED),
    "song-figure1": Result(
        "FPR under each group of corruptions", "corrupted_inputs", "corruption",
        "group_fpr", "detector group", "ood_set", CIFAR),
    "song-figure2": Result(
        "Natural and robust features (printed as their separability)", _ROBUST, "mixing",
        "separability", "training", task=CIFAR),
    "song-figure3": Result(
        "FPR under each corruption", "corrupted_inputs", "corruption",
        "fpr", "detector corruption", "ood_set", CIFAR),
}
# fmt: on

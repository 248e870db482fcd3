"""The papers' own tables and figures: which experiment gives each, and how it is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from oodlib.data.named import catalogue

CIFAR = "cifar10"
TINY = "tiny-imagenet"


@dataclass(frozen=True, kw_only=True)
class Result:
    """A table or a figure of one of the papers, as a view of an experiment's table.

    Attributes:
        title: What it shows.
        chapter: The notebook that draws it.
        experiment: The one that it is a view of.
        metrics: What its cells hold.
        rows: The columns of the experiment's table that name its rows.
        columns: The one that names its columns. With "metric", a cell holds one number.
        task: The one task that it is about, if it is one of Song et al.'s.
        where: It shows only the rows that have these values in these columns.
    """

    title: str
    chapter: str
    experiment: str
    metrics: tuple[str, ...]
    rows: tuple[str, ...] = ("outliers",)
    columns: str = "metric"
    task: str = ""
    where: Mapping[str, str] = field(default_factory=dict)

    def needs(self, experiment: str, task: str, tasks: Sequence[str]) -> bool:
        """Whether it needs that experiment on `task`, one of the `tasks` of a profile's study."""
        if experiment != self.experiment:
            return False
        if not self.task:
            return True
        names = (self.task, *catalogue.entry(self.task).stand_ins)
        if any(name in tasks for name in names):
            return task in names
        # In a profile without the paper's tasks, its first and second take their places.
        place = (CIFAR, TINY).index(self.task)
        return place < len(tasks) and task == tasks[place]


@dataclass(frozen=True, eq=False)
class View:
    """The numbers of one of the `RESULTS`, for one task, from one source: ours or the paper's."""

    result: str
    source: str
    table: pd.DataFrame
    remark: str = ""


#: Most of Song's results are like Table 1: an FPR for each of the six detectors on each OOD set.
_of_song = partial(
    Result,
    metrics=("fpr",),
    rows=("detector",),
    columns="ood_set",
    task=CIFAR,
    where={"family": "six"},
)

RESULTS = {
    "abbasi-figure1": Result(
        title="Three MLPs on the two moons",
        chapter="two_moons",
        experiment="moons",
        metrics=("probes_rejected", "probe_confidence"),
    ),
    "abbasi-figure2": Result(
        title="SE, CR and CD of each candidate",
        chapter="protection_metrics",
        experiment="protection",
        metrics=("se", "cr", "cd"),
    ),
    "abbasi-figure3": Result(
        title="CR and CD against k",
        chapter="protection_metrics",
        experiment="sensitivity",
        metrics=("cr", "cd"),
        columns="k",
    ),
    "abbasi-figure4": Result(
        title="Each A-CNN's rejection of each set",
        chapter="rejection",
        experiment="rejection",
        metrics=("ood_rejection",),
        columns="ood_set",
    ),
    "abbasi-figure5": Result(
        title="Error and CD under black-box FGS",
        chapter="fgs_adversaries",
        experiment="fgs",
        metrics=("error", "cd"),
        rows=("alpha",),
        columns="series",
    ),
    "abbasi-table1": Result(
        title="The vanilla network and the A-CNNs",
        chapter="rejection",
        experiment="rejection",
        metrics=("accuracy", "rejection", "error", "mean_ood_rejection"),
    ),
    "abbasi-table2": Result(
        title="Calibrated networks",
        chapter="calibrated_networks",
        experiment="calibration",
        metrics=("unseen_auroc", "unseen_fpr"),
    ),
    "song-table1": _of_song(
        title="Six detectors on six OOD sets",
        chapter="six_detectors",
        experiment="detection",
    ),
    "song-table2": _of_song(
        title="The same with DenseNet",
        chapter="six_detectors",
        experiment="architecture",
    ),
    "song-table3": _of_song(
        title="The end-to-end attack",
        chapter="end_to_end_attack",
        experiment="attack",
        metrics=("attacked_fpr", "ow_tsr"),
    ),
    "song-table4": _of_song(
        title="The attack after adversarial training",
        chapter="robustness_tradeoff",
        experiment="robust-attack",
        metrics=("attacked_fpr", "ow_tsr"),
    ),
    "song-table5": _of_song(
        title="Clean FPR after adversarial training",
        chapter="robustness_tradeoff",
        experiment="robust",
        where={"family": "six", "training": "robust"},
    ),
    "song-table6": _of_song(
        title="Detection for Tiny-ImageNet",
        chapter="six_detectors",
        experiment="detection",
        task=TINY,
    ),
    "song-table7": _of_song(
        title="Tiny-ImageNet after adversarial training",
        chapter="robustness_tradeoff",
        experiment="robust",
        task=TINY,
        where={"family": "six", "training": "robust"},
    ),
    "song-figure1": Result(
        title="FPR under each group of corruptions",
        chapter="corrupted_inputs",
        experiment="corruption",
        metrics=("group_fpr",),
        rows=("detector", "group"),
        columns="ood_set",
        task=CIFAR,
    ),
    "song-figure2": Result(
        title="Natural and robust features (printed as their separability)",
        chapter="robustness_tradeoff",
        experiment="mixing",
        metrics=("separability",),
        rows=("training",),
        task=CIFAR,
    ),
    "song-figure3": Result(
        title="FPR under each corruption",
        chapter="corrupted_inputs",
        experiment="corruption",
        metrics=("fpr",),
        rows=("detector", "corruption"),
        columns="ood_set",
        task=CIFAR,
    ),
}

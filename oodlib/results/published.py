"""The papers' published numbers (book/reported), in the same columns as our own tables."""

from functools import cache

import pandas as pd

from oodlib.data import is_natural
from oodlib.system import filesystem

# The papers' abbreviations, as our names.
NAMES = {
    "CIFAR-10": "cifar10",
    "C10": "cifar10",
    "C100": "cifar100",
    "C100*": "cifar100-disjoint",
    "SVHN": "svhn",
    "T-ImgNt": "tiny-imagenet",
    "LSUN": "lsun",
    "ISUN": "isun",
    "Gaussian": "gaussian",
    "Urban-Sound": "urbansound8k",
    "ECS": "esc50",
    "TuT": "tut",
    "Command": "speech-commands",
    "WhiteNoise": "white-noise",
    "partially_protective": "collapsed",
    "protective": "surrounding",
    "a_cnn_most": "most",
    "a_cnn_least": "least",
    "fgs_examples": "fgs",
    "most_protective_set": "most-protective",
    "se_nats": "se",
    "cr_percent": "cr",
    "error_percent": "error",
    "in_accuracy": "accuracy",
    "in_rejection": "rejection",
    "in_error": "error",
    "avg_ood_rejection": "mean_ood_rejection",
    "avg_unseen_auroc": "unseen_auroc",
    "avg_unseen_fpr_at_95_tpr": "unseen_fpr",
    "Tiny-ImageNet": "tiny-imagenet",
    "MNIST": "mnist",
    "VOC12": "voc12",
    "Imagenet": "imagenet",
    "Internet Photos": "internet-photos",
    "Gaussian Noise": "gaussian-narrow",
    "Uniform Noise": "uniform",
    "ODIN": "odin",
    "Network Agnostophobia": "agnostophobia",
    "Mahalanobis Detector": "mahalanobis",
    "Autoencoder Detector": "autoencoder",
    "Deep-SVDD": "deep-svdd",
    "Outlier Exposure": "outlier-exposure",
}
COLUMNS = {
    "in_distribution": "task",
    "train_ood_set": "outliers",
    "test_ood_set": "ood_set",
    "value_percent": "value",
    "rejection_percent": "value",
}
UNUSED = ["source", "architecture", "protectiveness"]
NOT_IN_PERCENT = ("se", "cd")
STANDALONE = ["autoencoder", "deep-svdd"]
PHOTOGRAPHS = ["voc12", "imagenet", "internet-photos"]
DUSTBIN_CLASS = 3  # as Fig. 1 of Abbasi et al. numbers it


def _read(name: str) -> pd.DataFrame:
    """One of the files, with our names for things, and with fractions for percentages."""
    path = filesystem.book_folder() / "book" / "reported" / f"{name}.csv"
    table = pd.read_csv(path).rename(columns=COLUMNS).drop(columns=UNUSED, errors="ignore")
    table = table.map(lambda cell: NAMES.get(cell, cell))  # `replace` is many times slower
    if "value" in table:
        values = table["value"] / 100
        if "metric" in table:
            values = values.mask(table["metric"].isin(NOT_IN_PERCENT), table["value"])
        table["value"] = values
    return table.fillna({"outliers": ""})


def _moons() -> pd.DataFrame:
    probes = _read("abbasi-figure1").replace({"model": {"vanilla": ""}})
    table = probes.groupby("model", sort=False).agg(
        probes_rejected=("predicted_class", lambda classes: (classes == DUSTBIN_CLASS).sum()),
        probe_confidence=("confidence_percent", lambda percent: percent.mean() / 100),
    )
    long = table.rename_axis("outliers").reset_index().melt("outliers", var_name="metric")
    return long.assign(task="moons")


def _rejection() -> pd.DataFrame:
    bars = _read("abbasi-figure4").query("ood_set != 'AVG'").assign(metric="ood_rejection")
    return pd.concat([_read("abbasi-table1").drop(columns="model").assign(ood_set=""), bars])


def _fgs() -> pd.DataFrame:
    table = _read("abbasi-figure5")
    # The most protective set's CD has no α: give it one at each end of the axis.
    level = table[table["alpha"].isna()]
    largest_alpha = level["task"].map(table.groupby("task")["alpha"].max())
    return pd.concat([table.dropna(), level.assign(alpha=0.0), level.assign(alpha=largest_alpha)])


def _means(table: pd.DataFrame) -> pd.DataFrame:
    """The mean of each metric over the OOD sets."""
    keys = list(table.columns.drop(["ood_set", "value"]))
    means = table.groupby(keys, sort=False, as_index=False)["value"].mean()
    return means.assign(metric="mean_" + means["metric"], ood_set="")


def _song(*numbers: int) -> pd.DataFrame:
    """Some of Song's tables, with the means over the sets that are not noise added."""
    table = pd.concat(_read(f"song-table{number}") for number in numbers).reset_index(drop=True)
    fpr = table.pop("ood_input").map({"clean": "fpr", "adversarial": "attacked_fpr"})
    table["metric"] = table["metric"].where(table["metric"] == "ow_tsr", fpr)
    table = table.replace("adversarial", "robust").assign(family="six")
    if table["training"].nunique() == 1:
        del table["training"]
    return pd.concat([table, _means(table[table["ood_set"].map(is_natural)])])


def _frontier() -> pd.DataFrame:
    """The robust systems of Tables 4 and 5, as means over the three sets of photographs.

    Two detectors do not read the classifier, so their clean FPR is still that of Table 1.
    """
    table = pd.concat([_song(4, 5), _song(1).query(f"detector in {STANDALONE}")])
    return _means(table.query(f"ood_set in {PHOTOGRAPHS} and metric in ['fpr', 'ow_tsr']"))


READERS = {
    "moons": _moons,
    "protection": lambda: _read("abbasi-figure2").rename(columns={"ood_set": "outliers"}),
    "rejection": _rejection,
    "calibration": lambda: _read("abbasi-table2").assign(ood_set=""),
    "fgs": _fgs,
    "detection": lambda: _song(1, 6),
    "architecture": lambda: _song(2),
    "attack": lambda: _song(3),
    "robust": lambda: _song(1, 6, 5, 7).query(f"detector not in {STANDALONE}"),
    "robust-attack": lambda: _song(4),
    "frontier": _frontier,
}


@cache
def on_every_task(name: str) -> pd.DataFrame:
    """What the paper gives for one experiment; empty where it gives no numbers."""
    if name not in READERS:
        return pd.DataFrame()
    table = READERS[name]()
    return table.assign(seed=0, paper_task=table["task"])


def published(name: str, study: str | None) -> pd.DataFrame:
    """The same, for the sounds alone if the study is "sound", and otherwise without them."""
    table = on_every_task(name)
    if table.empty:
        return table
    return table[(table["task"] == "urbansound8k") == (study == "sound")]

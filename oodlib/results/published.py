"""The papers' published numbers (book/reported), in the same columns as our own tables."""

from collections.abc import Callable, Sequence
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
NOT_IN_PERCENT = ("se", "cd")
DUSTBIN_CLASS = 3  # as Fig. 1 of Abbasi et al. numbers it


def _read(name: str) -> pd.DataFrame:
    """One of the files, with our names for things, and with fractions for percentages."""
    path = filesystem.book_folder() / "book" / "reported" / f"{name}.csv"
    table = pd.read_csv(path, encoding="utf-8")
    table = table.rename(columns=COLUMNS).drop(columns="source", errors="ignore")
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


def _protection() -> pd.DataFrame:
    return _read("abbasi-figure2").rename(columns={"ood_set": "outliers"})


def _calibration() -> pd.DataFrame:
    return _read("abbasi-table2").drop(columns="protectiveness").assign(ood_set="")


def _rejection() -> pd.DataFrame:
    bars = _read("abbasi-figure4").query("ood_set != 'AVG'").assign(metric="ood_rejection")
    table = _read("abbasi-table1")[["task", "outliers", "metric", "value"]]
    return pd.concat([table.assign(ood_set=""), bars])


def _fgs() -> pd.DataFrame:
    table = _read("abbasi-figure5")
    # The most protective set's CD has no α: give it one at each end of the axis.
    level = table[table["alpha"].isna()]
    largest_alpha = level["task"].map(table.groupby("task")["alpha"].max())
    return pd.concat([table.dropna(), level.assign(alpha=0.0), level.assign(alpha=largest_alpha)])


def _song(*, tables: Sequence[int]) -> pd.DataFrame:
    """Some of Song's tables, with the means over the sets that are not noise added."""
    table = pd.concat([_read(f"song-table{number}") for number in tables], ignore_index=True)
    fpr = table["ood_input"].map({"clean": "fpr", "adversarial": "attacked_fpr"})
    table["metric"] = table["metric"].where(table["metric"] == "ow_tsr", fpr)
    table["training"] = table["training"].replace({"adversarial": "robust"})
    keys = ["task", "training", "detector", "metric"]
    natural = table[table["ood_set"].map(is_natural)]
    means = natural.groupby(keys, sort=False, as_index=False)[["value"]].mean()
    means = means.assign(metric="mean_" + means["metric"], ood_set="")
    return pd.concat([table[[*keys, "ood_set", "value"]], means]).assign(family="six")


def _robust() -> pd.DataFrame:
    """The clean FPR before and after adversarial training, of the detectors with a classifier."""
    return _song(tables=[1, 6, 5, 7]).query("detector not in ['autoencoder', 'deep-svdd']")


def _frontier() -> pd.DataFrame:
    """The robust systems of Tables 4 and 5, as means over the three sets of photographs.

    Two detectors do not read the classifier, so their clean FPR is still that of Table 1.
    """
    standalone = _song(tables=[1]).query("detector in ['autoencoder', 'deep-svdd']")
    table = pd.concat([_song(tables=[4, 5]), standalone])
    table = table[table["ood_set"].isin(["voc12", "imagenet", "internet-photos"])]
    table = table[table["metric"].isin(["fpr", "ow_tsr"])]
    keys = ["task", "detector", "metric"]
    means = table.groupby(keys, sort=False, as_index=False)[["value"]].mean()
    return means.assign(metric="mean_" + means["metric"], ood_set="", family="six")


READERS: dict[str, Callable[[], pd.DataFrame]] = {
    "moons": _moons,
    "protection": _protection,
    "rejection": _rejection,
    "calibration": _calibration,
    "fgs": _fgs,
    "detection": lambda: _song(tables=[1, 6]).drop(columns="training"),
    "architecture": lambda: _song(tables=[2]).drop(columns="training"),
    "attack": lambda: _song(tables=[3]).drop(columns="training"),
    "robust": _robust,
    "robust-attack": lambda: _song(tables=[4]).drop(columns="training"),
    "frontier": _frontier,
}


@cache
def _table(name: str) -> pd.DataFrame:
    return READERS[name]()


def published(name: str, study: str) -> pd.DataFrame:
    """What the paper gives for one experiment; empty where it gives no numbers."""
    if name not in READERS:
        return pd.DataFrame()
    table = _table(name)
    is_sound = table["task"] == "urbansound8k"
    rows = table[is_sound] if study == "sound" else table[~is_sound]
    return rows.assign(seed=0)

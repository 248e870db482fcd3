"""The claims of Abbasi et al., A1 to A12. Rates are in percent, and differences in points."""

import math

import pandas as pd

from oodlib import coverage
from oodlib.data import is_natural
from oodlib.results.claims.evidence import Check, Claim, Evidence, NotTested, pick

IMAGES = ("svhn", "cifar10")
ALL = (*IMAGES, "urbansound8k")
MOST = {"svhn": ["cifar100"], "cifar10": ["cifar100-disjoint"], "urbansound8k": ["esc50"]}
LEAST = {"svhn": ["isun"], "cifar10": ["svhn"], "urbansound8k": ["speech-commands", "tut"]}
K, OTHER_K = 4, (2, 8, 16, 32, 64)
PAPER_CLASSES = 10


def _natural(values: pd.Series) -> pd.Series:
    """Without noise, and without the vanilla network."""
    kept = values[[bool(name) and is_natural(name) for name in values.index]].dropna()
    if len(kept) < 2:
        raise NotTested("there are fewer than two natural sets")
    return kept


def _noise(values: pd.Series) -> str:
    for name in values.dropna().index:
        if not is_natural(name):
            return name
    raise NotTested("no candidate is noise")


def _spearman(a: pd.Series, b: pd.Series) -> float:
    """NaN for fewer than four sets, or where one side does not vary."""
    both = pd.concat([a, b], axis=1).dropna().rank()
    if len(both) < 4 or both.nunique().min() < 2:
        return math.nan
    return float(both.corr().to_numpy()[0, 1])


def _protectiveness(e: Evidence) -> pd.Series:
    """P. The paper gives only SE and CR."""
    try:
        return e.mean("protection", "protectiveness", "outliers")
    except NotTested:
        se, cr = (e.mean("protection", metric, "outliers") for metric in ("se", "cr"))
        return cr * se / math.log(PAPER_CLASSES)


def _ranking(e: Evidence) -> list[str]:
    p: dict = _protectiveness(e).to_dict()
    return coverage.ordered(p, dict(e.mean("protection", "cd", "outliers")))


def _extremes(e: Evidence) -> tuple[str, str]:
    """The most protective set and the least protective natural one, by these numbers' ranking."""
    natural = _natural(_protectiveness(e))
    return _ranking(e)[0], [name for name in _ranking(e) if name in natural][-1]


def _average_rejection(e: Evidence) -> pd.Series:
    """Over the natural sets. The paper's Table 1 has two A-CNNs, and its Fig. 4 gives the rest."""
    matrix = e.grid("rejection", "ood_rejection", "outliers", "ood_set")
    from_matrix = matrix[[name for name in matrix.columns if is_natural(str(name))]].mean(axis=1)
    return e.mean("rejection", "mean_ood_rejection", "outliers").combine_first(from_matrix)


def _place(e: Evidence, named: dict[str, list[str]], order: list[str]) -> float:
    """Where the first of the paper's named sets comes in `order`, from 1."""
    if e.task not in named:
        raise NotTested("the claim names a set for each of the paper's tasks only")
    places = [order.index(name) + 1 for name in map(e.used, named[e.task]) if name in order]
    if not places or len(order) < 2:
        raise NotTested(f"the records have nothing to rank {' or '.join(named[e.task])} against")
    return min(places)


def closed_regions(e: Evidence) -> list[Check]:
    rejected = pick(e.mean("moons", "probes_rejected", "outliers"), ["surrounding", "collapsed"])
    confidence = pick(e.mean("moons", "probe_confidence", "outliers"), [""]).item()
    return [
        Check("Probes rejected with the surrounding set", rejected["surrounding"], "≥", 4),
        Check("Probes rejected with the collapsed set", rejected["collapsed"], "≤", 2),
        Check("Confidence of the vanilla network", confidence, "≥", 90),
    ]


def most_protective(e: Evidence) -> list[Check]:
    return [Check("Its place by P, or CD in a near tie", _place(e, MOST, _ranking(e)), "≤", 1, 0)]


def least_protective(e: Evidence) -> list[Check]:
    from_last = list(filter(is_natural, reversed(_ranking(e))))
    return [Check("Its place from the last", _place(e, LEAST, from_last), "≤", 1, 0)]


def noise_collapses(e: Evidence) -> list[Check]:
    def lead(metric: str) -> float:
        values = e.mean("protection", metric, "outliers")
        return values[_noise(values)] - _natural(values).min()

    checks = [Check("Its SE, less the lowest of the others", lead("se"), "<", 0, 2)]
    if e.task != "svhn":  # in the paper's own Fig. 2, that noise does not have the lowest CR
        checks.append(Check("Its CR, less the lowest of the others", lead("cr"), "<", 0))
    return checks


def any_k(e: Evidence) -> list[Check]:
    checks = []
    for metric in ("cr", "cd"):
        values = e.grid("sensitivity", metric, "outliers", "k")
        pick(values.mean(), [K, *OTHER_K])
        if len(values) < 4:
            raise NotTested("a rank correlation needs four sets")
        lowest = pd.Series([_spearman(values[K], values[k]) for k in OTHER_K]).min(skipna=False)
        checks.append(
            Check(f"Lowest Spearman with k = 4, by {metric.upper()}", lowest, "≥", 0.8, 2)
        )
    return checks


def best_a_cnn(e: Evidence) -> list[Check]:
    average, extremes = _average_rejection(e), _extremes(e)
    most, least = (pick(average, [name]).item() for name in extremes)
    return [
        Check("Average rejection, below the best", average.max() - most, "≤", 2),
        Check("Above that of the least protective set", most - least, "≥", 20),
    ]


def noise_does_not_generalise(e: Evidence) -> list[Check]:
    average = _average_rejection(e)
    noise = _noise(average)
    own = pick(e.mean("rejection", "ood_rejection", "ood_set", outliers=noise), [noise]).item()
    return [
        Check("Rejection of its own noise", own, "≥", 95),
        Check("Average rejection", average[noise], "≤", 10),
    ]


def fewer_errors(e: Evidence) -> list[Check]:
    def change(metric: str) -> float:
        vanilla, most = pick(e.mean("rejection", metric, "outliers"), ["", _extremes(e)[0]])
        return most - vanilla

    return [
        Check("Fall in accuracy", -change("accuracy"), "≤", 5, 2),
        Check("Change in error", change("error"), "≤", 0, 2),
    ]


def calibrated_too(e: Evidence) -> list[Check]:
    fpr, auroc = (e.mean("calibration", f"unseen_{m}", "outliers") for m in ("fpr", "auroc"))
    most, least = _extremes(e)
    pick(fpr, [most, least])
    return [
        Check("FPR, above the lowest", fpr[most] - fpr.drop("", errors="ignore").min(), "≤", 2),
        Check("FPR, less the least protective set's", fpr[most] - fpr[least], "<", 0),
        Check("AUROC, less the least protective set's", auroc[most] - auroc[least], ">", 0),
    ]


def rejects_fgs(e: Evidence) -> list[Check]:
    errors = e.grid("fgs", "error", "alpha", "series").iloc[-1]
    most, vanilla, least = pick(errors, ["most", "vanilla", "least"])
    return [
        Check("Error at the largest α: most protective set", most, "≤", 10),
        Check("Vanilla network", vanilla, "≥", 50),
        Check("Least protective set", least, "≥", 50),
    ]


def fgs_moves_away(e: Evidence) -> list[Check]:
    cd = e.mean("fgs", "cd", "alpha", series="fgs").drop(0.0, errors="ignore")
    level = e.mean("fgs", "cd", "alpha", series="most-protective").mean()
    return [
        Check("Spearman of α and CD", _spearman(cd.index.to_series(), cd), "≥", 0.7, 2),
        Check("First CD, less the most protective set's", cd.iloc[0] - level, "<", 0, 2),
        Check("Last CD, less the same", cd.iloc[-1] - level, ">", 0, 2),
    ]


def metrics_replace_search(e: Evidence) -> list[Check]:
    p = _natural(_protectiveness(e))
    agreement = _spearman(p, _average_rejection(e))
    try:
        criterion = pick(e.mean("rejection", "criterion", "outliers"), p.index)
        place = criterion.rank(method="min")[next(name for name in _ranking(e) if name in p)]
    except NotTested:
        place = math.nan  # the paper gives no values of Eq. 8
    return [
        Check("Spearman of P and average rejection", agreement, "≥", 0.6, 2),
        Check("Place by Eq. 8 of the set that P picks", place, "≤", 1, 0),
    ]


_METRICS, _FGS = "protection_metrics", "fgs_adversaries"
# fmt: off
CLAIMS = {
    "A1": Claim(
        "A surrounding outlier set closes the decision regions, and a collapsed one does not.",
        "Fig. 1", "two_moons", closed_regions, ("moons",)),
    "A2": Claim(
        "The most protective set is CIFAR-100 for SVHN, C100* for CIFAR-10, and ESC-50 for sounds.",
        "Fig. 2", _METRICS, most_protective, ALL),
    "A3": Claim(
        "The least protective natural set is iSUN for SVHN, SVHN for CIFAR-10, and Speech "
        "Commands or TUT for sounds.",
        "Fig. 2", _METRICS, least_protective, ALL),
    "A4": Claim(
        "Noise collapses onto a few classes.",
        "Fig. 2", _METRICS, noise_collapses, ALL),
    "A5": Claim(
        "The order of the sets hardly depends on k.",
        "Fig. 3", _METRICS, any_k, ALL, "no values"),
    "A6": Claim(
        "The most protective set trains the best A-CNN.",
        "Fig. 4 and Table 1", "rejection", best_a_cnn, ALL),
    "A7": Claim(
        "An A-CNN trained on noise rejects noise, and little else.",
        "Fig. 4", "rejection", noise_does_not_generalise, ALL),
    "A8": Claim(
        "The A-CNN of the most protective set gives up a little accuracy, and makes fewer errors.",
        "Table 1", "rejection", fewer_errors, ALL),
    "A9": Claim(
        "The most protective set also trains the best calibrated network.",
        "Table 2", "calibrated_networks", calibrated_too, ALL),
    "A10": Claim(
        "The A-CNN of the most protective set rejects strong black-box FGS examples.",
        "Fig. 5a and 5c", _FGS, rejects_fgs, IMAGES),
    "A11": Claim(
        "As α grows, FGS examples move further from the ID data than the best outliers are.",
        "Fig. 5b and 5d", _FGS, fgs_moves_away, IMAGES),
    "A12": Claim(
        "The cheap metrics can replace the exhaustive search.",
        "Eq. 8, Figs. 2 and 4", "rejection", metrics_replace_search, ALL),
}
# fmt: on

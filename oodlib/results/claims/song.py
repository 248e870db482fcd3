"""The claims of Song et al., S1 to S15. Rates are in percent, and differences in points."""

from collections.abc import Sequence

import pandas as pd

from oodlib.detectors.methods import SIX, WITH_CLASSIFIER
from oodlib.results.claims.evidence import Check, Claim, Evidence, NotTested, pick

OBJECTS, PHOTOS = ("voc12", "imagenet"), ("voc12", "internet-photos")
SEMANTIC, NOISES = ("mnist", *OBJECTS, "internet-photos"), ("gaussian-narrow", "uniform")
PAIR = {"odin": "ODIN", "mahalanobis": "Mahalanobis"}


def _cells(
    e: Evidence,
    experiment: str,
    sets: Sequence[str],
    names: Sequence[str] = tuple(SIX),
    metric: str = "fpr",
    rows: str = "detector",
    **where: str,
) -> pd.DataFrame:
    """A row for each of `names` and a column for each of `sets`, all of which must be there."""
    grid = e.grid(experiment, metric, rows, "ood_set", **where)
    grid = grid.loc[pick(grid.max(axis=1), names).index]
    return grid[pick(grid.max(skipna=False), map(e.used, sets)).index]


def classifier_helps(e: Evidence) -> list[Check]:
    means = _cells(e, "detection", SEMANTIC).mean(axis=1)
    gap = means.drop(WITH_CLASSIFIER).min() - means[WITH_CLASSIFIER].max()
    return [Check("Mean FPR of the best without, less the worst with", gap, ">", 0)]


def mahalanobis_is_best(e: Evidence) -> list[Check]:
    means = _cells(e, "detection", OBJECTS).mean(axis=1)
    lead = means["mahalanobis"] - means.drop("mahalanobis").min()
    return [Check("Its mean FPR, less the lowest of the others", lead, "<", 0)]


def one_more_set(e: Evidence) -> list[Check]:
    if e.used("internet-photos") != "internet-photos":
        raise NotTested("the claim is about the authors' own photographs, not a stand-in")
    photos, objects = (
        _cells(e, "detection", sets, ["mahalanobis"]).to_numpy().mean()
        for sets in (["internet-photos"], OBJECTS)
    )
    return [Check("Its FPR there, less that on VOC12 and ImageNet", photos - objects, "≥", 30)]


def noise_is_easy(e: Evidence) -> list[Check]:
    names = ["agnostophobia", "mahalanobis", "autoencoder", "outlier-exposure"]
    worst = _cells(e, "detection", NOISES, names).to_numpy().max()
    return [Check("Their highest FPR on noise", worst, "≤", 5)]


def architecture_matters(e: Evidence) -> list[Check]:
    first, second = (
        e.by_seed(name, "fpr", "detector", "ood_set").groupby(["detector", "ood_set"])
        for name in ("detection", "architecture")
    )
    moves = (second.mean() - first.mean()).abs().dropna()
    ranges = pd.concat([cells.max() - cells.min() for cells in (first, second)], axis=1).max(axis=1)
    largest = moves.where(moves > ranges.reindex(moves.index), 0).max()
    return [Check("Largest move of an FPR that exceeds its range over seeds", largest, "≥", 20)]


def harder_task(e: Evidence) -> list[Check]:
    before, after = (_cells(side, "detection", PHOTOS, [*PAIR]) for side in (e.on("cifar10"), e))
    rise = after.mean(axis=1) - before.mean(axis=1)
    return [Check(f"Rise in mean FPR, {PAIR[name]}", rise[name], "≥", 20) for name in PAIR]


def both_ways(e: Evidence) -> list[Check]:
    checks = []
    for name, title in PAIR.items():
        changes = e.mean("corruption", "fpr_change", "corruption", "ood_set", detector=name)
        checks.append(Check(f"Largest rise in FPR, {title}", changes.max(), "≥", 5))
        checks.append(Check(f"Largest fall, {title}", -changes.min(), "≥", 5))
    return checks


def _groups(e: Evidence, detector: str, sets: Sequence[str], *groups: str) -> pd.Series:
    """The clean FPR and that under each group of corruptions, averaged over `sets`."""
    cells = _cells(
        e, "corruption", sets, ["clean", *groups], "group_fpr", "group", detector=detector
    )
    return cells.mean(axis=1)


def blur_fools_mahalanobis(e: Evidence) -> list[Check]:
    means = _groups(e, "mahalanobis", OBJECTS, "geometric", "blurring")
    ratios = means.drop("clean") / means["clean"]
    return [Check(f"FPR over the clean FPR, {g}", ratios[g], "≥", 2, 2) for g in ratios.index]


def noise_helps(e: Evidence) -> list[Check]:
    means = pd.concat([_groups(e, name, SEMANTIC, "noise") for name in PAIR], axis=1).mean(axis=1)
    return [Check("Change in mean FPR", means["noise"] - means["clean"], "<", 0)]


def attack_wins(e: Evidence) -> list[Check]:
    beaten = (_cells(e, "attack", OBJECTS, metric="ow_tsr").round(6) >= 80).all(axis=1).sum()
    return [Check("Detectors with an OW-TSR of 80 or more on both sets", beaten, "≥", 5, 0)]


def far_inputs_resist(e: Evidence) -> list[Check]:
    cells = _cells(e, "attack", NOISES, ["mahalanobis", "autoencoder"], "attacked_fpr")
    return [
        Check(f"Highest FPR on attacked noise, {title}", worst, "≤", 5)
        for title, worst in zip(["Mahalanobis", "autoencoder"], cells.max(axis=1), strict=True)
    ]


def training_blunts(e: Evidence) -> list[Check]:
    before, after = (_cells(e, n, SEMANTIC, metric="ow_tsr") for n in ("attack", "robust-attack"))
    return [Check("Smallest fall in mean OW-TSR", (before - after).mean(axis=1).min(), "≥", 20)]


def _price(e: Evidence, sets: Sequence[str], names: Sequence[str]) -> pd.Series:
    """How far adversarial training raises each detector's mean clean FPR."""
    before, after = (_cells(e, "robust", sets, names, training=t) for t in ("natural", "robust"))
    return (after - before).mean(axis=1)


def training_harms(e: Evidence) -> list[Check]:
    harmed = (_price(e, SEMANTIC, WITH_CLASSIFIER).round(6) >= 10).sum()
    return [Check("Detectors, of 4, whose mean FPR rises by 10 or more", harmed, "≥", 3, 0)]


def harms_there_too(e: Evidence) -> list[Check]:
    rise = _price(e, PHOTOS, [*PAIR])
    return [Check(f"Rise in mean FPR, {PAIR[name]}", rise[name], ">", 0) for name in PAIR]


def features_mix(e: Evidence) -> list[Check]:
    natural, robust = pick(e.mean("mixing", "separability", "training"), ["natural", "robust"])
    return [Check("Change in the 10-NN accuracy of ID against OOD", robust - natural, "<", 0)]


CIFAR, TINY, FIGURE = ("cifar10",), ("tiny-imagenet",), "no values"
_SIX, _DAMAGE = "six_detectors", "corrupted_inputs"
_ATTACK, _ROBUST = "end_to_end_attack", "robustness_tradeoff"
# fmt: off
CLAIMS = {
    "S1": Claim(
        "The four detectors that use the classifier beat the two that do not.",
        "Table 1", _SIX, classifier_helps, CIFAR),
    "S2": Claim(
        "Mahalanobis is the best detector on VOC12 and ImageNet.",
        "Table 1", _SIX, mahalanobis_is_best, CIFAR),
    "S3": Claim(
        "One more OOD set, Internet Photos, breaks Mahalanobis.",
        "Table 1", _SIX, one_more_set, CIFAR),
    "S4": Claim(
        "Noise is easy for Agnostophobia, Mahalanobis, the autoencoder and Outlier Exposure.",
        "Table 1", _SIX, noise_is_easy, CIFAR),
    "S5": Claim(
        "A detector's FPR depends on the classifier's architecture.",
        "Table 2", _SIX, architecture_matters, CIFAR),
    "S6": Claim(
        "A harder ID task ruins detection.",
        "Table 6", _SIX, harder_task, TINY),
    "S7": Claim(
        "Corruptions move the FPR both ways.",
        "Figs. 1 and 3", _DAMAGE, both_ways, CIFAR, FIGURE),
    "S8": Claim(
        "Geometric and blurring corruptions fool Mahalanobis on VOC12 and ImageNet.",
        "Figs. 1b and 3", _DAMAGE, blur_fools_mahalanobis, CIFAR, "about 5"),
    "S9": Claim(
        "Noisy corruptions tend to help detection.",
        "Fig. 3", _DAMAGE, noise_helps, CIFAR, FIGURE),
    "S10": Claim(
        "The end-to-end attack defeats every detector on VOC12 and ImageNet.",
        "Table 3", _ATTACK, attack_wins, CIFAR),
    "S11": Claim(
        "Noise is too far away for the attack to get it past Mahalanobis or the autoencoder.",
        "Table 3", _ATTACK, far_inputs_resist, CIFAR),
    "S12": Claim(
        "Adversarial training blunts the attack on every detector.",
        "Table 4", _ROBUST, training_blunts, CIFAR),
    "S13": Claim(
        "Adversarial training harms the detection of clean OOD inputs.",
        "Table 5", _ROBUST, training_harms, CIFAR),
    "S14": Claim(
        "Adversarial training harms detection for Tiny-ImageNet too.",
        "Table 7", _ROBUST, harms_there_too, TINY),
    "S15": Claim(
        "A robust network's features mix ID with OOD inputs.",
        "Fig. 2", _ROBUST, features_mix, CIFAR, FIGURE),
}
# fmt: on

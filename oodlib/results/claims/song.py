"""The claims of Song et al., S1 to S15. Rates are in percent, and differences in points."""

from collections.abc import Collection, Sequence

import pandas as pd

from oodlib.data.formats.images import RESIZES
from oodlib.detectors.methods import SIX, WITH_CLASSIFIER
from oodlib.results.claims import preconditions as needs
from oodlib.results.claims.evidence import Check, Claim, Evidence, NotTested, pick, require

# The tasks that a claim may be about.
CIFAR = ("cifar10",)
TINY = ("tiny-imagenet",)

# The OOD sets that a claim may be about.
OBJECTS = needs.OBJECTS
PHOTOS = needs.PHOTOS
SEMANTIC = ("mnist", *OBJECTS, "internet-photos")
NOISES = ("gaussian-narrow", "uniform")

#: The two detectors that the paper also tests on Tiny-ImageNet and on corruptions, with titles.
PAIR = {"odin": "ODIN", "mahalanobis": "Mahalanobis"}
RISE_ON_PHOTOS = "rise in FPR, as the mean over only two sets, VOC12 and Internet Photos"


def _cells(
    evidence: Evidence,
    experiment: str,
    sets: Sequence[str],
    names: Collection[str] = tuple(SIX),
    *,
    metric: str = "fpr",
    rows: str = "detector",
    **where: str,
) -> pd.DataFrame:
    """A row for each of `names` and a column for each of `sets`, all of which must be there."""
    grid = evidence.grid(experiment, metric, rows, "ood_set", **where)
    named_rows = pick(grid.max(axis=1), names).index
    grid = grid.loc[named_rows]
    # Without skipna, a set that lacks any one of the rows is NaN, and so counts as absent.
    named_columns = pick(grid.max(skipna=False), map(evidence.used, sets)).index
    return grid[named_columns]


def classifier_helps(evidence: Evidence) -> list[Check]:
    means = _cells(evidence, "detection", SEMANTIC).mean(axis=1)
    gap = means.drop(WITH_CLASSIFIER).min() - means[WITH_CLASSIFIER].max()
    measure = "Mean FPR of the best detector without a classifier, minus that of the worst with one"
    return [Check(measure, gap, ">", 0)]


def mahalanobis_is_best(evidence: Evidence) -> list[Check]:
    """Among those of the six that were run. On a published network, that is against ODIN alone."""
    tested = evidence.mean("detection", "fpr", "detector").index
    rivals = [name for name in SIX if name in PAIR or name in tested]
    means = _cells(evidence, "detection", OBJECTS, rivals).mean(axis=1)
    lead = means["mahalanobis"] - means.drop("mahalanobis").min()
    measure = "Mean FPR of Mahalanobis on the two sets, minus that of its best rival"
    return [Check(measure, lead, "<", 0)]


def one_more_set(evidence: Evidence) -> list[Check]:
    """Without the authors' photographs, their analogue is a stand-in that is antialiased."""

    def mean_fpr(sets: Sequence[str], **where: str) -> float:
        return _cells(evidence, "detection", sets, ["mahalanobis"], **where).to_numpy().mean()

    if evidence.used("internet-photos") == "internet-photos":
        rise = mean_fpr(["internet-photos"]) - mean_fpr(OBJECTS)
        return [
            Check("Its FPR on Internet Photos, minus that on VOC12 and ImageNet", rise, "≥", 30)
        ]
    if any(evidence.rows("detection", resize=resize).empty for resize in RESIZES):
        raise NotTested("it needs the authors' own photographs, or a stand-in under both resizes")
    rise = mean_fpr(["internet-photos"], resize="antialiased") - mean_fpr(OBJECTS)
    measure = "An analogue: its FPR on antialiased photographs, minus that on aliased objects"
    return [Check(measure, rise, "≥", 30)]


def noise_is_easy(evidence: Evidence) -> list[Check]:
    names = ["agnostophobia", "mahalanobis", "autoencoder", "outlier-exposure"]
    worst = _cells(evidence, "detection", NOISES, names).to_numpy().max()
    measure = "The highest FPR of any of the four, on either kind of noise"
    return [Check(measure, worst, "≤", 5)]


def architecture_matters(evidence: Evidence) -> list[Check]:
    cell = ["detector", "ood_set"]
    first = evidence.by_seed("detection", "fpr", *cell).groupby(cell)
    second = evidence.by_seed("architecture", "fpr", *cell).groupby(cell)
    moves = (second.mean() - first.mean()).abs().dropna()
    require(moves.groupby("detector").max(), PAIR)
    moves = moves[moves.index.get_level_values("detector").isin(SIX)]
    ranges = pd.concat([first.max() - first.min(), second.max() - second.min()], axis=1)
    wider_range = ranges.max(axis=1).reindex(moves.index)
    largest = moves.where(moves > wider_range, 0).max()
    measure = "Largest change in an FPR between two architectures, beyond the seeds' own range"
    return [Check(measure, largest, "≥", 20)]


def harder_task(evidence: Evidence) -> list[Check]:
    before = _cells(evidence.on("cifar10"), "detection", PHOTOS, PAIR)
    after = _cells(evidence, "detection", PHOTOS, PAIR)
    rise = after.mean(axis=1) - before.mean(axis=1)
    return [Check(f"{PAIR[name]}: {RISE_ON_PHOTOS}", rise[name], "≥", 20) for name in PAIR]


def both_ways(evidence: Evidence) -> list[Check]:
    checks = []
    for name, title in PAIR.items():
        changes = evidence.mean("corruption", "fpr_change", "corruption", "ood_set", detector=name)
        checks.append(Check(f"{title}: largest rise in FPR", changes.max(), "≥", 5))
        checks.append(Check(f"{title}: largest fall in FPR", -changes.min(), "≥", 5))
    return checks


def _fpr_by_group(
    evidence: Evidence, detector: str, sets: Sequence[str], groups: Sequence[str]
) -> pd.Series:
    """The clean FPR and that under each group of corruptions, averaged over `sets`."""
    names = ["clean", *groups]
    cells = _cells(
        evidence, "corruption", sets, names, metric="group_fpr", rows="group", detector=detector
    )
    return cells.mean(axis=1)


def blur_fools_mahalanobis(evidence: Evidence) -> list[Check]:
    groups = ["geometric", "blurring"]
    means = _fpr_by_group(evidence, "mahalanobis", OBJECTS, groups)
    ratios = means / means["clean"]
    return [
        Check(
            f"FPR under {group} corruptions, as a multiple of the clean FPR",
            ratios[group],
            "≥",
            2,
            digits=2,
        )
        for group in groups
    ]


def noise_helps(evidence: Evidence) -> list[Check]:
    by_detector = [_fpr_by_group(evidence, name, SEMANTIC, ["noise"]) for name in PAIR]
    means = pd.concat(by_detector, axis=1).mean(axis=1)
    measure = "Change in FPR under noise, as the mean of ODIN and Mahalanobis on four natural sets"
    return [Check(measure, means["noise"] - means["clean"], "<", 0)]


def attack_wins(evidence: Evidence) -> list[Check]:
    success = _cells(evidence, "attack", OBJECTS, metric="ow_tsr").round(6)
    beaten = (success >= 80).all(axis=1).sum()
    measure = "Detectors, of 6, on which 80% or more of the attacks succeed, from both sets"
    return [Check(measure, beaten, "≥", 5, digits=0)]


def far_inputs_resist(evidence: Evidence) -> list[Check]:
    titles = {"mahalanobis": "Mahalanobis", "autoencoder": "Autoencoder"}
    worst = _cells(evidence, "attack", NOISES, titles, metric="attacked_fpr").max(axis=1)
    return [
        Check(f"{title}: highest FPR on attacked noise", worst[name], "≤", 5)
        for name, title in titles.items()
    ]


def training_blunts(evidence: Evidence) -> list[Check]:
    """Table 4 has two halves: the attack reaches its class less often, and is accepted less."""

    def smallest_fall(metric: str, names: Collection[str]) -> float:
        before = _cells(evidence, "attack", SEMANTIC, names, metric=metric)
        after = _cells(evidence, "robust-attack", SEMANTIC, names, metric=metric)
        return (before - after).mean(axis=1).min()

    in_fpr = smallest_fall("attacked_fpr", WITH_CLASSIFIER)
    return [
        Check(
            "Smallest fall in the attack's success (OW-TSR), of all six",
            smallest_fall("ow_tsr", SIX),
            "≥",
            20,
        ),
        Check("Smallest fall in FPR under attack, of the four with a classifier", in_fpr, "≥", 20),
    ]


def _rise_in_fpr(evidence: Evidence, sets: Sequence[str], names: Collection[str]) -> pd.Series:
    """How far adversarial training raises each detector's mean clean FPR."""
    before = _cells(evidence, "robust", sets, names, training=evidence.natural_baseline("robust"))
    after = _cells(evidence, "robust", sets, names, training="robust")
    return (after - before).mean(axis=1)


def training_harms(evidence: Evidence) -> list[Check]:
    harmed = (_rise_in_fpr(evidence, SEMANTIC, WITH_CLASSIFIER).round(6) >= 10).sum()
    measure = "Detectors, of the 4 with a classifier, whose mean FPR rises by 10 points or more"
    return [Check(measure, harmed, "≥", 3, digits=0)]


def harms_there_too(evidence: Evidence) -> list[Check]:
    rise = _rise_in_fpr(evidence, PHOTOS, PAIR)
    return [Check(f"{PAIR[name]}: {RISE_ON_PHOTOS}", rise[name], ">", 0) for name in PAIR]


def features_mix(evidence: Evidence) -> list[Check]:
    separability = evidence.mean("mixing", "separability", "training")
    natural = evidence.natural_baseline("mixing")
    require(separability, [natural, "robust"])
    change = separability["robust"] - separability[natural]
    measure = "Change in how well an input's 10 nearest neighbours tell whether it is ID or OOD"
    return [Check(measure, change, "<", 0)]


CLAIMS = {
    "S1": Claim(
        statement="The four detectors that use the classifier beat the two that do not.",
        source="Table 1",
        chapter="six_detectors",
        criterion=classifier_helps,
        tasks=CIFAR,
        preconditions=(
            needs.a_strong_classifier,
            needs.the_papers_resize,
            needs.enough_training_on_outliers,
        ),
    ),
    "S2": Claim(
        statement="Mahalanobis is the best detector of photographs from VOC12 and ImageNet.",
        source="Table 1",
        chapter="six_detectors",
        criterion=mahalanobis_is_best,
        tasks=CIFAR,
        preconditions=(needs.a_strong_classifier, needs.the_papers_resize),
        study="densenet",
    ),
    "S3": Claim(
        statement="Mahalanobis fails on one more OOD set, Internet Photos.",
        source="Table 1",
        chapter="six_detectors",
        criterion=one_more_set,
        tasks=CIFAR,
        preconditions=(needs.a_strong_classifier, needs.mahalanobis_works_on_objects),
        study="densenet",
    ),
    "S4": Claim(
        statement=(
            "Agnostophobia, Mahalanobis, the autoencoder and Outlier Exposure all detect noise."
        ),
        source="Table 1",
        chapter="six_detectors",
        criterion=noise_is_easy,
        tasks=CIFAR,
        preconditions=(needs.a_strong_classifier, needs.enough_training_on_outliers),
    ),
    "S5": Claim(
        statement="A detector's FPR depends on the classifier's architecture.",
        source="Table 2",
        chapter="six_detectors",
        criterion=architecture_matters,
        tasks=CIFAR,
        preconditions=(needs.equally_accurate_architectures,),
    ),
    "S6": Claim(
        statement="Detection is much worse when the ID task is harder.",
        source="Table 6",
        chapter="six_detectors",
        criterion=harder_task,
        tasks=TINY,
        preconditions=(
            needs.a_learnt_harder_task,
            needs.room_to_get_worse,
            needs.detectors_no_worse_than_chance,
        ),
        study="densenet",
    ),
    "S7": Claim(
        statement="Some corruptions raise the FPR, and others lower it.",
        source="Figs. 1 and 3",
        chapter="corrupted_inputs",
        criterion=both_ways,
        tasks=CIFAR,
        in_words="no values",
        preconditions=(needs.a_strong_classifier,),
        study="densenet",
    ),
    "S8": Claim(
        statement="Geometric and blurring corruptions get photographs past Mahalanobis.",
        source="Figs. 1b and 3",
        chapter="corrupted_inputs",
        criterion=blur_fools_mahalanobis,
        tasks=CIFAR,
        in_words="about 5",
        preconditions=(needs.a_strong_classifier, needs.mahalanobis_works_on_objects),
        study="densenet",
    ),
    "S9": Claim(
        statement="Corruptions that add noise tend to make OOD inputs easier to detect.",
        source="Fig. 3",
        chapter="corrupted_inputs",
        criterion=noise_helps,
        tasks=CIFAR,
        in_words="no values",
        preconditions=(needs.a_strong_classifier,),
        study="densenet",
    ),
    "S10": Claim(
        statement="The end-to-end attack gets photographs past every detector.",
        source="Table 3",
        chapter="end_to_end_attack",
        criterion=attack_wins,
        tasks=CIFAR,
        preconditions=(needs.a_strong_classifier,),
    ),
    "S11": Claim(
        statement="The attack cannot get noise past Mahalanobis or the autoencoder.",
        source="Table 3",
        chapter="end_to_end_attack",
        criterion=far_inputs_resist,
        tasks=CIFAR,
        preconditions=(needs.a_strong_classifier, needs.an_attack_that_works),
    ),
    "S12": Claim(
        statement="Adversarial training weakens the attack on every detector.",
        source="Table 4",
        chapter="robustness_tradeoff",
        criterion=training_blunts,
        tasks=CIFAR,
        preconditions=(needs.a_robust_classifier,),
        study="robust",
    ),
    "S13": Claim(
        statement="Adversarial training harms the detection of OOD inputs that are not attacked.",
        source="Table 5",
        chapter="robustness_tradeoff",
        criterion=training_harms,
        tasks=CIFAR,
        preconditions=(needs.a_robust_classifier, needs.an_equally_accurate_natural_one),
        study="robust",
    ),
    "S14": Claim(
        statement="Adversarial training also harms detection on the harder task.",
        source="Table 7",
        chapter="robustness_tradeoff",
        criterion=harms_there_too,
        tasks=TINY,
        preconditions=(needs.a_learnt_harder_task,),
    ),
    "S15": Claim(
        statement="The features of a robust network mix ID inputs with OOD ones.",
        source="Fig. 2",
        chapter="robustness_tradeoff",
        criterion=features_mix,
        tasks=CIFAR,
        in_words="no values",
        preconditions=(needs.a_robust_classifier, needs.an_equally_accurate_natural_one),
        study="robust",
    ),
}

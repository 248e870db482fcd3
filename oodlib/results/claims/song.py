"""The claims of Song et al., S1 to S15. Rates are in percent, and differences in points."""

from collections.abc import Collection, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from oodlib.results.claims import preconditions as needs
from oodlib.results.claims.evidence import Check, Claim, Evidence, Means, require
from oodlib.results.claims.preconditions import OBJECTS, PAIR, PHOTOS, RESISTING

HARDER_TASK = ("tiny-imagenet",)
SEMANTIC = ("mnist", *OBJECTS, "internet-photos")
NOISES = ("gaussian-narrow", "uniform")

SIX = ("odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure")
WITH_CLASSIFIER = (*PAIR, "agnostophobia", "outlier-exposure")
RISE_ON_PHOTOS = "rise in FPR, as the mean over only two sets, VOC12 and Internet Photos"


def _rise(before: dict[str, float], after: dict[str, float]) -> dict[str, float]:
    return {name: after[name] - before[name] for name in before}


def _count_at_least(values: dict[str, float], limit: float) -> int:
    return sum(round(value, 6) >= limit for value in values.values())


def classifier_helps(evidence: Evidence) -> list[Check]:
    fpr = evidence.over_sets("detection", SEMANTIC, SIX)
    gap = min(fpr["autoencoder"], fpr["deep-svdd"]) - max(fpr[name] for name in WITH_CLASSIFIER)
    measure = "Mean FPR of the best detector without a classifier, minus that of the worst with one"
    return [Check(measure, gap, ">", 0)]


def mahalanobis_is_best(evidence: Evidence) -> list[Check]:
    """Among those of the six that were run, which must include ODIN."""
    tested = evidence.mean("detection", "fpr", "detector")
    names = [name for name in SIX if name in PAIR or name in tested]
    fpr = evidence.over_sets("detection", OBJECTS, names)
    own = fpr.pop("mahalanobis")
    measure = "Mean FPR of Mahalanobis on the two sets, minus that of its best rival"
    return [Check(measure, own - min(fpr.values()), "<", 0)]


def one_more_set(evidence: Evidence) -> list[Check]:
    evidence.require_originals("internet-photos")
    photos = evidence.over_sets("detection", ["internet-photos"], ["mahalanobis"])
    objects = evidence.over_sets("detection", OBJECTS, ["mahalanobis"])
    measure = "Its FPR on Internet Photos, minus that on VOC12 and ImageNet"
    return [Check(measure, photos["mahalanobis"] - objects["mahalanobis"], "≥", 30)]


def noise_is_easy(evidence: Evidence) -> list[Check]:
    names = ["agnostophobia", *RESISTING, "outlier-exposure"]
    worst = evidence.over_sets("detection", NOISES, names, combine=max)
    measure = "The highest FPR of any of the four, on either kind of noise"
    return [Check(measure, max(worst.values()), "≤", 5)]


def architecture_matters(evidence: Evidence) -> list[Check]:
    first = evidence.values("detection", "fpr", "detector", "ood_set", detector=SIX)
    second = evidence.values("architecture", "fpr", "detector", "ood_set")
    cells = first.keys() & second.keys()
    require(dict(cells), PAIR)
    largest = 0.0
    for cell in cells:
        move = abs(fmean(second[cell]) - fmean(first[cell]))
        if move > max(np.ptp(first[cell]), np.ptp(second[cell])):
            largest = max(largest, move)
    measure = "Largest change in an FPR between two architectures, beyond the seeds' own range"
    return [Check(measure, largest, "≥", 20)]


def harder_task(evidence: Evidence) -> list[Check]:
    before = evidence.on("cifar10").over_sets("detection", PHOTOS, PAIR)
    rise = _rise(before, evidence.over_sets("detection", PHOTOS, PAIR))
    return [Check(f"{PAIR[name]}: {RISE_ON_PHOTOS}", rise[name], "≥", 20) for name in PAIR]


def _changes(evidence: Evidence, metric: str, by: str, detector: str) -> dict[tuple, float]:
    """A change in FPR, by the column `by` and the set. Internet Photos count as antialiased."""
    values = partial(evidence.values, "corruption", metric, by, "ood_set", detector=detector)
    photos = {"ood_set": evidence.used("internet-photos"), "resize": "antialiased"}
    cells = values() | (values(**photos) if evidence.rows("corruption", **photos) else {})
    return {cell: fmean(by_seed) for cell, by_seed in cells.items()}


def both_ways(evidence: Evidence) -> list[Check]:
    checks = []
    for name, title in PAIR.items():
        changes = _changes(evidence, "fpr_change", "corruption", name).values()
        checks.append(Check(f"{title}: largest rise in FPR", max(changes), "≥", 5))
        checks.append(Check(f"{title}: largest fall in FPR", -min(changes), "≥", 5))
    return checks


def blur_fools_mahalanobis(evidence: Evidence) -> list[Check]:
    groups = ["clean", "geometric", "blurring"]
    fpr = evidence.over_sets(
        "corruption", OBJECTS, groups, metric="group_fpr", by="group", detector="mahalanobis"
    )
    clean = fpr.pop("clean")
    measure = "FPR under {} corruptions, as a multiple of the clean FPR"
    with np.errstate(all="ignore"):  # any rise from a clean FPR of 0 is an infinite multiple
        return [
            Check(measure.format(group), np.divide(fpr[group], clean), "≥", 2, digits=2)
            for group in fpr
        ]


def noise_helps(evidence: Evidence) -> list[Check]:
    by_detector = [Means(_changes(evidence, "group_fpr_change", "group", name)) for name in PAIR]
    sets = dict.fromkeys(map(evidence.used, SEMANTIC))
    change = fmean(changes["noise", one] for changes in by_detector for one in sets)
    measure = "Change in FPR under noise, as the mean of ODIN and Mahalanobis on four natural sets"
    return [Check(measure, change, "<", 0)]


def attack_wins(evidence: Evidence) -> list[Check]:
    success = evidence.over_sets("attack", OBJECTS, SIX, metric="ow_tsr", combine=min)
    measure = "Detectors, of 6, on which 80% or more of the attacks succeed, from both sets"
    return [Check(measure, _count_at_least(success, 80), "≥", 5, digits=0)]


def far_inputs_resist(evidence: Evidence) -> list[Check]:
    worst = evidence.over_sets("attack", NOISES, RESISTING, metric="attacked_fpr", combine=max)
    return [
        Check(f"{RESISTING[name]}: highest FPR on attacked noise", worst[name], "≤", 5)
        for name in worst
    ]


def training_blunts(evidence: Evidence) -> list[Check]:
    """Table 4 has two halves: the attack reaches its class less often, and is accepted less."""

    def smallest_fall(measure: str, metric: str, names: Collection[str]) -> Check:
        natural = evidence.over_sets("attack", SEMANTIC, names, metric=metric)
        robust = evidence.over_sets("robust-attack", SEMANTIC, names, metric=metric)
        return Check(f"Smallest fall in {measure}", min(_rise(robust, natural).values()), "≥", 20)

    # The paper's `attacked_fpr` has no fallback. Ours has, so a precondition sets it aside.
    fpr = "attacked_fpr" if needs.an_attack_without_fallback(evidence) else "perturbed_fpr"
    in_fpr = smallest_fall("FPR under attack, of the four with a classifier", fpr, WITH_CLASSIFIER)
    return [smallest_fall("the attack's success (OW-TSR), of all six", "ow_tsr", SIX), in_fpr]


def _rise_in_fpr(
    evidence: Evidence, sets: Sequence[str], names: Collection[str]
) -> dict[str, float]:
    """How far adversarial training raises each detector's mean clean FPR."""
    before = evidence.over_sets("robust", sets, names, training=evidence.natural_baseline("robust"))
    return _rise(before, evidence.over_sets("robust", sets, names, training="robust"))


def training_harms(evidence: Evidence) -> list[Check]:
    harmed = _count_at_least(_rise_in_fpr(evidence, SEMANTIC, WITH_CLASSIFIER), 10)
    measure = "Detectors, of the 4 with a classifier, whose mean FPR rises by 10 points or more"
    return [Check(measure, harmed, "≥", 3, digits=0)]


def harms_there_too(evidence: Evidence) -> list[Check]:
    rise = _rise_in_fpr(evidence, PHOTOS, PAIR)
    return [Check(f"{PAIR[name]}: {RISE_ON_PHOTOS}", rise[name], ">", 0) for name in PAIR]


def features_mix(evidence: Evidence) -> list[Check]:
    separability = evidence.mean("mixing", "separability", "training")
    change = separability["robust"] - separability[evidence.natural_baseline("mixing")]
    measure = "Change in how well an input's 10 nearest neighbours tell whether it is ID or OOD"
    return [Check(measure, change, "<", 0)]


CLAIMS = {
    "S1": Claim(
        "On natural sets, each of the four detectors that use the classifier has a lower mean FPR "
        "than both that do not.",
        "Table 1",
        "six_detectors",
        classifier_helps,
        [
            needs.a_strong_classifier,
            needs.the_papers_resize,
            needs.enough_training_on_outliers,
        ],
    ),
    "S2": Claim(
        "On photographs of objects, Mahalanobis has a lower FPR than its rivals.",
        "Table 1",
        "six_detectors",
        mahalanobis_is_best,
        [needs.a_strong_classifier, needs.the_papers_resize],
        remark="On the published DenseNet, its only rival is ODIN.",
        study="densenet",
    ),
    "S3": Claim(
        "Mahalanobis accepts far more of one further set, Internet Photos, than of VOC12 and "
        "ImageNet.",
        "Table 1",
        "six_detectors",
        one_more_set,
        [needs.a_strong_classifier, needs.mahalanobis_works_on_objects],
        remark="“What the detector really saw” gets such a gap by changing the resize alone.",
        study="densenet",
    ),
    "S4": Claim(
        "Agnostophobia, Mahalanobis, the autoencoder and Outlier Exposure all detect both Gaussian "
        "and uniform noise.",
        "Table 1",
        "six_detectors",
        noise_is_easy,
        [
            needs.a_strong_classifier,
            needs.enough_training_on_outliers,
            needs.three_seeds,
            needs.agnostophobia_from_scratch,
        ],
    ),
    "S5": Claim(
        "Another architecture moves some detector's FPR on some set by 20 points or more.",
        "Table 2",
        "six_detectors",
        architecture_matters,
        [needs.equally_accurate_architectures, needs.three_seeds],
        remark="Only ODIN, on noise.",
    ),
    "S6": Claim(
        "When the ID task is harder, ODIN and Mahalanobis both accept far more photographs.",
        "Table 6",
        "six_detectors",
        harder_task,
        [
            needs.a_learnt_harder_task,
            needs.room_to_get_worse,
            needs.detectors_no_worse_than_chance,
        ],
        tasks=HARDER_TASK,
        remark="Mahalanobis only if aliased.",
        study="harder",
    ),
    "S7": Claim(
        "For both ODIN and Mahalanobis, some corruption raises the FPR on some set, and another "
        "lowers it.",
        "Figs. 1 and 3",
        "corrupted_inputs",
        both_ways,
        [needs.a_strong_classifier],
        in_words="no values",
    ),
    "S8": Claim(
        "Geometric corruptions and blurring each at least double the share of photographs that get "
        "past Mahalanobis.",
        "Figs. 1b and 3",
        "corrupted_inputs",
        blur_fools_mahalanobis,
        [needs.a_strong_classifier, needs.mahalanobis_works_on_objects],
        in_words="about 5",
        study="densenet",
    ),
    "S9": Claim(
        "On average over ODIN and Mahalanobis, corruptions that add noise lower the FPR on natural "
        "sets.",
        "Fig. 3",
        "corrupted_inputs",
        noise_helps,
        [needs.a_strong_classifier],
        in_words="no values",
    ),
    "S10": Claim(
        "The end-to-end attack gets 80% of photographs past at least five of the six detectors, "
        "with the class that it chose.",
        "Table 3",
        "end_to_end_attack",
        attack_wins,
        [needs.a_strong_classifier],
        remark="The paper's attack does so for all six.",
    ),
    "S11": Claim(
        "The attack cannot get noise past Mahalanobis or the autoencoder.",
        "Table 3",
        "end_to_end_attack",
        far_inputs_resist,
        [needs.a_strong_classifier, needs.an_attack_that_works],
    ),
    "S12": Claim(
        "Adversarial training lowers the attack's OW-TSR on all six detectors, and the FPR of "
        "attacked inputs on the four that use the classifier.",
        "Table 4",
        "robustness_tradeoff",
        training_blunts,
        [needs.a_robust_classifier, needs.an_attack_without_fallback],
        study="robust",
    ),
    "S13": Claim(
        "Adversarial training raises the FPR of inputs that are not attacked, for at least three "
        "of the four detectors that use the classifier.",
        "Table 5",
        "robustness_tradeoff",
        training_harms,
        [needs.a_robust_classifier, partial(needs.equally_accurate_controls, of=WITH_CLASSIFIER)],
        study="robust",
    ),
    "S14": Claim(
        "On the harder task too, adversarial training raises the FPR of both ODIN and Mahalanobis "
        "on photographs.",
        "Table 7",
        "robustness_tradeoff",
        harms_there_too,
        [needs.a_learnt_harder_task, needs.a_robust_network_that_learnt_it],
        tasks=HARDER_TASK,
        study="harder",
    ),
    "S15": Claim(
        "The features of a robust network mix ID inputs with OOD ones more than a natural "
        "network's do.",
        "Fig. 2",
        "robustness_tradeoff",
        features_mix,
        [needs.a_robust_classifier, needs.equally_accurate_controls],
        in_words="no values",
        study="robust",
    ),
}

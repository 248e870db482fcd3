"""The claims of Abbasi et al., A1 to A12. Rates are in percent, and differences in points."""

import math
from collections.abc import Iterable
from functools import partial
from itertools import filterfalse

import numpy as np
import pandas as pd

from oodlib import coverage
from oodlib.data import is_natural
from oodlib.results.claims import preconditions as needs
from oodlib.results.claims.evidence import (
    Check,
    Claim,
    Evidence,
    Means,
    NotTested,
    SeedGroup,
    require,
)

IMAGE_TASKS = ("svhn", "cifar10")
ALL_TASKS = (*IMAGE_TASKS, "urbansound8k")

#: For each of the paper's tasks, the sets that it finds most and least protective.
MOST = {"svhn": ["cifar100"], "cifar10": ["cifar100-disjoint"], "urbansound8k": ["esc50"]}
LEAST = {"svhn": ["isun"], "cifar10": ["svhn"], "urbansound8k": ["speech-commands", "tut"]}

PAPER_K = 4
OTHER_K = (2, 8, 16, 32, 64)
PAPER_CLASSES = 10
VANILLA = ""  # in the column `outliers`: the network that was trained on none


def _natural(values: Means) -> Means:
    """The values of the natural sets: without noise, and without the vanilla network."""
    names = [name for name in values if name != VANILLA and is_natural(name)]
    if len(names) < 2:
        raise NotTested("there are fewer than two natural sets")
    return Means({name: values[name] for name in names})


def _noise(names: Iterable[str]) -> str:
    """The first of these sets that is noise."""
    for name in filterfalse(is_natural, names):
        return name
    raise NotTested("no candidate is noise")


def _spearman(first: dict, second: dict) -> float:
    """The rank correlation. It is NaN for fewer than four pairs, or if one side does not vary."""
    return pd.DataFrame([first, second]).T.corr("spearman", min_periods=4).to_numpy()[0, 1]


def _protectiveness(evidence: Evidence) -> Means:
    """Each set's P. The paper gives only SE and CR, so for its numbers P is worked out here."""
    if evidence.rows("protection", metric="protectiveness"):
        return evidence.mean("protection", "protectiveness")
    se = evidence.mean("protection", "se")
    cr = evidence.mean("protection", "cr")
    return Means({name: cr[name] * se[name] / math.log(PAPER_CLASSES) for name in se})


def _ranking(evidence: Evidence) -> list[str]:
    """The sets, most protective first."""
    return coverage.ordered(_protectiveness(evidence), evidence.mean("protection", "cd"))


def _extremes(evidence: Evidence) -> tuple[str, str]:
    """The most protective set, and the least protective natural one, by the `_ranking`."""
    ranking = _ranking(evidence)
    return ranking[0], max(_natural(_protectiveness(evidence)), key=ranking.index)


def _average_rejection(evidence: Evidence) -> Means:
    """Each A-CNN's mean rejection of the natural sets.

    The paper's Table 1 has it for two A-CNNs, and its Fig. 4 gives the rest.
    """
    natural = list(filter(is_natural, evidence.mean("rejection", "ood_rejection", "ood_set")))
    average = evidence.mean("rejection", "ood_rejection", ood_set=natural)
    average.update(evidence.mean("rejection", "mean_ood_rejection"))
    return average


def _papers_choice_leads(
    evidence: Evidence, named: dict[str, list[str]], order: list[str], end: str, measure: str
) -> list[Check]:
    """Whether `order`, the ranking from one `end`, starts with a set that the paper names."""
    if evidence.task not in named:
        raise NotTested("the claim names a set for each of the paper's tasks only")
    wanted = named[evidence.task]
    evidence.require_originals(evidence.task, *wanted)
    require(order, wanted)
    if len(order) < 2:
        raise NotTested(f"the records have nothing to rank {order[0]} against")
    choice = min(wanted, key=order.index)
    sets = {f"ranked {end}": order[0], "the paper's choice": choice}
    return [Check(measure, order.index(choice) + 1, "≤", 1, digits=0, sets=sets)]


def _seeds_by_choice(evidence: Evidence, series_of_role: dict[str, str]) -> list[SeedGroup]:
    """The seeds of "fgs", grouped by the sets behind these series; no groups if they all agree.

    Each seed ranks the outlier sets for itself, so a series need not be the same set on all.
    """
    disputed = {}
    for role, series in series_of_role.items():
        rows = evidence.rows("fgs", series=series)
        if len(set(rows.get("outliers", []))) > 1:
            disputed[role] = dict(zip(rows["seed"], rows["outliers"], strict=True))
    if not disputed:
        return []
    # A row for each seed, and a column for each role.
    groups = pd.DataFrame(disputed).groupby(list(disputed), sort=False)
    return [SeedGroup(tuple(alike.index), dict(alike.iloc[0])) for _, alike in groups]


def by_their_a_cnns(evidence: Evidence) -> list[SeedGroup]:
    """The seeds, grouped by the two sets that their attacked A-CNNs were trained on."""
    if evidence.rows("transfer"):
        return []  # every seed has the A-CNN of every set
    return _seeds_by_choice(evidence, {"most protective": "most", "least protective": "least"})


def by_their_best_set(evidence: Evidence) -> list[SeedGroup]:
    """The seeds, grouped by the set whose CD the FGS examples are compared with."""
    return _seeds_by_choice(evidence, {"most protective": "most-protective"})


def closed_regions(evidence: Evidence) -> list[Check]:
    rejected = evidence.mean("moons", "probes_rejected")
    confidence = evidence.mean("moons", "probe_confidence")
    return [
        Check(
            "Far points rejected, of 4, with surrounding outliers", rejected["surrounding"], "≥", 4
        ),
        Check(
            "Far points rejected, of 4, with outliers in one spot", rejected["collapsed"], "≤", 2
        ),
        Check("The vanilla network's confidence at those points", confidence[VANILLA], "≥", 90),
    ]


def most_protective(evidence: Evidence) -> list[Check]:
    measure = "The place of the paper's set in the ranking (by P, or by CD in a near tie)"
    return _papers_choice_leads(evidence, MOST, _ranking(evidence), "first", measure)


def least_protective(evidence: Evidence) -> list[Check]:
    from_last = list(filter(is_natural, reversed(_ranking(evidence))))
    measure = "The place of the paper's set in the ranking, counted from the bottom"
    return _papers_choice_leads(evidence, LEAST, from_last, "last", measure)


def noise_collapses(evidence: Evidence) -> list[Check]:
    def is_lowest(metric: str, digits: int) -> Check:
        values = evidence.mean("protection", metric)
        lead = values[_noise(values)] - min(_natural(values).values())
        measure = f"The {metric.upper()} of noise, minus the lowest of a natural set"
        return Check(measure, lead, "<", 0, digits)

    checks = [is_lowest("se", digits=2)]
    if evidence.task != "svhn":  # in the paper's own Fig. 2, that noise does not have the lowest CR
        checks.append(is_lowest("cr", digits=1))
    return checks


def any_k(evidence: Evidence) -> list[Check]:
    checks = []
    for metric in ("cr", "cd"):
        require(evidence.mean("sensitivity", metric, "k"), [PAPER_K, *OTHER_K])
        usual = evidence.mean("sensitivity", metric, k=PAPER_K)
        if len(usual) < 4:
            raise NotTested("a rank correlation needs four sets")
        agreement = [_spearman(usual, evidence.mean("sensitivity", metric, k=k)) for k in OTHER_K]
        measure = f"Lowest rank correlation of {metric.upper()} at k = {PAPER_K} and at another k"
        checks.append(Check(measure, np.min(agreement), "≥", 0.8, digits=2))
    return checks


def best_a_cnn(evidence: Evidence) -> list[Check]:
    average = _average_rejection(evidence)
    most, least = _extremes(evidence)
    best = max(average, key=average.__getitem__)
    return [
        Check(
            "How far its A-CNN's mean rejection rate falls short of the best A-CNN's",
            average[best] - average[most],
            "≤",
            2,
            sets={"most protective": most, "best A-CNN": best},
        ),
        Check(
            "How far that rate exceeds the one with the least protective set",
            average[most] - average[least],
            "≥",
            20,
            sets={"least protective": least},
        ),
    ]


def noise_does_not_generalise(evidence: Evidence) -> list[Check]:
    average = _average_rejection(evidence)
    noise = _noise(average)
    rejection = evidence.mean("rejection", "ood_rejection", "ood_set", outliers=noise)
    return [
        Check("Rejection rate on the noise that it was trained on", rejection[noise], "≥", 95),
        Check("Mean rejection rate on the natural sets", average[noise], "≤", 10),
    ]


def fewer_errors(evidence: Evidence) -> list[Check]:
    accuracy = evidence.mean("rejection", "accuracy")
    error = evidence.mean("rejection", "error")
    most, _ = _extremes(evidence)
    lost = accuracy[VANILLA] - accuracy[most]
    added = error[most] - error[VANILLA]
    return [
        Check("Accuracy lost, compared with the vanilla network", lost, "≤", 5, digits=2),
        Check("Its error, minus the vanilla network's", added, "≤", 0, digits=2),
    ]


def calibrated_too(evidence: Evidence) -> list[Check]:
    fpr = evidence.mean("calibration", "unseen_fpr")
    auroc = evidence.mean("calibration", "unseen_auroc")
    most, least = _extremes(evidence)
    fpr.pop(VANILLA, None)
    excess = fpr[most] - min(fpr.values())
    lead = auroc[most] - auroc[least]
    sets = {"most protective": most, "least protective": least}
    return [
        Check("Its FPR, minus the lowest with any set", excess, "≤", 2, sets=sets),
        Check("Its FPR, minus that with the least protective set", fpr[most] - fpr[least], "<", 0),
        Check("Its AUROC, minus that with the least protective set", lead, ">", 0),
    ]


def rejects_fgs(evidence: Evidence) -> list[Check]:
    if evidence.rows("transfer"):  # every A-CNN was attacked, so `_extremes` picks the two
        experiment, by = "transfer", "outliers"
        most, least = _extremes(evidence)
        vanilla = VANILLA
    else:
        experiment, by = "fgs", "series"
        most, least, vanilla = "most", "least", "vanilla"
    largest = max(evidence.mean(experiment, "error", "alpha"))
    errors = evidence.mean(experiment, "error", by, alpha=largest)
    return [
        Check("Error at the largest budget, with the most protective set", errors[most], "≤", 10),
        Check("The same error, for the vanilla network", errors[vanilla], "≥", 50),
        Check("The same error, with the least protective set", errors[least], "≥", 50),
    ]


def fgs_moves_away(evidence: Evidence) -> list[Check]:
    cd = evidence.mean("fgs", "cd", "alpha", series="fgs")
    cd.pop(0, None)
    level = evidence.mean("fgs", "cd", "series")["most-protective"]
    trend = _spearman({alpha: alpha for alpha in cd}, cd)
    measure = "Their CD at the {} budget, minus the most protective set's"
    return [
        Check("Rank correlation of the budget and the examples' CD", trend, "≥", 0.7, digits=2),
        Check(measure.format("smallest"), cd[min(cd)] - level, "<", 0, digits=2),
        Check(measure.format("largest"), cd[max(cd)] - level, ">", 0, digits=2),
    ]


def metrics_replace_search(evidence: Evidence) -> list[Check]:
    protectiveness = _natural(_protectiveness(evidence))
    agreement = _spearman(protectiveness, _average_rejection(evidence))
    try:
        criterion = evidence.mean("rejection", "criterion")
        picked = min(protectiveness, key=_ranking(evidence).index)
        place = 1.0 + sum(criterion[name] < criterion[picked] for name in protectiveness)
        sets = {
            "ranked first": picked,
            "highest P": max(protectiveness, key=protectiveness.__getitem__),
            "the search's choice": min(protectiveness, key=criterion.__getitem__),
        }
    except NotTested:
        place = math.nan  # the paper gives no values of Eq. 8
        sets = {}
    return [
        Check(
            "Rank correlation of a set's P and its A-CNN's mean rejection rate",
            agreement,
            "≥",
            0.6,
            digits=2,
        ),
        Check(
            "The place in the full search of the set ranked first (by P, or CD in a near tie)",
            place,
            "≤",
            1,
            digits=0,
            sets=sets,
        ),
    ]


_on_every_task = partial(Claim, tasks=ALL_TASKS)
_WITH_FAIR_A_CNNS = [
    needs.a_task_like_the_papers,
    needs.a_cnns_from_scratch,
    needs.a_cnns_that_keep_id_data,
]

CLAIMS = {
    "A1": Claim(
        "Outliers that surround the data teach a network to reject far points, of which a vanilla "
        "network is sure. Outliers in one spot do not.",
        "Fig. 1",
        "two_moons",
        closed_regions,
        tasks=("moons",),
    ),
    "A2": _on_every_task(
        "The most protective set is CIFAR-100 for SVHN, C100* for CIFAR-10, and ESC-50 for sounds.",
        "Fig. 2",
        "protection_metrics",
        most_protective,
        [needs.a_task_like_the_papers, needs.sets_to_rank],
        remark="On VGG-16, a near tie.",
    ),
    "A3": _on_every_task(
        "The least protective natural set is iSUN for SVHN, SVHN for CIFAR-10, and Speech "
        "Commands or TUT for sounds.",
        "Fig. 2",
        "protection_metrics",
        least_protective,
        [needs.a_task_like_the_papers, needs.sets_to_rank],
    ),
    "A4": _on_every_task(
        "Noise has a lower SE than any natural set and, unless the task is SVHN, a lower CR too.",
        "Fig. 2",
        "protection_metrics",
        noise_collapses,
        [needs.a_task_like_the_papers],
    ),
    "A5": _on_every_task(
        "The order of the outlier sets by CR, and their order by CD, hardly depend on the number "
        "of neighbours, k.",
        "Fig. 3",
        "protection_metrics",
        any_k,
        [needs.a_task_like_the_papers, needs.id_data_nearer_than_outliers],
        in_words="no values",
        study="vgg",
    ),
    "A6": _on_every_task(
        "The most protective set trains the A-CNN that rejects the most OOD inputs, to within 2 "
        "points, and 20 points more than the least protective set's.",
        "Fig. 4 and Table 1",
        "rejection",
        best_a_cnn,
        [*_WITH_FAIR_A_CNNS, needs.sets_to_rank],
    ),
    "A7": _on_every_task(
        "An A-CNN trained on noise rejects noise, and little else.",
        "Fig. 4",
        "rejection",
        noise_does_not_generalise,
        [needs.a_task_like_the_papers, needs.a_cnns_from_scratch],
    ),
    "A8": _on_every_task(
        "With the most protective set, an A-CNN gives up at most 5 points of accuracy, and makes "
        "no more errors than a vanilla network.",
        "Table 1",
        "rejection",
        fewer_errors,
        _WITH_FAIR_A_CNNS,
    ),
    "A9": _on_every_task(
        "The most protective set trains the calibrated network with the lowest FPR, to within 2 "
        "points, and beats the least protective set on both FPR and AUROC.",
        "Table 2",
        "calibrated_networks",
        calibrated_too,
        [needs.a_task_like_the_papers, needs.sets_to_rank],
    ),
    "A10": Claim(
        "Strong black-box FGS rarely fools the most protective set's A-CNN, and mostly fools both "
        "the vanilla network and the least protective set's A-CNN.",
        "Fig. 5a and 5c",
        "fgs_adversaries",
        rejects_fgs,
        [needs.a_task_like_the_papers, needs.a_cnns_from_scratch, needs.outliers_without_aliasing],
        tasks=IMAGE_TASKS,
        remark="Not on our VGG-16.",
        unlike_seeds=by_their_a_cnns,
        study="antialiased",
    ),
    "A11": Claim(
        "As the budget grows, so does the CD of FGS examples: from below that of the most "
        "protective set to above it.",
        "Fig. 5b and 5d",
        "fgs_adversaries",
        fgs_moves_away,
        [needs.a_task_like_the_papers, needs.id_data_nearer_than_outliers],
        tasks=IMAGE_TASKS,
        unlike_seeds=by_their_best_set,
        study="vgg",
    ),
    "A12": _on_every_task(
        "Among a few candidates, P orders the sets much as their A-CNNs' rejection does, and picks "
        "the same one as training a network on each.",
        "Eq. 8, Figs. 2 and 4",
        "rejection",
        metrics_replace_search,
        _WITH_FAIR_A_CNNS,
        remark="Over the many pools of “Composing an outlier set”, the best source depends on "
        "the OOD set that judges it.",
    ),
}

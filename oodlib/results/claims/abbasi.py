"""The claims of Abbasi et al., A1 to A12. Rates are in percent, and differences in points."""

import math
from collections.abc import Mapping

import pandas as pd

from oodlib import coverage
from oodlib.data import is_natural
from oodlib.results.claims import preconditions as needs
from oodlib.results.claims.evidence import (
    Check,
    Claim,
    Evidence,
    NotTested,
    SeedGroup,
    pick,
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


def _natural(values: pd.Series) -> pd.Series:
    """The values of the natural sets: without noise, and without the vanilla network."""
    names = [name for name in values.dropna().index if name != VANILLA and is_natural(name)]
    if len(names) < 2:
        raise NotTested("there are fewer than two natural sets")
    return values[names]


def _noise(values: pd.Series) -> str:
    """The name of the first set among these that is noise."""
    for name in values.dropna().index:
        if not is_natural(name):
            return name
    raise NotTested("no candidate is noise")


def _spearman(first: pd.Series, second: pd.Series) -> float:
    """The rank correlation. It is NaN for fewer than four pairs, or if one side does not vary."""
    ranks = pd.concat([first, second], axis=1).dropna().rank()
    if len(ranks) < 4 or ranks.nunique().min() < 2:
        return math.nan
    return float(ranks.corr().to_numpy()[0, 1])


def _protectiveness(evidence: Evidence) -> pd.Series:
    """Each set's P. The paper gives only SE and CR, so for its numbers P is worked out here."""
    try:
        return evidence.mean("protection", "protectiveness", "outliers")
    except NotTested:
        se = evidence.mean("protection", "se", "outliers")
        cr = evidence.mean("protection", "cr", "outliers")
        return cr * se / math.log(PAPER_CLASSES)


def _ranking(evidence: Evidence) -> list[str]:
    """The sets, most protective first."""
    protectiveness: dict = _protectiveness(evidence).to_dict()
    return coverage.ordered(protectiveness, dict(evidence.mean("protection", "cd", "outliers")))


def _extremes(evidence: Evidence) -> tuple[str, str]:
    """The most protective set, and the least protective natural one, by the `_ranking`."""
    natural = _natural(_protectiveness(evidence))
    ranking = _ranking(evidence)
    natural_ranking = [name for name in ranking if name in natural]
    return ranking[0], natural_ranking[-1]


def _average_rejection(evidence: Evidence) -> pd.Series:
    """Each A-CNN's mean rejection of the natural sets.

    The paper's Table 1 has it for two A-CNNs, and its Fig. 4 gives the rest.
    """
    matrix = evidence.grid("rejection", "ood_rejection", "outliers", "ood_set")
    natural = [name for name in matrix.columns if is_natural(str(name))]
    given = evidence.mean("rejection", "mean_ood_rejection", "outliers")
    return given.combine_first(matrix[natural].mean(axis=1))


def _place(evidence: Evidence, named: dict[str, list[str]], order: list[str]) -> float:
    """Where the first of the sets that the paper names for this task comes in `order`, from 1."""
    if evidence.task not in named:
        raise NotTested("the claim names a set for each of the paper's tasks only")
    wanted = named[evidence.task]
    places = [order.index(name) + 1 for name in map(evidence.used, wanted) if name in order]
    if not places or len(order) < 2:
        raise NotTested(f"the records have nothing to rank {' or '.join(wanted)} against")
    return min(places)


def _seeds_by_choice(evidence: Evidence, series_of_role: Mapping[str, str]) -> list[SeedGroup]:
    """The seeds of "fgs", grouped by the sets behind these series; no groups if they all agree.

    Each seed ranks the outlier sets for itself, so a series need not be the same set on all.
    """
    disputed = {}
    for role, series in series_of_role.items():
        rows = evidence.rows("fgs", series=series)
        if "outliers" in rows and rows["outliers"].nunique() > 1:
            disputed[role] = rows.groupby("seed")["outliers"].first()
    if not disputed:
        return []
    choices = pd.DataFrame(disputed)  # a row for each seed, and a column for each role
    return [
        SeedGroup(seeds=tuple(alike.index), chosen=dict(alike.iloc[0]))
        for _, alike in choices.groupby(list(disputed), sort=False)
    ]


def by_their_a_cnns(evidence: Evidence) -> list[SeedGroup]:
    """The seeds, grouped by the two sets that their attacked A-CNNs were trained on."""
    if not evidence.rows("transfer").empty:
        return []  # every seed has the A-CNN of every set
    return _seeds_by_choice(evidence, {"most protective": "most", "least protective": "least"})


def by_their_best_set(evidence: Evidence) -> list[SeedGroup]:
    """The seeds, grouped by the set whose CD the FGS examples are compared with."""
    return _seeds_by_choice(evidence, {"most protective": "most-protective"})


def closed_regions(evidence: Evidence) -> list[Check]:
    rejected = evidence.mean("moons", "probes_rejected", "outliers")
    require(rejected, ["surrounding", "collapsed"])
    confidence = evidence.mean("moons", "probe_confidence", "outliers")
    require(confidence, [VANILLA])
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
    ranking = _ranking(evidence)
    place = _place(evidence, MOST, ranking)
    measure = "The place of the paper's set in the ranking (by P, or by CD in a near tie)"
    sets = {"ranked first": ranking[0], "the paper's choice": ranking[int(place) - 1]}
    return [Check(measure, place, "≤", 1, digits=0, sets=sets)]


def least_protective(evidence: Evidence) -> list[Check]:
    from_last = [name for name in reversed(_ranking(evidence)) if is_natural(name)]
    place = _place(evidence, LEAST, from_last)
    measure = "The place of the paper's set in the ranking, counted from the bottom"
    sets = {"ranked last": from_last[0], "the paper's choice": from_last[int(place) - 1]}
    return [Check(measure, place, "≤", 1, digits=0, sets=sets)]


def noise_collapses(evidence: Evidence) -> list[Check]:
    def lead(metric: str) -> float:
        values = evidence.mean("protection", metric, "outliers")
        return values[_noise(values)] - _natural(values).min()

    checks = [
        Check("The SE of noise, minus the lowest of a natural set", lead("se"), "<", 0, digits=2)
    ]
    if evidence.task != "svhn":  # in the paper's own Fig. 2, that noise does not have the lowest CR
        checks.append(
            Check("The CR of noise, minus the lowest of a natural set", lead("cr"), "<", 0)
        )
    return checks


def any_k(evidence: Evidence) -> list[Check]:
    checks = []
    for metric in ("cr", "cd"):
        values = evidence.grid("sensitivity", metric, "outliers", "k")
        require(values.mean(), [PAPER_K, *OTHER_K])
        if len(values) < 4:
            raise NotTested("a rank correlation needs four sets")
        correlations = pd.Series([_spearman(values[PAPER_K], values[k]) for k in OTHER_K])
        measure = f"Lowest rank correlation of {metric.upper()} at k = {PAPER_K} and at another k"
        checks.append(Check(measure, correlations.min(skipna=False), "≥", 0.8, digits=2))
    return checks


def best_a_cnn(evidence: Evidence) -> list[Check]:
    average = _average_rejection(evidence)
    most, least = _extremes(evidence)
    require(average, [most, least])
    return [
        Check(
            "How far its A-CNN's mean rejection rate falls short of the best A-CNN's",
            average.max() - average[most],
            "≤",
            2,
            sets={"most protective": most, "best A-CNN": str(average.idxmax())},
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
    require(rejection, [noise])
    return [
        Check("Rejection rate on the noise that it was trained on", rejection[noise], "≥", 95),
        Check("Mean rejection rate on the natural sets", average[noise], "≤", 10),
    ]


def fewer_errors(evidence: Evidence) -> list[Check]:
    def change(metric: str) -> float:
        values = evidence.mean("rejection", metric, "outliers")
        most, _ = _extremes(evidence)
        require(values, [VANILLA, most])
        return values[most] - values[VANILLA]

    return [
        Check(
            "Accuracy lost, compared with the vanilla network",
            -change("accuracy"),
            "≤",
            5,
            digits=2,
        ),
        Check("Its error, minus the vanilla network's", change("error"), "≤", 0, digits=2),
    ]


def calibrated_too(evidence: Evidence) -> list[Check]:
    fpr = evidence.mean("calibration", "unseen_fpr", "outliers")
    auroc = evidence.mean("calibration", "unseen_auroc", "outliers")
    most, least = _extremes(evidence)
    require(fpr, [most, least])
    lowest_fpr = fpr.drop(VANILLA, errors="ignore").min()
    sets = {"most protective": most, "least protective": least}
    return [
        Check("Its FPR, minus the lowest with any set", fpr[most] - lowest_fpr, "≤", 2, sets=sets),
        Check("Its FPR, minus that with the least protective set", fpr[most] - fpr[least], "<", 0),
        Check(
            "Its AUROC, minus that with the least protective set",
            auroc[most] - auroc[least],
            ">",
            0,
        ),
    ]


def _fgs_errors(evidence: Evidence) -> pd.Series:
    """The errors at the largest α. Where every A-CNN was attacked, `_extremes` picks the two."""
    if evidence.rows("transfer").empty:
        return evidence.grid("fgs", "error", "alpha", "series").iloc[-1]
    by_set = evidence.grid("transfer", "error", "alpha", "outliers").iloc[-1]
    most, least = _extremes(evidence)
    require(by_set, [most, VANILLA, least])
    return pd.Series({"most": by_set[most], "vanilla": by_set[VANILLA], "least": by_set[least]})


def rejects_fgs(evidence: Evidence) -> list[Check]:
    errors = _fgs_errors(evidence)
    require(errors, ["most", "vanilla", "least"])
    return [
        Check("Error at the largest budget, with the most protective set", errors["most"], "≤", 10),
        Check("The same error, for the vanilla network", errors["vanilla"], "≥", 50),
        Check("The same error, with the least protective set", errors["least"], "≥", 50),
    ]


def fgs_moves_away(evidence: Evidence) -> list[Check]:
    cd = evidence.mean("fgs", "cd", "alpha", series="fgs").drop(0.0, errors="ignore")
    level = evidence.mean("fgs", "cd", "alpha", series="most-protective").mean()
    return [
        Check(
            "Rank correlation of the budget and the examples' CD",
            _spearman(cd.index.to_series(), cd),
            "≥",
            0.7,
            digits=2,
        ),
        Check(
            "Their CD at the smallest budget, minus the most protective set's",
            cd.iloc[0] - level,
            "<",
            0,
            digits=2,
        ),
        Check(
            "Their CD at the largest budget, minus the most protective set's",
            cd.iloc[-1] - level,
            ">",
            0,
            digits=2,
        ),
    ]


def metrics_replace_search(evidence: Evidence) -> list[Check]:
    protectiveness = _natural(_protectiveness(evidence))
    agreement = _spearman(protectiveness, _average_rejection(evidence))
    try:
        criterion = pick(evidence.mean("rejection", "criterion", "outliers"), protectiveness.index)
        picked = next(name for name in _ranking(evidence) if name in protectiveness)
        place = criterion.rank(method="min")[picked]
        sets = {
            "ranked first": picked,
            "highest P": str(protectiveness.idxmax()),
            "the search's choice": str(criterion.idxmin()),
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


CLAIMS = {
    "A1": Claim(
        statement=(
            "Outliers that surround the data teach a network to reject far points; outliers in "
            "one spot do not."
        ),
        source="Fig. 1",
        chapter="two_moons",
        criterion=closed_regions,
        tasks=("moons",),
    ),
    "A2": Claim(
        statement=(
            "The most protective set is CIFAR-100 for SVHN, C100* for CIFAR-10, and ESC-50 for "
            "sounds."
        ),
        source="Fig. 2",
        chapter="protection_metrics",
        criterion=most_protective,
        tasks=ALL_TASKS,
        preconditions=(needs.a_task_like_the_papers, needs.sets_to_rank),
    ),
    "A3": Claim(
        statement=(
            "The least protective natural set is iSUN for SVHN, SVHN for CIFAR-10, and Speech "
            "Commands or TUT for sounds."
        ),
        source="Fig. 2",
        chapter="protection_metrics",
        criterion=least_protective,
        tasks=ALL_TASKS,
        preconditions=(needs.a_task_like_the_papers, needs.sets_to_rank),
    ),
    "A4": Claim(
        statement="A vanilla network puts noise into just a few of its classes.",
        source="Fig. 2",
        chapter="protection_metrics",
        criterion=noise_collapses,
        tasks=ALL_TASKS,
        preconditions=(needs.a_task_like_the_papers,),
    ),
    "A5": Claim(
        statement="The ranking of the outlier sets hardly depends on the number of neighbours, k.",
        source="Fig. 3",
        chapter="protection_metrics",
        criterion=any_k,
        tasks=ALL_TASKS,
        in_words="no values",
        preconditions=(needs.a_task_like_the_papers,),
    ),
    "A6": Claim(
        statement="The most protective set trains the A-CNN that rejects the most OOD inputs.",
        source="Fig. 4 and Table 1",
        chapter="rejection",
        criterion=best_a_cnn,
        tasks=ALL_TASKS,
        preconditions=(
            needs.a_task_like_the_papers,
            needs.sets_to_rank,
            needs.a_cnns_from_scratch,
            needs.a_cnns_that_keep_id_data,
        ),
    ),
    "A7": Claim(
        statement="An A-CNN trained on noise rejects noise, and little else.",
        source="Fig. 4",
        chapter="rejection",
        criterion=noise_does_not_generalise,
        tasks=ALL_TASKS,
        preconditions=(needs.a_task_like_the_papers, needs.a_cnns_from_scratch),
    ),
    "A8": Claim(
        statement=(
            "With the most protective set, an A-CNN gives up a little accuracy and makes fewer "
            "errors."
        ),
        source="Table 1",
        chapter="rejection",
        criterion=fewer_errors,
        tasks=ALL_TASKS,
        preconditions=(
            needs.a_task_like_the_papers,
            needs.a_cnns_from_scratch,
            needs.a_cnns_that_keep_id_data,
        ),
    ),
    "A9": Claim(
        statement="The most protective set also trains the best calibrated network.",
        source="Table 2",
        chapter="calibrated_networks",
        criterion=calibrated_too,
        tasks=ALL_TASKS,
        preconditions=(needs.a_task_like_the_papers, needs.sets_to_rank),
    ),
    "A10": Claim(
        statement="With the most protective set, an A-CNN rejects strong black-box FGS attacks.",
        source="Fig. 5a and 5c",
        chapter="fgs_adversaries",
        criterion=rejects_fgs,
        tasks=IMAGE_TASKS,
        unlike_seeds=by_their_a_cnns,
        preconditions=(needs.a_task_like_the_papers, needs.a_cnns_from_scratch),
    ),
    "A11": Claim(
        statement=(
            "As the budget grows, FGS examples move further from the ID data than the best "
            "outliers are."
        ),
        source="Fig. 5b and 5d",
        chapter="fgs_adversaries",
        criterion=fgs_moves_away,
        tasks=IMAGE_TASKS,
        unlike_seeds=by_their_best_set,
        preconditions=(needs.a_task_like_the_papers,),
    ),
    "A12": Claim(
        statement=(
            "The cheap metrics pick the same outlier set as training a network on every candidate."
        ),
        source="Eq. 8, Figs. 2 and 4",
        chapter="rejection",
        criterion=metrics_replace_search,
        tasks=ALL_TASKS,
        preconditions=(
            needs.a_task_like_the_papers,
            needs.a_cnns_from_scratch,
            needs.a_cnns_that_keep_id_data,
        ),
    ),
}

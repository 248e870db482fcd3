"""From a folder of records to a verdict on each claim and task."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from oodlib.results import comparison, published, reading, records
from oodlib.results.claims import abbasi, preconditions, song
from oodlib.results.claims.evidence import Check, Claim, Columns, Evidence, NotTested

Spread = tuple[float, float]  # from low to high
AGREES = "agrees"
DISAGREES = "disagrees"
INCONCLUSIVE = "inconclusive"
NOT_TESTED = "not tested"

CLAIMS = abbasi.CLAIMS | song.CLAIMS
PAPER_TASKS = {task for claim in CLAIMS.values() for task in claim.tasks}
MEASURES = ("value", "low", "high")
DRAWS = 100  # of each value, to carry the bootstrap intervals of a single run over to a check


@dataclass(frozen=True)
class Decision:
    """A verdict, the checks behind it, and the reason if it is "not tested"."""

    verdict: str
    checks: Sequence[Check] = ()
    reason: str = ""

    def value_of(self, check: Check) -> float:
        """The value that another decision's check has in this one, or NaN."""
        return {own.measure: own.value for own in self.checks}.get(check.measure, math.nan)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The verdict on one claim for one task.

    Attributes:
        claim: "A1" to "S15".
        task: The task that was used, under its own name if it is a stand-in.
        verdict: "agrees", "disagrees", "inconclusive" or "not tested".
        outcome: What the criterion alone gives on the means, even if that is inconclusive.
        profile: The profile whose records it is from.
        checks: The criterion's conditions, on the means over the seeds. Where the seeds chose
            different outlier sets, they are there once for each choice.
        spreads: For each check, its lowest and highest value on a single seed or, if there is only
            one seed, its 95% interval.
        paper: For each check, its value on the paper's numbers, or NaN.
        seeds: How many seeds had all the rows that it reads. Only those count.
        agreeing: How many of those seeds agree by themselves.
        stand_ins: For each missing set, the one used in its place.
        reason: Why it is inconclusive, or was not tested.
    """

    claim: str
    task: str
    verdict: str
    outcome: str
    profile: str
    checks: Sequence[Check]
    spreads: Sequence[Spread]
    paper: Sequence[float]
    seeds: int
    agreeing: int
    stand_ins: Mapping[str, str]
    reason: str


def as_columns(table: Any) -> Columns:
    """A DataFrame, or a list for each column, as a criterion reads it."""
    return {name: np.array(table[name], float if name in MEASURES else object) for name in table}


@cache
def paper_table(experiment: str) -> Columns:
    """The published numbers, as a criterion reads them."""
    return as_columns(published.on_every_task(experiment))


def decide(claim: Claim, evidence: Evidence) -> Decision:
    """A claim agrees if all of its checks hold, and disagrees if any one fails.

    Where the seeds are unlike, each group of them has checks of its own.
    """
    try:
        checks = [
            replace(check, among=group)
            for group in claim.unlike_seeds(evidence)
            for check in claim.criterion(replace(evidence, seeds=group.seeds))
        ] or claim.criterion(evidence)
    except NotTested as reason:
        return Decision(NOT_TESTED, reason=str(reason))
    outcomes = [check.holds for check in checks]
    if False in outcomes:
        return Decision(DISAGREES, checks)
    if None in outcomes:
        return Decision(
            NOT_TESTED, checks, "there are too few sets, or no values, for one of its checks"
        )
    return Decision(AGREES, checks)


def _spread(check: Check, trials: Iterable[Decision], tail: float = 0) -> Spread:
    """The range of a check's value over some decisions, without this share at either end."""
    values = [trial.value_of(check) for trial in trials]
    known = [value for value in values if not math.isnan(value)] or [math.nan]
    with np.errstate(invalid="ignore"):  # a multiple of an FPR of 0 is infinite
        low, high = np.quantile(known, [tail, 1 - tail]).tolist()
    return low, high


def _spreads(
    claim: Claim, evidence: Evidence, checks: Sequence[Check], by_seed: Mapping[int, Decision]
) -> list[Spread]:
    """Each check's range over its seeds or, for a single run, its 95% interval.

    The interval comes from those of the values that the check reads, taken as independent.
    """
    if len(by_seed) == 1:
        generator = np.random.default_rng(0)
        draws = [decide(claim, evidence.resampled(generator)) for _ in range(DRAWS)]
        return [_spread(check, draws, tail=0.025) for check in checks]
    return [
        _spread(check, [by_seed[seed] for seed in (check.among or evidence).seeds])
        for check in checks
    ]


def _unmet_precondition(claim: Claim, evidence: Evidence) -> str:
    """What the run lacks for its result to count; "" if nothing."""
    for precondition in (*claim.preconditions, preconditions.like_experiments):
        try:
            if lack := precondition(evidence):
                return lack
        except NotTested as reason:
            return f"its precondition cannot be checked, as {reason}"
    return ""


def is_firm(decision: Decision, spreads: Sequence[Spread]) -> bool:
    """Whether the decision is the same anywhere within the checks' spreads.

    An agreement needs every check to hold throughout; a disagreement, one to fail throughout.
    """
    met = list(map(Check.outcomes, decision.checks, spreads))
    if decision.verdict == AGREES:
        return all(outcomes == {True} for outcomes in met)
    return {False} in met


def _by_seed(claim: Claim, evidence: Evidence) -> dict[int, Decision]:
    """The decision on each seed that has all the rows that the criterion reads."""
    if not decide(claim, evidence).checks:
        return {}
    seeds = set.intersection(*(set(rows["seed"]) for rows in evidence.rows_read()))
    decisions = {seed: decide(claim, replace(evidence, seeds=[seed])) for seed in seeds}
    return {seed: decision for seed, decision in decisions.items() if decision.checks}


def _finding(name: str, evidence: Evidence, profile: str) -> Finding:
    """The verdict on one claim, beside the criterion on each seed and on the paper's numbers."""
    claim = CLAIMS[name]
    by_seed = _by_seed(claim, evidence)
    evidence = replace(evidence, seeds=list(by_seed))
    ours = decide(claim, evidence)
    paper = decide(claim, Evidence(paper_table, evidence.task))
    # Where we have no figures, the paper's can still be shown.
    checks = ours.checks or [replace(check, value=math.nan) for check in paper.checks]
    spreads = _spreads(claim, evidence, checks, by_seed)

    doubt = ""
    if ours.verdict != NOT_TESTED:
        doubt = _unmet_precondition(claim, evidence)
        if not doubt and not is_firm(ours, spreads):
            doubt = "the seeds fall" if len(by_seed) > 1 else "its interval falls"
            doubt += " on both sides of a limit"
    return Finding(
        claim=name,
        task=evidence.used(evidence.task),
        verdict=INCONCLUSIVE if doubt else ours.verdict,
        outcome=ours.verdict,
        profile=profile,
        checks=checks,
        spreads=spreads,
        paper=[paper.value_of(check) for check in checks],
        seeds=len(by_seed),
        agreeing=[decision.verdict for decision in by_seed.values()].count(AGREES),
        stand_ins=evidence.stand_ins,
        reason=doubt or ours.reason,
    )


def _stand_ins(name: str, task: str, recorded: Sequence[records.Record]) -> dict[str, str]:
    """The stand-ins in those records of a task that bear on the claim `name`."""
    found = {}
    for record in recorded:
        study = record.provenance["study"]
        if name in song.CLAIMS:
            bears_on_it = study in ("song", CLAIMS[name].study)
        else:
            bears_on_it = study not in records.SONG_STUDIES
        if bears_on_it and record.paper_task == task:
            found.update(reading.stand_ins(record))
    return found


def _cases(folder: Path, names: Iterable[str]) -> Iterator[tuple[str, Evidence]]:
    """Each claim with a folder's evidence: on the paper's tasks, and on others that decide it."""
    recorded = records.in_folder(folder)
    recorded_tasks = dict.fromkeys(record.paper_task for record in recorded)

    @cache
    def table(study: str | None, experiment: str) -> Columns:
        return as_columns(reading.table(recorded, study, experiment))

    def on(name: str, task: str) -> Evidence:
        return Evidence(partial(table, CLAIMS[name].study), task, _stand_ins(name, task, recorded))

    for name in names:
        claim = CLAIMS[name]
        others = [
            task
            for task in recorded_tasks
            if task not in PAPER_TASKS
            and claim.tasks != song.HARDER_TASK  # those claims are about no other
            and decide(claim, on(name, task)).checks
        ]
        own = [task for task in claim.tasks if task in recorded_tasks or not others]
        for task in own + others:
            yield name, on(name, task)


def verdicts(folder: str | Path | None = None, *, chapter: str | None = None) -> list[Finding]:
    """The verdict on each claim, for each of its tasks.

    A verdict is inconclusive where the run misses one of the claim's preconditions, where its
    seeds or its interval straddle a limit, or where it compares experiments that differ in their
    settings or data. Seeds that differ in those, or in their kind of device, are refused.

    Args:
        folder: One profile's records, such as ``results/laptop``; by default, the book's own.
        chapter: Keep only the claims that this notebook tests.
    """
    folder = Path(folder or comparison.our_folder() / comparison.PROFILE)
    names = [name for name, claim in CLAIMS.items() if chapter in (None, claim.chapter)]
    return [_finding(name, evidence, folder.name) for name, evidence in _cases(folder, names)]

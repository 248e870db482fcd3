"""From a folder of records to a verdict on each claim and task."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from oodlib import _common
from oodlib.results import comparison, published, reading, records
from oodlib.results.claims import abbasi, song
from oodlib.results.claims.evidence import Check, Claim, Evidence, NotTested
from oodlib.results.comparison import PROFILES
from oodlib.results.records import Record

Spread = tuple[float, float]  # from low to high
Verdict = Literal["agrees", "disagrees", "inconclusive", "not tested"]
AGREES: Verdict = "agrees"
DISAGREES: Verdict = "disagrees"
INCONCLUSIVE: Verdict = "inconclusive"
NOT_TESTED: Verdict = "not tested"

CLAIMS: dict[str, Claim] = abbasi.CLAIMS | song.CLAIMS
PAPER_TASKS = {"moons", *abbasi.ALL_TASKS, *song.TINY}
DRAWS = 100  # of each value, to carry the bootstrap intervals of a single run over to a check


@dataclass(frozen=True)
class Decision:
    """A verdict, the checks behind it, and the reason if it is "not tested"."""

    verdict: Verdict
    checks: Sequence[Check] = ()
    reason: str = ""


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
    verdict: Verdict
    outcome: Verdict
    profile: str
    checks: Sequence[Check]
    spreads: Sequence[Spread]
    paper: Sequence[float]
    seeds: int
    agreeing: int
    stand_ins: Mapping[str, str]
    reason: str


def _checks(claim: Claim, evidence: Evidence) -> list[Check]:
    """The criterion's checks: on all seeds together or, if they are unlike, on each group."""
    groups = claim.unlike_seeds(evidence) if claim.unlike_seeds else []
    if not groups:
        return claim.criterion(evidence)
    checks = []
    for group in groups:
        for check in claim.criterion(evidence.of_seeds(group.seeds)):
            checks.append(replace(check, among=group))
    return checks


def decide(claim: Claim, evidence: Evidence) -> Decision:
    """A claim agrees if all of its checks hold, and disagrees if any one fails."""
    try:
        checks = _checks(claim, evidence)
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


@cache
def paper_tables() -> dict[str, pd.DataFrame]:
    """The published numbers, as a criterion reads them."""
    tables = {}
    for name in published.READERS:
        table = pd.concat([published.published(name, study) for study in ("abbasi", "sound")])
        tables[name] = table.assign(paper_task=table["task"])
    return tables


def _stand_ins(name: str, task: str, recorded: Sequence[Record]) -> dict[str, str]:
    """The stand-ins in the records of this task that belong to the paper of the claim `name`."""
    stand_ins = {}
    for record in recorded:
        is_same_paper = (record.provenance["study"] in records.SONG_STUDIES) == (
            name in song.CLAIMS
        )
        is_other_study = record.provenance["study"] in records.OWN_NETWORK and (
            record.provenance["study"] != CLAIMS[name].study
        )
        if reading.paper_task(record) == task and is_same_paper and not is_other_study:
            stand_ins.update(reading.stand_ins(record))
    return stand_ins


def _value_in(decision: Decision, check: Check) -> float:
    """The value that the same check has in another decision, or NaN."""
    values = {other.measure: other.value for other in decision.checks}
    return values.get(check.measure, math.nan)


def _spread(check: Check, by_seed: Mapping[int, Decision]) -> Spread:
    """The lowest and the highest value of a check on any one of its seeds."""
    seeds = check.among.seeds if check.among else by_seed
    values = pd.Series([_value_in(by_seed[seed], check) for seed in seeds], dtype=float)
    return values.min(), values.max()


def _intervals(claim: Claim, evidence: Evidence, checks: Sequence[Check]) -> list[Spread]:
    """Each check's 95% interval, from those of the values that it reads, taken as independent."""
    generator = np.random.default_rng(0)
    draws = [decide(claim, evidence.resampled(generator)) for _ in range(DRAWS)]
    values = [
        pd.Series([_value_in(draw, check) for draw in draws], dtype=float) for check in checks
    ]
    return [(own.quantile(0.025), own.quantile(0.975)) for own in values]


def _unmet_precondition(claim: Claim, evidence: Evidence) -> str:
    """What the run lacks for its result to count; "" if nothing."""
    for precondition in claim.preconditions:
        try:
            lack = precondition(evidence)
        except NotTested as reason:
            lack = f"its precondition cannot be checked, as {reason}"
        if lack:
            return lack
    return ""


def is_firm(decision: Decision, spreads: Sequence[Spread]) -> bool:
    """Whether the decision is the same anywhere within the checks' spreads.

    An agreement needs every check to hold throughout; a disagreement, one to fail throughout.
    """
    met = []
    for check, spread in zip(decision.checks, spreads, strict=True):
        values = [value for value in (check.value, *spread) if not math.isnan(value)]
        met.append({check.is_met_by(value) for value in values})
    if decision.verdict == AGREES:
        return all(outcomes == {True} for outcomes in met)
    return {False} in met


def _finding(name: str, evidence: Evidence, profile: str, recorded: Sequence[Record]) -> Finding:
    """The verdict on one claim, beside the criterion on each seed and on the paper's numbers."""
    claim = CLAIMS[name]
    ours = decide(claim, evidence)
    seeds = evidence.seeds_read() if ours.checks else []
    by_seed = {seed: decide(claim, evidence.of_seeds([seed])) for seed in seeds}
    finished = [seed for seed in seeds if by_seed[seed].checks]
    if finished:  # a seed that still lacks a part does not count yet
        seeds, by_seed = finished, {seed: by_seed[seed] for seed in finished}
        evidence = evidence.of_seeds(finished)
        ours = decide(claim, evidence)
    paper = decide(claim, Evidence(paper_tables(), evidence.task))
    # Where we have no figures, the paper's can still be shown.
    checks = ours.checks or [replace(check, value=math.nan) for check in paper.checks]
    if len(seeds) == 1:
        spreads = _intervals(claim, evidence, checks)
    else:
        spreads = [_spread(check, by_seed) for check in checks]

    verdict, reason = ours.verdict, ours.reason
    if verdict != NOT_TESTED:
        reason = _unmet_precondition(claim, evidence)
        reason = reason or reading.unlike_experiments(recorded, evidence.read, claim.study)
        if not reason and not is_firm(ours, spreads):
            reason = "the seeds fall" if len(seeds) > 1 else "its interval falls"
            reason += " on both sides of a limit"
        if reason:
            verdict = INCONCLUSIVE
    return Finding(
        claim=name,
        task=evidence.used(evidence.task),
        verdict=verdict,
        outcome=ours.verdict,
        profile=profile,
        checks=checks,
        spreads=spreads,
        paper=[_value_in(paper, check) for check in checks],
        seeds=len(seeds),
        agreeing=[decision.verdict for decision in by_seed.values()].count(AGREES),
        stand_ins=evidence.stand_ins,
        reason=reason,
    )


def _findings(folder: Path, names: Sequence[str]) -> dict[tuple[str, str], Finding]:
    """By claim and task, one folder's findings: on the paper's tasks, and others that decide it."""
    recorded = records.in_folder(folder)
    tables = reading.tables(recorded)
    recorded_tasks = dict.fromkeys(reading.paper_task(record) for record in recorded)

    def on(name: str, task: str) -> Finding:
        evidence = Evidence(tables, task, _stand_ins(name, task, recorded))
        return _finding(name, evidence.preferring(CLAIMS[name].study), folder.name, recorded)

    findings = {}
    for name in names:
        tasks = list(CLAIMS[name].tasks)
        others = {}
        if tasks != list(song.TINY):  # those claims are about the harder task, and no other
            tried = {task: on(name, task) for task in recorded_tasks if task not in PAPER_TASKS}
            others = {(name, task): finding for task, finding in tried.items() if finding.checks}
        if others:
            tasks = [task for task in tasks if task in recorded_tasks]
        findings.update({(name, task): on(name, task) for task in tasks} | others)
    return findings


def _strongest(folders: Sequence[Path], chapter: str | None = None) -> list[Finding]:
    """For each claim and task, the finding of the first folder whose records test it."""
    names = [name for name, claim in CLAIMS.items() if chapter in (None, claim.chapter)]
    best: dict[tuple[str, str], Finding] = {}
    for folder in folders:
        for key, finding in _findings(folder, names).items():
            if key not in best or best[key].verdict == NOT_TESTED:
                best[key] = finding
    return sorted(best.values(), key=lambda finding: names.index(finding.claim))


def _has_records(folder: Path) -> bool:
    return any(folder.glob("*.json"))


def verdicts(folder: str | Path | None = None, *, chapter: str | None = None) -> list[Finding]:
    """The verdict on each claim, for each of its tasks.

    A verdict is inconclusive where the run misses one of the claim's preconditions, where its
    seeds or its interval straddle a limit, or where it compares experiments that differ in their
    settings or data. Seeds that differ in those, or in their kind of device, are refused.

    Args:
        folder: One profile's records, such as ``results/laptop``. By default each claim is judged
            on the strongest of the book's own records that test it.
        chapter: Keep only the claims that this notebook tests.
    """
    if folder:
        return _strongest([Path(folder)], chapter)
    ours = [comparison.our_folder() / profile for profile in PROFILES]
    ours = [folder for folder in ours if _has_records(folder)]
    if _common.is_shared():  # a build needs every chapter's, so they are judged together
        findings = _common.once(_strongest, ours)
        return [one for one in findings if chapter in (None, CLAIMS[one.claim].chapter)]
    return _strongest(ours, chapter)


def profile_verdicts(
    profile: str | None,
    *,
    results: Path | None,
    check_profile: Callable[[str], object],
    say: Callable[[str], None],
) -> list[Finding]:
    """The `verdicts` on the records of a profile.

    Args:
        profile: Its name, or the path of its file. With None, each claim is judged on the strongest
            of `PROFILES` that tests it.
        results: The folder that holds a folder for each profile. By default the reader's own, or
            the book's if the reader has no records of this profile.
        check_profile: Raises if there is no such profile. It is asked only if there are no records.
        say: Is told which records are read.
    """
    names = [Path(profile).stem] if profile else PROFILES
    roots = [results] if results else [comparison.readers_folder(), comparison.our_folder()]
    folders = []
    for name in names:
        folders += [root / name for root in roots if _has_records(root / name)][:1]
    if folders:
        say(f"Reading the records in {' and '.join(map(str, folders))}")
        return _strongest(folders)

    if profile:
        check_profile(profile)
    if results:
        raise ValueError(f"There are no records in {results / names[-1]}.")
    say(f"There are no records yet. Run: oodlib reproduce --profile {profile}")
    return verdicts(comparison.our_folder() / names[-1])

"""From a folder of records to a verdict on each claim and task."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Literal

import pandas as pd

from oodlib.results import comparison, pooling, published, records
from oodlib.results.claims import abbasi, song
from oodlib.results.claims.evidence import Check, Claim, Evidence, NotTested
from oodlib.results.records import Record

Verdict = Literal["agrees", "disagrees", "not tested"]
AGREES: Verdict = "agrees"
DISAGREES: Verdict = "disagrees"
NOT_TESTED: Verdict = "not tested"

CLAIMS: dict[str, Claim] = abbasi.CLAIMS | song.CLAIMS
PAPER_TASKS = {"moons", *abbasi.ALL_TASKS, *song.TINY}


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
        verdict: "agrees", "disagrees" or "not tested".
        checks: The criterion's conditions, on the means over the seeds. Where the seeds chose
            different outlier sets, they are there once for each choice.
        spreads: For each check, its lowest and highest value on a single seed.
        paper: For each check, its value on the paper's numbers, or NaN.
        seeds: The fewest seeds that any of its tables had. The criteria ask for three.
        agreeing: How many of those seeds agree by themselves.
        stand_ins: For each missing set, the one used in its place.
        reason: Why it was not tested.
    """

    claim: str
    task: str
    verdict: Verdict
    checks: Sequence[Check]
    spreads: Sequence[tuple[float, float]]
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


def _refuse_unlike(seeds: Sequence[Record]) -> None:
    """Raise if the records of one experiment and task differ in more than their seeds."""
    for first, second in combinations(seeds, 2):
        differences = pooling.differences(first, second)
        if differences:
            about = first.provenance
            raise ValueError(
                f"Seeds {first.seed} and {second.seed} of {about['experiment']} on {about['task']} "
                f"differ in {', '.join(differences)}, so they cannot be averaged. Move one of "
                "them away, or run oodlib reproduce again for all of them."
            )


def _tables(recorded: Sequence[Record]) -> dict[str, pd.DataFrame]:
    """Each experiment's records in one table."""
    seeds_by_run = defaultdict(list)
    tables = defaultdict(list)
    for record in recorded:
        experiment = record.provenance["experiment"]
        seeds_by_run[experiment, record.paper_task].append(record)
        tables[experiment].append(record.table.assign(paper_task=record.paper_task))
    for seeds in seeds_by_run.values():
        _refuse_unlike(seeds)
    return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}


def _stand_ins(name: str, task: str, recorded: Sequence[Record]) -> dict[str, str]:
    """The stand-ins in the records of this task that belong to the paper of the claim `name`."""
    stand_ins = {}
    for record in recorded:
        is_same_paper = (record.provenance["study"] == "song") == (name in song.CLAIMS)
        if record.paper_task == task and is_same_paper:
            stand_ins.update(record.provenance["stand_ins"])
    return stand_ins


def _value_in(decision: Decision, check: Check) -> float:
    """The value that the same check has in another decision, or NaN."""
    values = {other.measure: other.value for other in decision.checks}
    return values.get(check.measure, math.nan)


def _spread(check: Check, by_seed: Mapping[int, Decision]) -> tuple[float, float]:
    """The lowest and the highest value of a check on any one of its seeds."""
    seeds = check.among.seeds if check.among else by_seed
    values = pd.Series([_value_in(by_seed[seed], check) for seed in seeds], dtype=float)
    return values.min(), values.max()


def _finding(name: str, evidence: Evidence) -> Finding:
    """The decision on one claim, beside those on each seed alone and on the paper's numbers."""
    claim = CLAIMS[name]
    ours = decide(claim, evidence)
    seeds = evidence.seeds_read() if ours.checks else []
    by_seed = {seed: decide(claim, evidence.of_seeds([seed])) for seed in seeds}
    paper = decide(claim, Evidence(paper_tables(), evidence.task))
    # Where we have no figures, the paper's can still be shown.
    checks = ours.checks or [replace(check, value=math.nan) for check in paper.checks]
    return Finding(
        claim=name,
        task=evidence.used(evidence.task),
        verdict=ours.verdict,
        checks=checks,
        spreads=[_spread(check, by_seed) for check in checks],
        paper=[_value_in(paper, check) for check in checks],
        seeds=len(seeds),
        agreeing=[decision.verdict for decision in by_seed.values()].count(AGREES),
        stand_ins=evidence.stand_ins,
        reason=ours.reason,
    )


def _findings(
    name: str, tables: Mapping[str, pd.DataFrame], recorded: Sequence[Record]
) -> list[Finding]:
    """The findings on one claim: for the paper's tasks, and for others that can decide it."""

    def on(task: str) -> Finding:
        return _finding(name, Evidence(tables, task, _stand_ins(name, task, recorded)))

    claim = CLAIMS[name]
    recorded_tasks = dict.fromkeys(record.paper_task for record in recorded)
    others = []
    if claim.tasks != song.TINY:  # those claims are about the harder task, and no other
        candidates = [on(task) for task in recorded_tasks if task not in PAPER_TASKS]
        others = [finding for finding in candidates if finding.checks]
    if others:
        return [on(task) for task in claim.tasks if task in recorded_tasks] + others
    return [on(task) for task in claim.tasks]


def verdicts(folder: str | Path | None = None, *, chapter: str | None = None) -> list[Finding]:
    """The verdict on each claim, for each of its tasks.

    Seeds that differ in their settings, their data or their kind of device are refused.

    Args:
        folder: One profile's records, such as ``results/laptop``. By default, the book's own.
        chapter: Keep only the claims that this notebook tests.
    """
    recorded = records.in_folder(Path(folder or comparison.our_folder() / "laptop"))
    tables = _tables(recorded)
    findings = []
    for name, claim in CLAIMS.items():
        if chapter in (None, claim.chapter):
            findings += _findings(name, tables, recorded)
    return findings


def profile_verdicts(
    profile: str,
    *,
    results: Path | None,
    check_profile: Callable[[str], object],
    say: Callable[[str], None],
) -> list[Finding]:
    """The `verdicts` on the records of a profile.

    Args:
        profile: Its name, or the path of its file.
        results: The folder that holds a folder for each profile. By default the reader's own, or
            the book's if the reader has no records of this profile.
        check_profile: Raises if there is no such profile. It is asked only if there are no records.
        say: Is told which records are read.
    """
    name = Path(profile).stem
    roots = [results] if results else [comparison.readers_folder(), comparison.our_folder()]
    for root in roots:
        if any((root / name).glob("*.json")):
            say(f"Reading the records in {root / name}")
            return verdicts(root / name)

    check_profile(profile)
    if results:
        raise ValueError(f"There are no records in {results / name}.")
    say(f"There are no records yet. Run: oodlib reproduce --profile {profile}")
    return verdicts(comparison.our_folder() / name)

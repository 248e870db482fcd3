"""From a folder of records to a verdict on each claim and task."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pandas as pd

from oodlib.results import comparison, published, records
from oodlib.results.claims import abbasi, song
from oodlib.results.claims.evidence import Check, Claim, Evidence, NotTested

CLAIMS: dict[str, Claim] = abbasi.CLAIMS | song.CLAIMS
AGREES, DISAGREES, NOT_TESTED = "agrees", "disagrees", "not tested"
PAPER_TASKS = {"moons", *abbasi.ALL, *song.TINY}


@dataclass(frozen=True)
class Finding:
    """The verdict on one claim for one task.

    Attributes:
        claim: "A1" to "S15".
        task: The task that was used, under its own name if it is a stand-in.
        verdict: "agrees", "disagrees" or "not tested".
        checks: The criterion's conditions, on the means over the seeds.
        spreads: For each check, its lowest and highest value on a single seed.
        paper: For each check, its value on the paper's numbers, or NaN.
        seeds: The fewest seeds that any of its tables had. The criteria ask for three.
        agreeing: How many of those seeds agree by themselves.
        stand_ins: For each missing set, the one used in its place.
        reason: Why it was not tested.
    """

    claim: str
    task: str
    verdict: str
    checks: Sequence[Check]
    spreads: Sequence[tuple[float, float]]
    paper: Sequence[float]
    seeds: int
    agreeing: int
    stand_ins: Mapping[str, str]
    reason: str


def decide(claim: Claim, evidence: Evidence) -> tuple[str, list[Check], str]:
    """The verdict, the checks behind it, and why it was not tested. One failed check decides."""
    try:
        checks = claim.criterion(evidence)
    except NotTested as reason:
        return NOT_TESTED, [], str(reason)
    outcomes = [check.holds for check in checks]
    if False in outcomes:
        return DISAGREES, checks, ""
    if None in outcomes:
        return NOT_TESTED, checks, "there are too few sets, or no values, for one of its checks"
    return AGREES, checks, ""


@cache
def paper_tables() -> dict[str, pd.DataFrame]:
    """The published numbers, as a criterion reads them."""
    tables = {
        name: pd.concat([published.published(name, study) for study in ("abbasi", "sound")])
        for name in published.READERS
    }
    return {name: table.assign(paper_task=table["task"]) for name, table in tables.items()}


def _tables(found: Sequence[records.Record]) -> dict[str, pd.DataFrame]:
    """Each experiment's records in one table. Seeds that differ in more than that are refused."""
    tables = defaultdict(list)
    firsts: dict[tuple[str, str], dict] = {}
    for record in found:
        about = record.provenance
        settings = about["settings"] | {"seed": 0, "stand_ins": about["stand_ins"]}
        first = firsts.setdefault((about["experiment"], record.paper_task), settings)
        if changed := [
            name for name in settings.keys() & first.keys() if settings[name] != first[name]
        ]:
            raise ValueError(
                f"The seeds of {about['experiment']} on {about['task']} differ in "
                f"{', '.join(sorted(changed))}. Run oodlib reproduce again for all of them."
            )
        tables[about["experiment"]].append(record.table.assign(paper_task=record.paper_task))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}


def _find(name: str, task: str, tables: Mapping, found: Sequence[records.Record]) -> Finding:
    claim = CLAIMS[name]
    own = [r.provenance for r in found if r.paper_task == task]
    own = [about for about in own if (about["study"] == "song") == (name in song.CLAIMS)]
    stand_ins = {wanted: used for about in own for wanted, used in about["stand_ins"].items()}
    evidence = Evidence(tables, task, stand_ins)
    verdict, checks, reason = decide(claim, evidence)

    seed_sets = [set(tables[e]["seed"][tables[e]["paper_task"] == on]) for e, on in evidence.read]
    seeds = sorted(set.intersection(*seed_sets)) if seed_sets and checks else []
    alone = [decide(claim, evidence.of_seed(seed)) for seed in seeds]
    values = pd.DataFrame([[c.value for c in each] for _, each, _ in alone if each], dtype=float)
    on_paper = decide(claim, Evidence(paper_tables(), task))[1]
    checks = checks or [replace(check, value=math.nan) for check in on_paper]
    values = values.reindex(columns=range(len(checks)))
    return Finding(
        name,
        stand_ins.get(task, task),
        verdict,
        checks,
        list(zip(values.min(), values.max(), strict=True)),
        [check.value for check in on_paper] or [math.nan] * len(checks),
        len(seeds),
        sum(each[0] == AGREES for each in alone),
        stand_ins,
        reason,
    )


def folder_of(profile: str) -> Path:
    """The reader's records of a profile if there are any, and otherwise ours."""
    theirs = comparison.readers_folder() / Path(profile).stem
    return theirs if any(theirs.glob("*.json")) else comparison.our_folder() / Path(profile).stem


def verdicts(folder: str | Path | None = None, *, chapter: str | None = None) -> list[Finding]:
    """The verdict on each claim, for each of its tasks.

    Args:
        folder: One profile's records, such as ``results/laptop``. By default, the book's own.
        chapter: Keep only the claims that this notebook tests.
    """
    found = records.in_folder(Path(folder or comparison.our_folder() / "laptop"))
    tables, recorded = _tables(found), dict.fromkeys(record.paper_task for record in found)
    findings = []
    for name, claim in CLAIMS.items():
        if chapter in (None, claim.chapter):
            usual = [_find(name, task, tables, found) for task in claim.tasks]
            # Another task counts where its records can decide the claim.
            others = [_find(name, t, tables, found) for t in recorded if t not in PAPER_TASKS]
            others = [f for f in others if f.checks and claim.tasks != song.TINY]
            tried = [f for f, task in zip(usual, claim.tasks, strict=True) if task in recorded]
            findings += tried + others if others else usual
    return findings

"""The verdicts on the papers' claims, in words. The command prints them, and `plots` draws them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from oodlib.data.named.catalogue import entry
from oodlib.results.claims import CLAIMS, song
from oodlib.results.claims.evidence import Check, SeedGroup
from oodlib.results.claims.judging import AGREES, DISAGREES, INCONCLUSIVE, NOT_TESTED, Finding
from oodlib.results.pooling import listed, name_seeds

MOST_DIGITS = 6  # a check compares no more than these
OUTCOMES = {
    "every": "held on every task that gave a verdict",
    "some": "held on some tasks only",
    "none": "did not hold",
    "inconclusive": "stayed inconclusive",
    "untested": "could not be tested",
}


def _number(value: float, check: Check) -> str:
    """A value of this check, with more digits where rounding would carry it across the limit."""
    if math.isnan(value):
        return "–"
    digits = check.digits
    while digits < MOST_DIGITS and check.is_met_by(round(value, digits)) != check.is_met_by(value):
        digits += 1
    return f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _seed_group(group: SeedGroup) -> str:
    """Which seeds these are, and which sets they chose."""
    choices = " and ".join(f"{entry(name).title} as {role}" for role, name in group.chosen.items())
    return f"{name_seeds(group.seeds)}, with {choices}"


def figures(finding: Finding) -> list[dict[str, str]]:
    """Each check in words: what it measures and needs, the paper's figure, ours, and our spread."""
    in_words = CLAIMS[finding.claim].in_words
    texts = []
    for check, paper, spread in zip(finding.checks, finding.paper, finding.spreads, strict=True):
        low, high = (_number(end, check) for end in spread)
        among = f" ({_seed_group(check.among)})" if check.among else ""
        text = {
            "measure": check.measure + among,
            "needs": f"{check.relation}\N{NO-BREAK SPACE}{check.bound:g}",
            "paper": in_words if in_words and math.isnan(paper) else _number(paper, check),
            "ours": _number(check.value, check),
            "spread": "" if low == high else f"{low} to {high}",
        }
        texts.append(text)
    return texts


def is_provisional(finding: Finding) -> bool:
    """Whether it has too few seeds. A claim of Song's may rest on one run of a strong network."""
    enough = 3 if finding.claim not in song.CLAIMS or CLAIMS[finding.claim].study == "robust" else 1
    return finding.verdict in (AGREES, DISAGREES) and finding.seeds < enough


def seeds(finding: Finding) -> str:
    """How many of a verdict's seeds agree, and what is lacking."""
    if finding.verdict == NOT_TESTED:
        return finding.reason
    text = f"{finding.agreeing} of {finding.seeds} seeds agree" if finding.seeds > 1 else "one seed"
    if is_provisional(finding):
        text += ", so provisional"
    if finding.verdict == INCONCLUSIVE:
        text += f"; {finding.reason}"
    if any(check.among for check in finding.checks):
        text += "; each choice of set is judged apart"
    return text


def stand_ins(findings: Sequence[Finding]) -> str:
    """Sentences that name every stand-in behind these verdicts."""
    return substitutions(dict(pair for finding in findings for pair in finding.stand_ins.items()))


def substitutions(used: Mapping[str, str]) -> str:
    """A sentence for each set that is `used` in the place of others. Each starts with a space."""
    sentences = ""
    for stand_in in dict.fromkeys(used.values()):
        wanted = " and ".join(entry(name).title for name in used if used[name] == stand_in)
        sentences += f" {entry(stand_in).title} stands in for {wanted}."
    return sentences


def by_claim(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Each claim's findings, one for each task."""
    grouped: dict[str, list[Finding]] = {}
    for finding in findings:
        grouped.setdefault(finding.claim, []).append(finding)
    return grouped


def tally(findings: Sequence[Finding]) -> str:
    """A sentence that counts the claims by their verdicts over all of their tasks."""
    counts: Counter[str] = Counter()
    for of_claim in by_claim(findings).values():
        verdicts = {finding.verdict for finding in of_claim}
        if AGREES in verdicts:
            counts["some" if DISAGREES in verdicts else "every"] += 1
        elif DISAGREES in verdicts:
            counts["none"] += 1
        else:
            counts["inconclusive" if INCONCLUSIVE in verdicts else "untested"] += 1
    parts = [f"{counts[kind]} {words}" for kind, words in OUTCOMES.items() if counts[kind]]
    sentence = f"Of {counts.total()} claims, {listed(parts) or 'none is here'}."
    if any(map(is_provisional, findings)):
        sentence += " Some rest on fewer than three seeds, and are provisional."
    return sentence


# For the command line


def as_json(finding: Finding) -> dict[str, Any]:
    """A finding as one entry of ``oodlib claims --json``."""
    return {
        "claim": finding.claim,
        "task": finding.task,
        "verdict": finding.verdict,
        "outcome": finding.outcome,
        "profile": finding.profile,
        "statement": CLAIMS[finding.claim].statement,
        "checks": figures(finding),
        "seeds": finding.seeds,
        "stand_ins": finding.stand_ins,
        "reason": finding.reason,
    }


def _listed(finding: Finding, whose: str) -> str:
    """The checks' figures, joined by commas. Where none is a number, the first speaks for all."""
    texts = [text[whose] for text in figures(finding)]
    has_numbers = any(map(str.isdigit, "".join(texts)))
    return ", ".join(texts if has_numbers else texts[:1])


def as_line(finding: Finding) -> dict[str, Any]:
    """A finding as one line of ``oodlib claims``."""
    return {
        "claim": finding.claim,
        "task": finding.task,
        "verdict": finding.verdict,
        "paper": _listed(finding, "paper"),
        "ours": _listed(finding, "ours"),
        "note": seeds(finding),
        "statement": CLAIMS[finding.claim].statement,
    }

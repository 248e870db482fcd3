"""The verdicts on the papers' claims, as text and as HTML."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from html import escape
from typing import Any

from oodlib.plots.notebook import substitutions
from oodlib.plots.tables import BLANK, Html
from oodlib.plots.vocabulary import title
from oodlib.results.claims import CLAIMS, song
from oodlib.results.claims.evidence import Check, SeedGroup
from oodlib.results.claims.judging import AGREES, DISAGREES, INCONCLUSIVE, NOT_TESTED, Finding
from oodlib.results.pooling import name_seeds

MARKS = {AGREES: "✓", DISAGREES: "✗", INCONCLUSIVE: "?", NOT_TESTED: "–"}


@dataclass(frozen=True)
class CheckText:
    """One check in words: what it measures and needs, the paper's figure, ours, and our spread."""

    measure: str
    needs: str
    paper: str
    ours: str
    spread: str


def _number(value: float, digits: int) -> str:
    if math.isnan(value):
        return BLANK
    rounded = round(value, digits) + 0.0  # + 0.0 turns -0 into 0
    return f"{rounded:.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _in_words(group: SeedGroup) -> str:
    choices = " and ".join(f"{title(name)} as {role}" for role, name in group.chosen.items())
    return f"{name_seeds(group.seeds)}, with {choices}"


def figures(finding: Finding) -> list[CheckText]:
    """Each of a finding's checks, in words."""
    in_words = CLAIMS[finding.claim].in_words
    texts = []
    for check, paper, spread in zip(finding.checks, finding.paper, finding.spreads, strict=True):
        low, high = (_number(end, check.digits) for end in spread)
        text = CheckText(
            measure=check.measure,
            needs=f"{check.relation}\N{NO-BREAK SPACE}{check.bound:g}",
            paper=in_words if in_words and math.isnan(paper) else _number(paper, check.digits),
            ours=_number(check.value, check.digits),
            spread="" if low == high else f"{low} to {high}",
        )
        texts.append(text)
    return texts


def _is_provisional(finding: Finding) -> bool:
    """Whether it has too few seeds. A claim of Song's may rest on one run of a strong network."""
    enough = 3 if finding.claim not in song.CLAIMS or CLAIMS[finding.claim].study == "robust" else 1
    return finding.verdict in (AGREES, DISAGREES) and finding.seeds < enough


def seeds(finding: Finding) -> str:
    """Which records a verdict is from, how many of their seeds agree, and what is lacking."""
    if finding.verdict == NOT_TESTED:
        return finding.reason
    text = f"{finding.agreeing} of {finding.seeds} seeds agree" if finding.seeds > 1 else "one seed"
    text = f"{finding.profile} records; {text}"
    if _is_provisional(finding):
        text += ", so provisional"
    if finding.verdict == INCONCLUSIVE:
        text += f"; {finding.reason}"
    if any(check.among for check in finding.checks):
        text += "; each choice of set is judged apart"
    return text


def stand_ins(findings: Sequence[Finding]) -> str:
    """Sentences that name every stand-in behind these verdicts."""
    used: dict[str, str] = {}
    for finding in findings:
        used.update(finding.stand_ins)
    return substitutions(used)


def _by_claim(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    by_claim: dict[str, list[Finding]] = {}
    for finding in findings:
        by_claim.setdefault(finding.claim, []).append(finding)
    return by_claim


def tally(findings: Sequence[Finding]) -> str:
    """A sentence that counts the claims by their verdicts over all of their tasks."""
    counts: Counter[str] = Counter()
    for of_claim in _by_claim(findings).values():
        verdicts = {finding.verdict for finding in of_claim}
        if AGREES in verdicts:
            counts["some" if DISAGREES in verdicts else "every"] += 1
        elif DISAGREES in verdicts:
            counts["none"] += 1
        else:
            counts["inconclusive" if INCONCLUSIVE in verdicts else "untested"] += 1
    sentence = (
        f"Of {counts.total()} claims, {counts['every']} held on every task with a conclusive test, "
        f"{counts['some']} on some and {counts['none']} on none; {counts['inconclusive']} are "
        f"inconclusive, and {counts['untested']} could not be tested."
    )
    if any(_is_provisional(finding) for finding in findings):
        sentence += " Some rest on fewer than three seeds, and are provisional."
    return sentence


# For the command line


def as_json(finding: Finding) -> dict[str, Any]:
    """A finding as one entry of ``oodlib claims --json``."""
    checks = []
    for check, text in zip(finding.checks, figures(finding), strict=True):
        if check.among:
            text = replace(text, measure=f"{text.measure} ({_in_words(check.among)})")
        checks.append(asdict(text))
    return {
        "claim": finding.claim,
        "task": finding.task,
        "verdict": finding.verdict,
        "outcome": finding.outcome,
        "profile": finding.profile,
        "statement": CLAIMS[finding.claim].statement,
        "checks": checks,
        "seeds": finding.seeds,
        "stand_ins": finding.stand_ins,
        "reason": finding.reason,
    }


def _listed(texts: list[str]) -> str:
    """The checks' figures, joined by commas. Where none is a number, the first speaks for all."""
    has_numbers = any(character.isdigit() for character in "".join(texts))
    return ", ".join(texts if has_numbers else texts[:1])


def as_line(finding: Finding) -> dict[str, Any]:
    """A finding as one line of ``oodlib claims``."""
    texts = figures(finding)
    return {
        "claim": finding.claim,
        "task": finding.task,
        "verdict": finding.verdict,
        "paper": _listed([text.paper for text in texts]),
        "ours": _listed([text.ours for text in texts]),
        "note": seeds(finding),
        "statement": CLAIMS[finding.claim].statement,
    }


# For a page


def _badge(finding: Finding, text: str) -> str:
    css_class = finding.verdict.replace(" ", "-")
    return f'<span class="verdict {css_class}">{MARKS[finding.verdict]} {escape(text)}</span>'


def _footnote(findings: Sequence[Finding]) -> str:
    return f'<p class="stand-ins">{escape(stand_ins(findings))}</p>'


def _task_line(finding: Finding) -> str:
    heading = f"{_badge(finding, finding.verdict)} <b>{escape(title(finding.task))}</b>"
    for wanted, used in finding.stand_ins.items():
        if used == finding.task:
            heading += f" for {escape(title(wanted))}"
    heading += f" <small>{escape(seeds(finding))}</small>"
    return f'<tr class="task"><td colspan="4">{heading}</td></tr>'


def _check_line(check: Check, text: CheckText) -> str:
    ours = escape(text.ours)
    if check.holds is False:
        ours = f"<b>{ours}&nbsp;✗</b>"
    if text.spread:
        ours += f"<br><small>{escape(text.spread)}</small>"
    cells = f"<td>{escape(text.needs)}</td><td>{escape(text.paper)}</td><td>{ours}</td>"
    return f"<tr><th>{escape(text.measure)}</th>{cells}</tr>"


def _check_lines(finding: Finding) -> list[str]:
    """A line for each check. Seeds that are judged apart each have a heading over theirs."""
    lines = []
    group = None
    for check, text in zip(finding.checks, figures(finding), strict=True):
        if check.among and check.among != group:
            group = check.among
            heading = escape(f"On {_in_words(group)}")
            lines.append(f'<tr class="seeds"><td colspan="4">{heading}</td></tr>')
        lines.append(_check_line(check, text))
    return lines


def _claim_table(findings: Sequence[Finding]) -> str:
    lines = []
    if any(finding.checks for finding in findings):
        lines.append('<tr class="heading"><th></th><th>Needs</th><th>Paper</th><th>Ours</th></tr>')
    for finding in findings:
        lines.append(_task_line(finding))
        lines += _check_lines(finding)
    return f"<table>{''.join(lines)}</table>"


def _claim_block(name: str, findings: Sequence[Finding], *, links: bool) -> str:
    claim = CLAIMS[name]
    paper = "Song" if name in song.CLAIMS else "Abbasi"
    statement = f"<b>{name}. {escape(claim.statement)}</b> <small>{paper}, {claim.source}.</small>"
    table = _claim_table(findings)
    if not links:
        return f'<div class="claim"><p>{statement}</p>{table}</div>'
    link = f'<a href="{claim.chapter}.html#what-held">Chapter</a>'
    footnote = _footnote(findings)
    return f'<div class="claim" id="{name}"><p>{statement} {link}</p>{table}{footnote}</div>'


def claims(findings: Sequence[Finding], *, links: bool = False) -> Html:
    """Each claim with its verdicts and their figures.

    With `links`, each stands alone: it links to its chapter, and names its own stand-ins.
    """
    if not findings:
        return Html("<p>There are no verdicts here.</p>")
    blocks = [_claim_block(name, own, links=links) for name, own in _by_claim(findings).items()]
    if not links:
        blocks.append(_footnote(findings))
    return Html("".join(blocks))


def scoreboard(findings: Sequence[Finding]) -> Html:
    """A line for each claim, with a mark for each task. It links to `claims` on the same page."""
    lines = []
    for name, of_claim in _by_claim(findings).items():
        marks = " ".join(_badge(finding, title(finding.task)) for finding in of_claim)
        text = f'<a href="#{name}">{name}</a> {escape(CLAIMS[name].statement)}'
        lines.append(f"<tr><th>{text}</th><td>{marks}</td></tr>")
    table = f'<table class="scoreboard">{"".join(lines)}</table>'
    return Html(f"<p>{escape(tally(findings))}</p>{table}{_footnote(findings)}")

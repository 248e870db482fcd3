"""The verdicts on the papers' claims, as text and as HTML."""

import math
from collections import Counter
from collections.abc import Sequence
from html import escape
from itertools import groupby

from oodlib.plots.notebook import substitutions
from oodlib.plots.tables import Html
from oodlib.plots.vocabulary import title
from oodlib.results.claims import CLAIMS
from oodlib.results.claims.judging import AGREES, DISAGREES, NOT_TESTED, Finding

MARKS = {AGREES: "✓", DISAGREES: "✗", NOT_TESTED: "–"}
ENOUGH_SEEDS = 3


def _number(value: float, digits: int) -> str:
    return (
        "–" if math.isnan(value) else f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")
    )


def figures(finding: Finding) -> list[dict[str, str]]:
    """For each check: what it measures and needs, the paper's figure, ours, and our spread."""
    lines = []
    for check, paper, (low, high) in zip(
        finding.checks, finding.paper, finding.spreads, strict=True
    ):
        in_words = CLAIMS[finding.claim].in_words if math.isnan(paper) else ""
        ends = dict.fromkeys(_number(end, check.digits) for end in (low, high))
        lines.append(
            {
                "measure": check.measure,
                "needs": f"{check.relation}\N{NO-BREAK SPACE}{check.bound:g}",
                "paper": in_words or _number(paper, check.digits),
                "ours": _number(check.value, check.digits),
                "spread": " to ".join(ends) if len(ends) > 1 else "",
            }
        )
    return lines


def seeds(finding: Finding) -> str:
    """How many seeds agree, and whether there are enough of them."""
    if finding.verdict == NOT_TESTED:
        return finding.reason
    text = f"{finding.agreeing} of {finding.seeds} seeds agree" if finding.seeds > 1 else "one seed"
    return text + ", so provisional" * (finding.seeds < ENOUGH_SEEDS)


def stand_ins(findings: Sequence[Finding]) -> str:
    """Sentences that name every stand-in behind these verdicts."""
    return substitutions({k: v for finding in findings for k, v in finding.stand_ins.items()})


def _badge(finding: Finding, text: str) -> str:
    kind = finding.verdict.replace(" ", "-")
    return f'<span class="verdict {kind}">{MARKS[finding.verdict]} {escape(text)}</span>'


def _footnote(findings: Sequence[Finding]) -> str:
    return f'<p class="stand-ins">{escape(stand_ins(findings))}</p>'


def _task(finding: Finding) -> str:
    heading = f"{_badge(finding, finding.verdict)} <b>{escape(title(finding.task))}</b>"
    replaced = [title(wanted) for wanted, used in finding.stand_ins.items() if used == finding.task]
    heading += "".join(f" for {escape(name)}" for name in replaced)
    heading += f" <small>{escape(seeds(finding))}</small>"
    lines = [f'<tr class="task"><td colspan="4">{heading}</td></tr>']
    for check, line in zip(finding.checks, figures(finding), strict=True):
        cells = {name: escape(text) for name, text in line.items()}
        ours = f"<b>{cells['ours']}&nbsp;✗</b>" if check.holds is False else cells["ours"]
        ours += f"<br><small>{cells['spread']}</small>" * bool(cells["spread"])
        row = "".join(f"<td>{text}</td>" for text in (cells["needs"], cells["paper"], ours))
        lines.append(f"<tr><th>{cells['measure']}</th>{row}</tr>")
    return "".join(lines)


def claims(findings: Sequence[Finding], *, links: bool = False) -> Html:
    """Each claim with its verdicts and their figures.

    With `links`, each stands alone: it links to its chapter, and names its own stand-ins.
    """
    parts = []
    for name, group in groupby(findings, lambda finding: finding.claim):
        claim, own = CLAIMS[name], list(group)
        link = f' <a href="{claim.chapter}.html#what-held">Chapter</a>' * links
        paper = "Abbasi" if name.startswith("A") else "Song"
        heading = "".join(f"<th>{text}</th>" for text in ("", "Needs", "Paper", "Ours"))
        heading = f'<tr class="heading">{heading}</tr>' * any(f.checks for f in own)
        anchor = f' id="{name}"' * links
        parts.append(
            f'<div class="claim"{anchor}><p><b>{name}. {escape(claim.statement)}</b> '
            f"<small>{paper}, {claim.source}.</small>{link}</p>"
            f"<table>{heading}{''.join(map(_task, own))}</table>{_footnote(own) * links}</div>"
        )
    if not parts:
        return Html("<p>There are no verdicts here.</p>")
    return Html("".join(parts) + _footnote(findings) * (not links))


def tally(findings: Sequence[Finding]) -> str:
    """A sentence that counts the claims by their verdicts over all of their tasks."""
    kinds: Counter[frozenset[str]] = Counter()
    for _, group in groupby(findings, lambda finding: finding.claim):
        kinds[frozenset(finding.verdict for finding in group) - {NOT_TESTED}] += 1
    agree, disagree, mixed, untested = (
        kinds[frozenset(key)] for key in ([AGREES], [DISAGREES], [AGREES, DISAGREES], [])
    )
    fewest = min((f.seeds for f in findings if f.verdict != NOT_TESTED), default=ENOUGH_SEEDS)
    return (
        f"Of {kinds.total()} claims, {agree} held on every task tested, {mixed} on some tasks "
        f"and {disagree} on none; {untested} could not be tested."
        + f" Some rest on fewer than {ENOUGH_SEEDS} seeds, and are provisional."
        * (fewest < ENOUGH_SEEDS)
    )


def scoreboard(findings: Sequence[Finding]) -> Html:
    """A line for each claim, with a mark for each task. It links to `claims` on the same page."""
    lines = []
    for name, group in groupby(findings, lambda finding: finding.claim):
        marks = " ".join(_badge(finding, title(finding.task)) for finding in group)
        text = f'<a href="#{name}">{name}</a> {escape(CLAIMS[name].statement)}'
        lines.append(f"<tr><th>{text}</th><td>{marks}</td></tr>")
    return Html(
        f'<p>{escape(tally(findings))}</p><table class="scoreboard">{"".join(lines)}</table>'
        + _footnote(findings)
    )

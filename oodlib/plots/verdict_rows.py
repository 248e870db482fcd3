"""The verdicts on a page: a row for each claim, which unfolds to show its checks."""

import re
from collections.abc import Sequence
from html import escape

from oodlib.plots import verdict_pictures
from oodlib.plots.markup import Html, web_file
from oodlib.plots.vocabulary import title
from oodlib.results.claims import CLAIMS, song, wording
from oodlib.results.claims.judging import Finding
from oodlib.results.claims.wording import tally

MARKS = {"agrees": "✓", "disagrees": "✗", "inconclusive": "?", "not tested": "–"}

#: The Glossary's entries for words of the claims.
TERMS = (
    "A-CNN",
    "adversarial training",
    "AUROC",
    "budget",
    "calibrated network",
    "candidate",
    "CD",
    "CR",
    "end-to-end attack",
    "features",
    "FGS",
    "FPR",
    "ID",
    "natural set",
    "OOD",
    "outliers",
    "OW-TSR",
    "P",
    "protective",
    "rank correlation",
    "rejection rate",
    "robust network",
    "SE",
    "vanilla network",
)
OUTSIDE_ITS_RANGE = (
    "Ours is worked out from the means over the seeds. It lies outside this range because each "
    "seed picks its own best or worst case."
)
OUTSIDE_ITS_INTERVAL = (
    "Ours lies outside its interval because it is the most extreme of many noisy values, and "
    "drawing them anew tends to make one more extreme still. The verdict must hold for both."
)


def _linked(text: str) -> str:
    """The first use of each term leads to the Glossary."""
    for term in TERMS:
        address = f"../book/glossary.html#term-{term.replace(' ', '-')}"
        link = rf'<a class="term" href="{address}">\g<0></a>'
        text = re.sub(rf"(?i)(?<![\w-]){term}(?![\w-])", link, text, count=1)
    return text


def _badge(finding: Finding) -> str:
    star = "*" if wording.is_provisional(finding) else ""
    return f'<span class="verdict">{MARKS[finding.verdict]} {finding.verdict}{star}</span>'


def _lane(finding: Finding) -> str:
    """A task's name, its picture and its verdict, side by side."""
    return (
        f'<span class="lane {finding.verdict}"><span class="task">{escape(title(finding.task))}'
        f"</span>{verdict_pictures.picture(finding)}{_badge(finding)}</span>"
    )


def _notes(finding: Finding, place: int) -> str:
    """What a reader needs besides the figures, to make sense of one check."""
    check = finding.checks[place]
    notes = []
    if check.holds is not None:  # or else its sets, if it has any, are the paper's
        notes += [
            f"{role[0].upper()}{role[1:]}: {title(name)}." for role, name in check.sets.items()
        ]
    if len(finding.checks) > 1 and place == verdict_pictures.deciding_check(finding):
        notes.append("The picture shows this check.")
    value, low, high = (round(x, check.digits) for x in [check.value, *finding.spreads[place]])
    if value < low or value > high:
        notes.append(OUTSIDE_ITS_RANGE if finding.seeds > 1 else OUTSIDE_ITS_INTERVAL)
    return " ".join(notes)


def _evidence(finding: Finding) -> str:
    """One task's verdict, the reason for it, and its checks."""
    opening = (
        f'<p class="{finding.verdict}"><b>{escape(title(finding.task))}</b> {_badge(finding)} '
        f"({escape(wording.seeds(finding))})</p>"
    )
    spread_name = "single seeds" if finding.seeds > 1 else "95% interval"
    rows = ""
    for place, text in enumerate(wording.figures(finding)):
        measure, needs, paper, ours, spread = map(escape, text.values())
        if finding.checks[place].holds is False:
            ours = f"<b>{ours}&nbsp;✗</b>"
        if spread:
            ours += f"<br><small>{spread_name}: {spread}</small>"
        rows += (
            f"<tr><th>{measure}<br><small>{escape(_notes(finding, place))}</small></th>"
            f"<td>{needs}</td><td>{paper}</td><td>{ours}</td></tr>"
        )
    headings = '<tr class="heading"><th>Check</th><th>Needs</th><th>Paper</th><th>Ours</th></tr>'
    return f"{opening}<table>{headings}{rows}</table>" if rows else opening


def claims(findings: Sequence[Finding], *, links: bool = False) -> Html:
    """A row for each claim, with a picture and a verdict for each task. It unfolds to the checks.

    With `links`, the rows are grouped by paper, and lead to their chapters and to the Glossary.
    """
    if not findings:
        return Html("<p>There are no verdicts here.</p>")
    key = verdict_pictures.KEY
    if any(map(wording.is_provisional, findings)):
        key += " * provisional: fewer than three seeds."
    rows = f'<p class="key">{key} Open a row for its checks.</p>'
    previous_authors = None
    for name, own in wording.by_claim(findings).items():
        claim = CLAIMS[name]
        authors = "Song et al." if name in song.CLAIMS else "Abbasi et al."
        statement = escape(claim.statement)
        origin = escape(f"From {claim.source} of {authors}{wording.stand_ins(own)}")
        if links:
            statement = _linked(statement)
            origin += f' <a href="{claim.chapter}.html#what-held">Read the chapter</a>.'
            if authors != previous_authors:
                rows += f'<p class="authors">{authors}</p>'
        previous_authors = authors
        rows += (
            f'<details class="claim" id="{name}"><summary><b>{name}</b> '
            f'<span class="statement">{statement} <small>{escape(claim.remark)}</small></span>'
            f'<span class="lanes">{"".join(map(_lane, own))}</span></summary>'
            f'<div class="checks">{"".join(map(_evidence, own))}'
            f'<p class="basis">{origin}</p></div></details>'
        )
    return Html(f'<style>{web_file("verdicts.css")}</style><div class="claims">{rows}</div>')


def scoreboard(findings: Sequence[Finding]) -> Html:
    """The `tally`, and below it the `claims` with their links."""
    return Html(f"<p>{escape(tally(findings))}</p>{claims(findings, links=True)}")

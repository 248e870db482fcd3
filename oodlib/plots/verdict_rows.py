"""The verdicts on a page: a row for each claim, which unfolds to show its checks."""

import math
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from oodlib.plots import verdict_pictures, verdicts
from oodlib.plots.tables import Html
from oodlib.plots.vocabulary import title
from oodlib.results.claims import CLAIMS, song
from oodlib.results.claims.judging import AGREES, DISAGREES, INCONCLUSIVE, NOT_TESTED, Finding

MARKS = {AGREES: "✓", DISAGREES: "✗", INCONCLUSIVE: "?", NOT_TESTED: "–"}

#: Words of the claims and their checks, in lower case, with the Glossary's entry for each.
TERMS = {
    "a-cnn": "A-CNN",
    "adversarial training": "adversarial-training",
    "auroc": "AUROC",
    "black-box": "black-box-attack",
    "budget": "budget",
    "c100*": "C100",
    "calibrated network": "calibrated-network",
    "candidate": "candidate",
    "cd": "CD",
    "corruptions": "corruption",
    "cr": "CR",
    "detectors": "detector",
    "end-to-end attack": "end-to-end-attack",
    "features": "features",
    "fgs": "FGS",
    "fpr": "FPR",
    "id": "ID",
    "natural set": "natural-set",
    "ood": "OOD",
    "outliers": "outliers",
    "ow-tsr": "OW-TSR",
    "p": "P",
    "protective": "protective",
    "rank correlation": "rank-correlation",
    "rejection rate": "rejection-rate",
    "robust network": "robust-network",
    "se": "SE",
    "vanilla network": "vanilla-network",
}
TERM = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, TERMS))})(?![\w-])", re.IGNORECASE)
OUTSIDE_ITS_RANGE = (
    "Ours is worked out from the means over the seeds. It lies outside this range because each "
    "seed picks its own best or worst case."
)
OUTSIDE_ITS_INTERVAL = (
    "Ours lies outside its interval because it is the most extreme of many noisy values, and "
    "drawing them anew tends to make one more extreme still. The verdict must hold for both."
)


def _prose(text: str, *, links: bool) -> str:
    """Our own words as markup. With `links`, the first use of each term leads to the Glossary."""
    unlinked = dict(TERMS) if links else {}

    def link(words: re.Match[str]) -> str:
        entry = unlinked.pop(words[0].lower(), None)
        if entry is None:
            return words[0]
        return f'<a class="term" href="../book/glossary.html#term-{entry}">{words[0]}</a>'

    return TERM.sub(link, escape(text))


def _class_of(finding: Finding) -> str:
    return finding.verdict.replace(" ", "-")


def _badge(finding: Finding) -> str:
    star = "*" if verdicts.is_provisional(finding) else ""
    return f'<span class="verdict">{MARKS[finding.verdict]} {finding.verdict}{star}</span>'


def _lane(finding: Finding) -> str:
    """A task's name, its picture and its verdict, side by side."""
    task = f'<span class="task">{escape(title(finding.task))}</span>'
    parts = task + verdict_pictures.picture(finding) + _badge(finding)
    return f'<span class="lane {_class_of(finding)}">{parts}</span>'


def _notes(finding: Finding, place: int) -> list[str]:
    """What a reader needs besides the figures, to make sense of one check."""
    check = finding.checks[place]
    notes = []
    if len(finding.checks) > 1 and place == verdict_pictures.deciding_check(finding):
        notes.append("The picture shows this check.")
    if math.isnan(check.value):  # its sets, if it has any, are the paper's
        return notes
    notes += [f"{role[0].upper()}{role[1:]}: {title(name)}." for role, name in check.sets.items()]
    low, high = (round(end, check.digits) for end in finding.spreads[place])
    value = round(check.value, check.digits)
    if value < low or value > high:
        notes.append(OUTSIDE_ITS_RANGE if finding.seeds > 1 else OUTSIDE_ITS_INTERVAL)
    return notes


def _check_lines(finding: Finding, *, links: bool) -> list[str]:
    """A line for each check. Seeds that are judged apart each have a heading over theirs."""
    lines = []
    group = None
    spread_name = "single seeds" if finding.seeds > 1 else "95% interval"
    for place, text in enumerate(verdicts.figures(finding)):
        check = finding.checks[place]
        if check.among and check.among != group:
            group = check.among
            heading = escape(f"On {verdicts.group_in_words(group)}")
            lines.append(f'<tr class="source"><th colspan="4">{heading}</th></tr>')
        measure = _prose(text.measure, links=links)
        if notes := _notes(finding, place):
            measure += f"<br><small>{escape(' '.join(notes))}</small>"
        ours = f"<b>{text.ours}&nbsp;✗</b>" if check.holds is False else text.ours
        if text.spread:
            ours += f"<br><small>{spread_name}: {text.spread}</small>"
        cells = f"<td>{escape(text.needs)}</td><td>{escape(text.paper)}</td><td>{ours}</td>"
        lines.append(f"<tr><th>{measure}</th>{cells}</tr>")
    return lines


def _evidence(finding: Finding, *, links: bool) -> str:
    """One task's verdict, the reason for it, and its checks."""
    task = f"<b>{escape(title(finding.task))}</b>"
    for wanted, used in finding.stand_ins.items():
        if used == finding.task:
            task += f", in place of {escape(title(wanted))}"
    reason = escape(verdicts.seeds(finding))
    opening = f'<p class="{_class_of(finding)}">{task} {_badge(finding)} ({reason})</p>'
    if not finding.checks:
        return opening
    headings = '<tr class="heading"><th>Check</th><th>Needs</th><th>Paper</th><th>Ours</th></tr>'
    return f"{opening}<table>{headings}{''.join(_check_lines(finding, links=links))}</table>"


def _authors(claim: str) -> str:
    return "Song et al." if claim in song.CLAIMS else "Abbasi et al."


def _row(name: str, findings: Sequence[Finding], *, links: bool) -> str:
    claim = CLAIMS[name]
    statement = f'<span class="statement">{_prose(claim.statement, links=links)}</span>'
    lanes = f'<span class="lanes">{"".join(map(_lane, findings))}</span>'
    origin = escape(f"From {claim.source} of {_authors(name)}{verdicts.stand_ins(findings)}")
    if links:
        origin += f' <a href="{claim.chapter}.html#what-held">Read the chapter</a>.'
    evidence = "".join(_evidence(finding, links=links) for finding in findings)
    anchor = f' id="{name}"' if links else ""
    return (
        f'<details class="claim"{anchor}><summary><b>{name}</b> {statement}{lanes}</summary>'
        f'<div class="checks">{evidence}<p class="origin">{origin}</p></div></details>'
    )


def claims(findings: Sequence[Finding], *, links: bool = False) -> Html:
    """A row for each claim, with a picture and a verdict for each task. It unfolds to the checks.

    With `links`, the rows are grouped by paper, and lead to their chapters and to the Glossary.
    """
    if not findings:
        return Html("<p>There are no verdicts here.</p>")
    key = verdict_pictures.key()
    if any(map(verdicts.is_provisional, findings)):
        key += "<span>* provisional: fewer than three seeds</span> "
    parts = [f'<p class="key">{key}<span>Open a row for its checks.</span></p>']
    authors = None
    for name, own in verdicts.by_claim(findings).items():
        if links and _authors(name) != authors:
            authors = _authors(name)
            parts.append(f'<p class="authors">{authors}</p>')
        parts.append(_row(name, own, links=links))
    style = Path(__file__).with_name("verdicts.css").read_text(encoding="utf-8")
    return Html(f'<style>{style}</style><div class="claims">{"".join(parts)}</div>')


def scoreboard(findings: Sequence[Finding]) -> Html:
    """The `tally`, and below it the `claims` with their links."""
    return Html(f"<p>{escape(verdicts.tally(findings))}</p>{claims(findings, links=True)}")

"""A finding as a small picture: the paper's value and ours, on either side of a check's limit."""

import math
from html import escape

from oodlib.plots.verdicts import figures
from oodlib.results.claims.evidence import Check
from oodlib.results.claims.judging import Finding

WIDTH = 140  # pixels
HEIGHT = 14
LIMIT = WIDTH / 2
CLEARANCE = (
    6  # between a mark's centre and the limit or an edge, so that its side is never in doubt
)


def _known(*values: float) -> list[float]:
    return [value for value in values if not math.isnan(value)]


def deciding_check(finding: Finding) -> int:
    """The place of the check that says most about the verdict.

    That is one that fails throughout its spread, or else one that fails on the mean, or else one
    that fails somewhere. Among equals, it is the first for which the paper has a value.
    """

    def weight(place: int) -> tuple[bool, ...]:
        check = finding.checks[place]
        met = {check.is_met_by(value) for value in _known(check.value, *finding.spreads[place])}
        has_paper = not math.isnan(finding.paper[place])
        return met == {False}, check.holds is False, False in met, has_paper

    return max(range(len(finding.checks)), key=weight)


def _position(value: float, check: Check, reach: float) -> float:
    """Where a value is drawn: right of the limit if it meets the check, and otherwise left."""
    distance = CLEARANCE + (LIMIT - 2 * CLEARANCE) * abs(value - check.bound) / reach
    return round(LIMIT + distance if check.is_met_by(value) else LIMIT - distance, 1)


def _diamond(x: float) -> str:
    return f'<path class="paper" d="M{x} 1l6 6l-6 6l-6-6z"/>'


def _dot(x: float, low: float, high: float) -> str:
    return f'<path class="spread" d="M{low} 7H{high}"/><circle class="ours" cx="{x}" cy="7" r="3"/>'


def _zone(start: float, width: float) -> str:
    area = f'<rect class="zone" x="{start}" y="1" width="{width}" height="{HEIGHT - 2}"/>'
    return f'{area}<path class="limit" d="M{start} 0V{HEIGHT}"/>'


def _svg(shapes: str, width: int, description: str) -> str:
    size = f'width="{width}" height="{HEIGHT}"'
    return f'<svg {size} role="img"><title>{escape(description)}</title>{shapes}</svg>'


def picture(finding: Finding) -> str:
    """The `deciding_check`, on a scale that just holds its values."""
    if not finding.checks:
        return _svg("", WIDTH, "There are no values.")
    place = deciding_check(finding)
    check = finding.checks[place]
    paper = _known(finding.paper[place])
    ours = _known(check.value, *finding.spreads[place])
    reach = max((abs(value - check.bound) for value in paper + ours), default=0) or 1

    shapes = f'<path class="axis" d="M0 7H{WIDTH}"/>{_zone(LIMIT, LIMIT)}'
    if paper:
        shapes += _diamond(_position(paper[0], check, reach))
    if check.holds is not None:
        positions = [_position(value, check, reach) for value in ours]
        shapes += _dot(positions[0], min(positions), max(positions))
    text = figures(finding)[place]
    description = f"{text.measure}. Needs {text.needs}. Paper: {text.paper}. Ours: {text.ours}."
    return _svg(shapes, WIDTH, description)


def key() -> str:
    """What the marks in a `picture` mean."""
    entries = [
        _svg(_diamond(7), 14, "A diamond") + " the paper",
        _svg(_dot(14, 2, 26), 28, "A dot on a bar") + " ours, with its interval",
        _svg(_zone(1, 20), 21, "A shaded zone") + " where the claim holds",
    ]
    return "".join(f"<span>{entry}</span> " for entry in entries)

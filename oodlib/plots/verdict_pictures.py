"""A finding as a small picture: the paper's value and ours, on either side of a check's limit."""

import numpy as np

from oodlib.results.claims.judging import Finding

WIDTH = 140  # pixels
LIMIT = 70
CLEARANCE = 6  # from a mark's centre to the limit or an edge, so that its side is never in doubt
KEY = "◇ the paper. ● our record, with its interval. The claim holds in the shaded half."
BACKGROUND = (
    '<path class="axis" d="M0 7H140"/><rect class="zone" x="70" y="1" width="70" height="12"/>'
    '<path class="limit" d="M70 0V14"/>'
)


def deciding_check(finding: Finding) -> int:
    """The place of the check that says most about the verdict.

    That is one that fails throughout its spread, or else one that fails on the mean, or else one
    that fails somewhere. Among equals, it is the first for which the paper has a value.
    """

    def weight(place: int) -> tuple:
        check = finding.checks[place]
        met = check.outcomes(finding.spreads[place])
        return met == {False}, check.holds is False, False in met, np.isfinite(finding.paper[place])

    return max(range(len(finding.checks)), key=weight)


def picture(finding: Finding) -> str:
    """The `deciding_check`, on a scale that just holds its values. Those that meet it lie right."""
    shapes = ""
    if finding.checks:
        place = deciding_check(finding)
        check = finding.checks[place]
        values = np.array([finding.paper[place], check.value, *finding.spreads[place]])
        distances = abs(values - check.bound)
        scale = (LIMIT - 2 * CLEARANCE) / np.nanmax([*distances, 1e-9])
        sides = [1 if check.is_met_by(value) else -1 for value in values]
        paper, *ours = np.round(LIMIT + sides * (CLEARANCE + scale * distances), 1)
        shapes = BACKGROUND
        if np.isfinite(paper):
            shapes += f'<path class="paper" d="M{paper} 1l6 6l-6 6l-6-6z"/>'
        if check.holds is not None:
            shapes += f'<path class="spread" d="M{np.nanmin(ours)} 7H{np.nanmax(ours)}"/>'
            shapes += f'<circle class="ours" cx="{ours[0]}" cy="7" r="3"/>'
    # The row's table gives the same numbers in words.
    return f'<svg viewBox="0 0 {WIDTH} 14" aria-hidden="true">{shapes}</svg>'

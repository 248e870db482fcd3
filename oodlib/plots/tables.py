"""A results table as formatted HTML."""

import math
from collections.abc import Sequence
from html import escape

import pandas as pd

from oodlib.plots import panels
from oodlib.plots.vocabulary import COLUMNS, metric, title


class Html(str):
    """Markup that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return f'<div class="oodlib tex2jax_ignore mathjax_ignore">{self}</div>'

    def __repr__(self) -> str:
        return "<formatted output>"


def _cell(name: str, value: float, low: float, high: float) -> str:
    digits = metric(name).digits
    if math.isnan(value):
        return "–"
    # Where all inputs agree a bootstrap has no width, and showing that would claim certainty.
    wide = round(low, digits) < round(high, digits)
    between = " to " if low < 0 else "–"
    interval = f"<br><small>{low:.{digits}f}{between}{high:.{digits}f}</small>" if wide else ""
    return f"{value:.{digits}f}{interval}".replace("-", "−")


def _body(part: pd.DataFrame, by: str, across: str, headings: list[str]) -> list[str]:
    means = panels.average(part[part["metric"] != "missing"], list({by, across} - {"metric"}))
    cells = {
        (row[by], row[across]): _cell(row["metric"], row["value"], row["low"], row["high"])
        for row in means.to_dict("records")
    }
    lines = []
    for value in means[by].unique():
        found = "".join(f"<td>{cells.get((value, heading), '–')}</td>" for heading in headings)
        lines.append(f"<tr><th>{escape(title(value))}</th>{found}</tr>")
    for value in set(part[by][part["metric"] == "missing"].dropna()) - {""}:
        blank = f'<td colspan="{len(headings)}"><em>not available</em></td>'
        lines.append(f"<tr><th>{escape(title(value))}</th>{blank}</tr>")
    return lines


def table(
    results: pd.DataFrame,
    metrics: str | Sequence[str],
    *,
    by: str = "outliers",
    across: str = "metric",
    split: str | None = None,
) -> Html:
    """A row for each value of `by`, and a column for each metric, with intervals in small type.

    With one metric, `across` may name a column whose values head the columns instead.
    `split` names a column whose values each get a section of their own.
    """
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    found = panels.parts(results, [*names, "missing"], split)
    found = [(name, part) for name, part in found if (part["metric"] != "missing").any()]
    if not found:
        return Html("<p>There are no results for this table.</p>")
    lines: list[str] = []
    previous = None
    for name, part in found:
        headings = (
            names if across == "metric" else list(part[across][part["value"].notna()].unique())
        )
        if "source" in results or len(found) > 1:
            caption = escape(name.replace(r"\$", "$").replace("\n", " · "))
            lines.append(
                f'<tr class="source"><th colspan="{len(headings) + 1}">{caption}</th></tr>'
            )
        if headings != previous:
            texts = [metric(h).title if across == "metric" else title(h) for h in headings]
            cells = "".join(f"<th>{escape(text)}</th>" for text in [COLUMNS.get(by, by), *texts])
            first = across == "metric" and previous is None
            lines.insert(0 if first else len(lines), f'<tr class="heading">{cells}</tr>')
        lines += _body(part, by, across, headings)
        previous = headings
    caption = "" if across == "metric" else f"<caption>{escape(metric(names[0]).title)}</caption>"
    return Html(f"<table>{caption}{''.join(lines)}</table>")

"""A results table as formatted HTML."""

import math
from collections.abc import Sequence
from html import escape

import pandas as pd

from oodlib.plots import averaging
from oodlib.plots.vocabulary import COLUMNS, metric, title

BLANK = "–"


class Html(str):
    """Markup that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return f'<div class="oodlib tex2jax_ignore mathjax_ignore">{self}</div>'

    def __repr__(self) -> str:
        return "<formatted output>"


def _cell(name: str, value: float, low: float, high: float) -> str:
    """A value of the metric `name`, over its interval."""
    if math.isnan(value):
        return BLANK
    digits = metric(name).digits
    text = f"{value:.{digits}f}"
    # Where all inputs agree a bootstrap has no width, and showing that would claim certainty.
    if round(low, digits) < round(high, digits):
        between = " to " if low < 0 else "–"
        text += f"<br><small>{low:.{digits}f}{between}{high:.{digits}f}</small>"
    return text.replace("-", "\N{MINUS SIGN}")


def _body(rows: pd.DataFrame, by: str, across: str, headings: list[str]) -> list[str]:
    """A line for each value of `by`, and then one for each set that is missing."""
    is_missing = rows["metric"] == "missing"
    means = averaging.average(rows[~is_missing], [by, across])
    cells = {
        (row[by], row[across]): _cell(row["metric"], row["value"], row["low"], row["high"])
        for row in means.to_dict("records")
    }
    lines = []
    for name in means[by].unique():
        line = "".join(f"<td>{cells.get((name, heading), BLANK)}</td>" for heading in headings)
        lines.append(f"<tr><th>{escape(title(name))}</th>{line}</tr>")
    for name in rows.loc[is_missing, by].dropna().unique():
        if name != "":
            line = f'<td colspan="{len(headings)}"><em>not available</em></td>'
            lines.append(f"<tr><th>{escape(title(name))}</th>{line}</tr>")
    return lines


def _heading_line(by: str, headings: list[str]) -> str:
    cells = "".join(f"<th>{escape(text)}</th>" for text in [COLUMNS.get(by, by), *headings])
    return f'<tr class="heading">{cells}</tr>'


def _section_line(section: averaging.Part, value_columns: int) -> str:
    text = escape(" · ".join(section.title))
    return f'<tr class="source"><th colspan="{value_columns + 1}">{text}</th></tr>'


def _with_a_column_for_each_metric(
    sections: list[averaging.Part], metrics: list[str], by: str, *, titled: bool
) -> str:
    lines = [_heading_line(by, [metric(name).title for name in metrics])]
    for section in sections:
        if titled:
            lines.append(_section_line(section, len(metrics)))
        lines += _body(section.rows, by, "metric", metrics)
    return "".join(lines)


def _with_a_column_for_each_value(
    sections: list[averaging.Part], across: str, by: str, *, titled: bool
) -> str:
    """A section whose values of `across` are not those of the one before gets new headings."""
    lines = []
    previous_values = None
    for section in sections:
        measured = section.rows.dropna(subset="value")
        values = list(measured[across].unique())
        if titled:
            lines.append(_section_line(section, len(values)))
        if values != previous_values:
            lines.append(_heading_line(by, [title(value) for value in values]))
        lines += _body(section.rows, by, across, values)
        previous_values = values
    return "".join(lines)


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
    metrics = averaging.as_list(metrics)
    parts = averaging.parts(averaging.prepared(results), [*metrics, "missing"], split)
    sections = [part for part in parts if (part.rows["metric"] != "missing").any()]
    if not sections:
        return Html("<p>There are no results for this table.</p>")

    titled = "source" in results or len(sections) > 1
    if across == "metric":
        lines = _with_a_column_for_each_metric(sections, metrics, by, titled=titled)
        return Html(f"<table>{lines}</table>")
    lines = _with_a_column_for_each_value(sections, across, by, titled=titled)
    return Html(f"<table><caption>{escape(metric(metrics[0]).title)}</caption>{lines}</table>")

"""A results table, formatted: as HTML for a page, and as LaTeX for a paper."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from oodlib.plots import averaging, origins
from oodlib.plots.markup import Html
from oodlib.plots.vocabulary import column_title, metric, title

#: With these, LaTeX prints any text as it is, and never obeys it.
LATEX_ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # At the start of a row, these two would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
        "\N{NO-BREAK SPACE}": "~",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": "--",
        "·": r"$\cdot$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "α": r"$\alpha$",
        "ε": r"$\varepsilon$",
        "λ": r"$\lambda$",
    }
)


class Markup(NamedTuple):
    """A cell or a row, in both languages."""

    html: str
    latex: str


BLANK = Markup("–", "--")


class Table(Html):
    """A table that a notebook shows, and that `to_latex` gives to a paper."""

    _latex = ""

    def to_latex(self) -> str:
        """A ``tabular`` with each interval beside its value. It needs the package booktabs."""
        if not self._latex:
            raise ValueError("There are no results for this table.")
        return self._latex


def _tex(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


def _title_row(text: str, width: int) -> Markup:
    return Markup(
        f'<tr class="source"><th colspan="{width}">{escape(text)}</th></tr>',
        rf"\multicolumn{{{width}}}{{l}}{{\emph{{{_tex(text)}}}}} \\",
    )


def _heading_row(*texts: str) -> Markup:
    html = "".join(f"<th>{escape(text)}</th>" for text in texts)
    latex = " & ".join(map(_tex, texts))
    return Markup(f'<tr class="heading">{html}</tr>', rf"{latex} \\ \midrule")


def _row(name: str, cells: list[Markup]) -> Markup:
    html = "".join(f"<td>{cell.html}</td>" for cell in cells)
    latex = " & ".join(cell.latex for cell in cells)
    return Markup(f"<tr><th>{escape(name)}</th>{html}</tr>", rf"{_tex(name)} & {latex} \\")


def _cell(mean: dict) -> Markup:
    """A row of a part's `means`: its value, with its interval."""
    digits = metric(mean["metric"]).digits
    value, low, high = (
        f"{mean[column]:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
        for column in ("value", "low", "high")
    )
    # Where all inputs agree a bootstrap has no width, and showing that would claim certainty.
    if low == high:
        return Markup(value, _tex(value))
    interval = f"{low} to {high}" if mean["low"] < 0 else f"{low}–{high}"
    return Markup(
        f"{value}<br><small>{interval}</small>",
        rf"{_tex(value)} {{\scriptsize ({_tex(interval)})}}",
    )


def _body(part: averaging.Part, by: str, across: str, columns: Sequence) -> Iterator[Markup]:
    """A row for each value of `by`, and then one for each set that is missing."""
    means = part.means.dropna(subset="value").to_dict("records")
    cells = {(mean[by], mean[across]): _cell(mean) for mean in means}
    for name in part.means[by].unique():
        yield _row(title(name), [cells.get((name, column), BLANK) for column in columns])
    for name in part.rows.loc[part.rows["metric"] == "missing", by].dropna().unique():
        if name:
            yield _row(f"{title(name)} (not available)", [BLANK] * len(columns))


def table(
    results: pd.DataFrame,
    metrics: str | Sequence[str],
    *,
    by: str = "outliers",
    across: str = "metric",
    split: str | None = None,
) -> Table:
    """A row for each value of `by`, and a column for each metric, with intervals in small type.

    With one metric, `across` may name a column whose values head the columns instead.
    `split` names a column whose values each get a section of their own.

    A notebook shows the result. Its ``to_latex()`` gives the same table as a ``tabular``, for a
    document that loads booktabs.
    """
    metrics = averaging.as_list(metrics)
    if across != "metric" and len(metrics) > 1:
        raise ValueError(f"With across={across!r} a table shows one metric, not {len(metrics)}.")
    parts = averaging.parts(results, metrics, [by, across], split)
    if not parts:
        return Table("<p>There are no results for this table.</p>")

    if across == "metric":
        width = 1 + len(metrics)
        rows = [_heading_row(column_title(by), *(metric(name).title for name in metrics))]
    else:
        width = 1 + max(part.means[across].nunique() for part in parts)
        rows = [_title_row(metric(metrics[0]).title, width)]
    for part in parts:
        if "source" in results or len(parts) > 1:
            rows.append(_title_row(" · ".join(part.title), width))
        columns = metrics
        if across != "metric":
            columns = list(part.means[across].unique())
            rows.append(_heading_row(column_title(by), *map(title, columns)))
        rows += _body(part, by, across, columns)

    html, latex = zip(*rows, strict=True)
    label = origins.label(" ".join(line for part in parts for line in part.title))
    shown = Table(f"<table><caption>{label}</caption>{''.join(html)}</table>")
    opening = rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}"
    shown._latex = "\n".join([opening, r"\toprule", *latex, r"\bottomrule", r"\end{tabular}", ""])
    return shown

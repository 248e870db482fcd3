"""A results table, formatted: as HTML for a page, and as LaTeX for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd

from oodlib.plots import averaging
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


@dataclass(frozen=True)
class Cell:
    """Some text and, if it is a value, its interval."""

    text: str = "–"
    interval: str = ""

    def html(self, tag: str) -> str:
        below = self.interval and f"<br><small>{self.interval}</small>"
        return f"<{tag}>{escape(self.text)}{below}</{tag}>"

    def latex(self) -> str:
        beside = self.interval and rf" {{\scriptsize ({self.interval.translate(LATEX_ESCAPES)})}}"
        return self.text.translate(LATEX_ESCAPES) + beside


@dataclass(frozen=True)
class Row:
    """A name and its cells. Without cells it is a title, across the table's whole width."""

    name: str
    cells: Sequence[Cell] = ()
    is_heading: bool = False

    def html(self, width: int) -> str:
        if not self.cells:
            return f'<tr class="source"><th colspan="{width}">{escape(self.name)}</th></tr>'
        opening, tag = ('<tr class="heading">', "th") if self.is_heading else ("<tr>", "td")
        cells = "".join(cell.html(tag) for cell in self.cells)
        return f"{opening}<th>{escape(self.name)}</th>{cells}</tr>"

    def latex(self, width: int) -> str:
        name = self.name.translate(LATEX_ESCAPES)
        if not self.cells:
            return rf"\multicolumn{{{width}}}{{l}}{{\emph{{{name}}}}} \\"
        ending = r" \\ \midrule" if self.is_heading else r" \\"
        return " & ".join([name, *map(Cell.latex, self.cells)]) + ending


class Table(Html):
    """A table that a notebook shows, and that `to_latex` gives to a paper."""

    _latex = ""

    def to_latex(self) -> str:
        """A ``tabular`` with each interval beside its value. It needs the package booktabs."""
        if not self._latex:
            raise ValueError("There are no results for this table.")
        return self._latex


def _formatted(rows: list[Row]) -> Table:
    width = 1 + max(len(row.cells) for row in rows)
    shown = Table(f"<table>{''.join(row.html(width) for row in rows)}</table>")
    opening = rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}"
    lines = [row.latex(width) for row in rows]
    shown._latex = "\n".join([opening, r"\toprule", *lines, r"\bottomrule", r"\end{tabular}", ""])
    return shown


def _cell(mean: dict) -> Cell:
    """A row of a part's `means`: its value, with its interval."""
    digits = metric(mean["metric"]).digits
    value, low, high = (
        f"{mean[column]:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
        for column in ("value", "low", "high")
    )
    # Where all inputs agree a bootstrap has no width, and showing that would claim certainty.
    if low == high:
        return Cell(value)
    between = " to " if mean["low"] < 0 else "–"
    return Cell(value, low + between + high)


def _body(part: averaging.Part, by: str, across: str, columns: list[str]) -> list[Row]:
    """A row for each value of `by`, and then one for each set that is missing."""
    means = part.means.dropna(subset="value").to_dict("records")
    cells = {(mean[by], mean[across]): _cell(mean) for mean in means}
    rows = [
        Row(title(name), [cells.get((name, column), Cell()) for column in columns])
        for name in part.means[by].unique()
    ]
    missing = part.rows.loc[part.rows["metric"] == "missing", by].dropna().unique()
    blanks = [Cell()] * len(columns)
    return rows + [Row(f"{title(name)} (not available)", blanks) for name in missing if name]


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
        headings = [Cell(metric(name).title) for name in metrics]
        rows = [Row(column_title(by), headings, is_heading=True)]
    else:
        rows = [Row(metric(metrics[0]).title)]
    for part in parts:
        if "source" in results or len(parts) > 1:
            rows.append(Row(" · ".join(part.title)))
        columns = metrics
        if across != "metric":
            columns = list(part.means[across].unique())
            headings = [Cell(title(value)) for value in columns]
            rows.append(Row(column_title(by), headings, is_heading=True))
        rows += _body(part, by, across, columns)
    return _formatted(rows)

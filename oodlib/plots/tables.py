"""A results table, formatted: as HTML for a page, and as LaTeX for a paper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Self

import pandas as pd

from oodlib.plots import averaging, latex
from oodlib.plots.vocabulary import COLUMNS, metric, title

BLANK = "–"
NOT_AVAILABLE = "not available"


class Html(str):
    """Markup that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return f'<div class="oodlib tex2jax_ignore mathjax_ignore">{self}</div>'

    def __repr__(self) -> str:
        return "<formatted output>"


# What a table is made of. Each piece can write itself in both languages.


@dataclass(frozen=True)
class Cell:
    """A value and any interval, as text."""

    value: str = BLANK
    interval: str = ""

    def html(self) -> str:
        below = f"<br><small>{self.interval}</small>" if self.interval else ""
        return f"<td>{self.value}{below}</td>"

    def latex(self) -> str:
        beside = rf" {{\scriptsize ({latex.escape(self.interval)})}}" if self.interval else ""
        return latex.escape(self.value) + beside


@dataclass(frozen=True)
class Row:
    """A name, and a cell for each column."""

    name: str
    cells: Sequence[Cell]

    def html(self) -> str:
        return f"<tr><th>{escape(self.name)}</th>{''.join(cell.html() for cell in self.cells)}</tr>"

    def latex(self) -> str:
        return latex.row([latex.escape(self.name), *(cell.latex() for cell in self.cells)])


@dataclass(frozen=True)
class MissingRow:
    """The row of a set that is missing."""

    name: str
    value_columns: int

    def html(self) -> str:
        cell = f'<td colspan="{self.value_columns}"><em>{NOT_AVAILABLE}</em></td>'
        return f"<tr><th>{escape(self.name)}</th>{cell}</tr>"

    def latex(self) -> str:
        cell = latex.spanning(self.value_columns, "c", NOT_AVAILABLE)
        return latex.row([latex.escape(self.name), cell])


@dataclass(frozen=True)
class Headings:
    """The heading of the names, and those of the values."""

    names: str
    values: Sequence[str]

    def html(self) -> str:
        cells = "".join(f"<th>{escape(text)}</th>" for text in [self.names, *self.values])
        return f'<tr class="heading">{cells}</tr>'

    def latex(self) -> str:
        return latex.row([latex.escape(text) for text in [self.names, *self.values]]) + r" \midrule"


@dataclass(frozen=True)
class SectionTitle:
    """A line across the table, above the rows of one source, task or value of `split`."""

    text: str
    value_columns: int

    def html(self) -> str:
        cell = f'<th colspan="{self.value_columns + 1}">{escape(self.text)}</th>'
        return f'<tr class="source">{cell}</tr>'

    def latex(self) -> str:
        return latex.row([latex.spanning(self.value_columns + 1, "l", self.text)])


Line = Row | MissingRow | Headings | SectionTitle


class Table(Html):
    """A table that a notebook shows, and that `to_latex` gives to a paper."""

    _lines: Sequence[Line] = ()
    _caption = ""

    @classmethod
    def of(cls, lines: Sequence[Line], caption: str = "") -> Self:
        above = f"<caption>{escape(caption)}</caption>" if caption else ""
        table = cls(f"<table>{above}{''.join(line.html() for line in lines)}</table>")
        table._lines = lines
        table._caption = caption
        return table

    def to_latex(self) -> str:
        """A ``tabular`` with each interval beside its value. It needs the package booktabs."""
        if not self._lines:
            raise ValueError("There are no results for this table.")
        width = max(len(line.values) for line in self._lines if isinstance(line, Headings))
        above = [SectionTitle(self._caption, width)] if self._caption else []
        return latex.tabular([line.latex() for line in [*above, *self._lines]], width)


# From results to those pieces


def _cell(name: str, value: float, low: float, high: float) -> Cell:
    """A value of the metric `name`, with its interval."""
    if math.isnan(value):
        return Cell()
    digits = metric(name).digits

    def text(number: float) -> str:
        return f"{number:z.{digits}f}".replace("-", "\N{MINUS SIGN}")

    # Where all inputs agree a bootstrap has no width, and showing that would claim certainty.
    if not round(low, digits) < round(high, digits):
        return Cell(text(value))
    between = " to " if low < 0 else "–"
    return Cell(text(value), f"{text(low)}{between}{text(high)}")


def _body(rows: pd.DataFrame, by: str, across: str, headings: list[str]) -> list[Line]:
    """A line for each value of `by`, and then one for each set that is missing."""
    is_missing = rows["metric"] == "missing"
    means = averaging.average(rows[~is_missing], [by, across])
    cells = {
        (row[by], row[across]): _cell(row["metric"], row["value"], row["low"], row["high"])
        for row in means.to_dict("records")
    }
    lines: list[Line] = []
    for name in means[by].unique():
        lines.append(Row(title(name), [cells.get((name, heading), Cell()) for heading in headings]))
    for name in rows.loc[is_missing, by].dropna().unique():
        if name != "":
            lines.append(MissingRow(title(name), len(headings)))
    return lines


def _with_a_column_for_each_metric(
    sections: list[averaging.Part], metrics: list[str], by: str, *, titled: bool
) -> list[Line]:
    lines: list[Line] = [Headings(COLUMNS.get(by, by), [metric(name).title for name in metrics])]
    for section in sections:
        if titled:
            lines.append(SectionTitle(" · ".join(section.title), len(metrics)))
        lines += _body(section.rows, by, "metric", metrics)
    return lines


def _with_a_column_for_each_value(
    sections: list[averaging.Part], across: str, by: str, *, titled: bool
) -> list[Line]:
    """A section whose values of `across` are not those of the one before gets new headings."""
    lines: list[Line] = []
    previous_values = None
    for section in sections:
        measured = section.rows.dropna(subset="value")
        values = list(measured[across].unique())
        if titled:
            lines.append(SectionTitle(" · ".join(section.title), len(values)))
        if values != previous_values:
            lines.append(Headings(COLUMNS.get(by, by), [title(value) for value in values]))
        lines += _body(section.rows, by, across, values)
        previous_values = values
    return lines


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
    parts = averaging.parts(averaging.prepared(results), [*metrics, "missing"], split)
    sections = [part for part in parts if (part.rows["metric"] != "missing").any()]
    if not sections:
        return Table("<p>There are no results for this table.</p>")

    titled = "source" in results or len(sections) > 1
    if across == "metric":
        return Table.of(_with_a_column_for_each_metric(sections, metrics, by, titled=titled))
    lines = _with_a_column_for_each_value(sections, across, by, titled=titled)
    return Table.of(lines, caption=metric(metrics[0]).title)

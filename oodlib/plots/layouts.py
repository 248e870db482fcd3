"""A results table in the layout of one of the papers' tables or figures, as rows of text."""

import pandas as pd

from oodlib.plots import averaging
from oodlib.plots.vocabulary import column_title, metric, title
from oodlib.results.paper_results import RESULTS, Result, View


def _cell(means: pd.DataFrame, metrics: tuple[str, ...]) -> str:
    """The values of those of the metrics that are among these means, joined by slashes."""
    values = means.set_index("metric")["value"]
    texts = [f"{values[name]:z.{metric(name).digits}f}" for name in metrics if name in values]
    return " / ".join(texts) or "-"


def laid_out(result: Result, table: pd.DataFrame) -> list[dict[str, str]]:
    """The means over seeds: for each line, its cells by their headings.

    If the table holds unlike runs, each line starts with the name of its own.
    """
    for column, value in result.where.items():
        table = table[table[column] == value]
    parts = averaging.parts(table, result.metrics, [*result.rows, result.columns])
    if result.columns == "metric":
        headings = {name: metric(name).title for name in result.metrics}
    else:
        headings = {value: title(value) for part in parts for value in part.means[result.columns]}

    lines = []
    for part in parts:
        for _, means in part.means.groupby(list(result.rows), sort=False):
            line = {"Run": ", ".join(part.title)} if len(parts) > 1 else {}
            line |= {column_title(key): title(means[key].iloc[0]) for key in result.rows}
            for value, text in headings.items():
                line[text] = _cell(means[means[result.columns] == value], result.metrics)
            lines.append(line)
    return lines


def heading(view: View) -> str:
    """Two lines that say what a view shows and, unless its columns do, what its cells hold."""
    result = RESULTS[view.result]
    task = title(view.table["task"].iloc[0])
    in_a_cell = () if result.columns == "metric" else result.metrics
    legend = " / ".join(metric(name).title for name in in_a_cell)
    return f"{view.result}: {result.title}. {task}, {view.source}{view.remark}.\n{legend}"

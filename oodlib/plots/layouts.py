"""A results table in the layout of one of the papers' tables or figures, as rows of text."""

import pandas as pd

from oodlib.plots import averaging
from oodlib.plots.vocabulary import COLUMNS, metric, title
from oodlib.results.paper_results import RESULTS, Result, View


def legend(result: Result) -> str:
    """What a cell holds, unless the headings of the columns say so."""
    if result.columns == "metric":
        return ""
    return " / ".join(metric(name).title for name in result.metrics)


def _cell(result: Result, means: pd.DataFrame) -> str:
    """The values of the result's metrics among these means, joined by slashes."""
    values = dict(zip(means["metric"], means["value"], strict=True))
    texts = [
        f"{values[name]:z.{metric(name).digits}f}" for name in result.metrics if name in values
    ]
    return " / ".join(texts) or "-"


def laid_out(result: Result, table: pd.DataFrame) -> list[dict[str, str]]:
    """The means over seeds of one task's rows: for each line, its cells by their headings."""
    if table.empty:
        return []
    table = averaging.prepared(table)
    table = table[table["metric"].isin(result.metrics)]
    for column, value in result.where.items():
        table = table[table[column] == value]
    means = averaging.average(table, [*result.rows, result.columns])
    if result.columns == "metric":
        headings = {name: metric(name).title for name in result.metrics}
    else:
        headings = {value: title(value) for value in means[result.columns].unique()}

    lines = []
    for _, rows in means.groupby(list(result.rows), sort=False):
        line = {COLUMNS.get(key, key): title(rows[key].iloc[0]) for key in result.rows}
        for value, text in headings.items():
            line[text] = _cell(result, rows[rows[result.columns] == value])
        lines.append(line)
    return lines


def heading(view: View) -> str:
    """Two lines that say what a view shows, and what its cells hold."""
    result = RESULTS[view.result]
    task = title(view.table["task"].iloc[0])
    return f"{view.result}: {result.title}. {task}, {view.source}{view.remark}.\n{legend(result)}"

"""A results table in the layout of one of the papers' tables or figures, as rows of text."""

import pandas as pd

from oodlib.plots import panels
from oodlib.plots.vocabulary import COLUMNS, metric, title
from oodlib.results.paper_results import RESULTS, Result, View


def legend(result: Result) -> str:
    """What a cell holds."""
    names = [metric(name).title for name in result.metrics.split()]
    return "" if result.columns == "metric" else " / ".join(names)


def laid_out(result: Result, table: pd.DataFrame) -> list[dict[str, str]]:
    """The means over seeds of one task's rows. Several metrics in a cell are joined by a slash."""
    names, keys = result.metrics.split(), result.rows.split()
    table = table[table["metric"].isin(names)]
    table = table.query(result.where) if result.where else table
    means = panels.average(table, [key for key in (*keys, result.columns) if key != "metric"])
    pairs = zip(means["metric"], means["value"], strict=True)
    means = means.assign(text=[f"{value:.{metric(name).digits}f}" for name, value in pairs])
    across = names if result.columns == "metric" else means[result.columns].unique()
    found = []
    for key, rows in means.groupby(keys, sort=False):
        line = {COLUMNS.get(k, k): title(value) for k, value in zip(keys, key, strict=True)}
        for heading in across:
            texts = rows[rows[result.columns] == heading].set_index("metric")["text"]
            cell = " / ".join(texts[name] for name in names if name in texts) or "-"
            line[metric(heading).title if result.columns == "metric" else title(heading)] = cell
        found.append(line)
    return found


def heading(view: View) -> str:
    """Two lines that say what a view shows, and what its cells hold."""
    result = RESULTS[view.result]
    task = title(view.table["task"].iloc[0])
    return f"{view.result}: {result.title}. {task}, {view.source}{view.remark}.\n{legend(result)}"

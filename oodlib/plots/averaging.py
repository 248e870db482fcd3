"""From a results table to the numbers on a page: a part for each panel, and means over seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from oodlib.arguments import validate
from oodlib.plots.vocabulary import column_title, metric, title

#: Rows that differ only in these columns are repeats of one measurement. No others are averaged.
REPEATED = ["seed", "run_seed", "value", "n", "low", "high"]
#: Columns of names that a table straight from a table function may lack.
OPTIONAL = ["paper_task", "source", "task", "outliers"]


@dataclass(frozen=True, eq=False)
class Part:
    """One panel of a chart, or one section of a table.

    Attributes:
        title: Its lines.
        rows: Those of the results table.
        means: A row for each mark or cell, in the units shown on a page. `value` is the mean over
            the seeds, and `low` to `high` spans every seed's interval.
    """

    title: list[str]
    rows: pd.DataFrame
    means: pd.DataFrame

    def wide(self, index: str | list[str], columns: str = "metric") -> pd.DataFrame:
        """The mean values, with a row for each `index` and a column for each `columns`."""
        return self.means.pivot_table("value", index, columns, sort=False)


def as_list(metrics: str | Sequence[str]) -> list[str]:
    """One metric's name or several, as a list."""
    return [metrics] if isinstance(metrics, str) else list(metrics)


def parts(
    table: pd.DataFrame, metrics: Sequence[str], by: Sequence[str], split: str | None = None
) -> list[Part]:
    """The rows of these metrics, with a mean for each metric and value of the columns `by`.

    Each source, task and value of `split` is a part. Where unlike rows would still share a mean,
    they are parted further. The paper's task and ours that stands for it are adjacent.
    """
    if table.empty:
        return []
    splits = [split] if split else []
    table = _prepared(table[table["metric"].isin([*metrics, "missing"])])
    validate.all_known("column", [*by, *splits], list(table))

    keys = list(dict.fromkeys([*by, "metric"]))
    found: list[Part] = []
    table = table.sort_values("paper_task", kind="stable")
    for (_, *value), section in table.groupby(["paper_task", *splits], sort=False, dropna=False):
        for names, rows in section.groupby(["source", "task"], sort=False):
            run = ": ".join(title(name) for name in names if name)
            found += _like_parts([run, *map(title, value)], rows, keys)
    return found


def _like_parts(lines: list[str], rows: pd.DataFrame, keys: list[str]) -> Iterator[Part]:
    """One part or, if the rows of a mean differ in some column, parts for each of its values."""
    measured = rows[rows["metric"] != "missing"].dropna(subset=keys)
    cells = measured.groupby(keys, sort=False)
    varying = measured.columns[measured.nunique(dropna=False) > 1]
    for column in varying.difference(REPEATED + keys, sort=False):
        if cells[column].nunique(dropna=False).max() > 1:
            for value, alike in rows.groupby(column, sort=False, dropna=False):
                line = f"{column_title(column)}: {title(value)}"
                yield from _like_parts([*lines, line], alike, keys)
            return
    if measured.duplicated([*keys, "seed"]).any():
        raise ValueError(f"Several rows of one seed share their {' and '.join(keys)}.")
    if not measured.empty:
        means = cells.agg({"value": "mean", "low": "min", "high": "max"})
        scales = [metric(name).scale for name in means.index.get_level_values("metric")]
        yield Part([line for line in lines if line], rows, means.mul(scales, axis=0).reset_index())


def _prepared(table: pd.DataFrame) -> pd.DataFrame:
    """The same rows, with every column that `parts` reads, and names that mean one thing."""
    columns = table.columns.union([*OPTIONAL, "seed", "low", "high"], sort=False)
    table = table.reset_index(drop=True).reindex(columns=columns).fillna({"seed": 0})
    table[OPTIONAL] = table[OPTIONAL].astype(object).fillna("")
    if "series" in table:
        # Each seed ranks the outlier sets for itself, so "most" need not be the same set on all.
        sets = table.groupby(["source", "task", "series"])["outliers"].transform("nunique")
        with_its_set = table["series"].map(title) + ": " + table["outliers"].map(title)
        table["series"] = table["series"].mask(sets > 1, with_its_set)
    # This detector's name is also that of a corruption, which has the plain title.
    return table.replace({"detector": {"scale": "SCALE"}})

"""From a results table to the numbers on a page: a part for each panel, and means over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from oodlib.arguments import validate
from oodlib.detectors.methods import SIX
from oodlib.plots.vocabulary import metric, title
from oodlib.results.pooling import name_seeds

#: Rows that differ in one of these are different measurements, and not repeats of one.
NEVER_AVERAGED = ("source", "task", "outliers")


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one panel of a chart, or of one section of a table, and its title's lines."""

    title: Sequence[str]
    rows: pd.DataFrame


def as_list(metrics: str | Sequence[str]) -> list[str]:
    """One metric's name or several, as a list."""
    return [metrics] if isinstance(metrics, str) else list(metrics)


def prepared(table: pd.DataFrame) -> pd.DataFrame:
    """The same rows, ready for `parts` and `average`.

    A table straight from a table function gets the `task`, `seed` and `family` that it lacks. A
    `series` that stands for different outlier sets on different seeds gets a name for each set.
    """
    table = table.reset_index(drop=True)
    if "task" not in table:
        table["task"] = ""
    if "seed" not in table:
        table["seed"] = 0
    if "detector" in table and "family" not in table:
        table["family"] = ["six" if name in SIX else "other" for name in table["detector"]]
    if "detector" in table:  # its name is also that of a corruption, which has the plain title
        table["detector"] = table["detector"].replace({"scale": "SCALE"})
    if "series" in table and "outliers" in table:
        table["series"] = _series_named_by_set(table)
    return table


def _series_named_by_set(table: pd.DataFrame) -> pd.Series:
    """The `series` column, with the set and its seeds added wherever the seeds disagree.

    Each seed ranks the outlier sets for itself, so "most" need not be the same set on all.
    """
    names = table["series"].copy()
    measured = table[table["metric"] != "missing"]
    keys = [column for column in ("source", "task", "series") if column in table]
    for _, rows in measured.groupby(keys):
        sets_per_seed = rows.groupby("seed")["outliers"].nunique()
        if sets_per_seed.max() == 1 and rows["outliers"].nunique() > 1:
            series = title(rows["series"].iloc[0])
            for outliers, alike in rows.groupby("outliers"):
                seeds = name_seeds(alike["seed"].unique())
                names.loc[alike.index] = f"{series}: {title(outliers)} ({seeds})"
    return names


def parts(table: pd.DataFrame, metrics: Sequence[str], split: str | None = None) -> list[Part]:
    """The rows of these metrics for each source, task and value of `split` in a `prepared` table.

    The paper's task and ours that stands for it are adjacent.
    """
    if table.empty:
        return []
    table = table[table["metric"].isin(metrics)]
    keys = ["task", split] if split else ["task"]
    validate.all_known("column", keys, list(table.columns))
    if "source" in table:
        keys = ["paper_task", "source", *keys]
        if split:  # gather each value's rows, in order of appearance
            appearance, _ = pd.factorize(table[split])
            table = table.iloc[appearance.argsort(kind="stable")]
        table = table.sort_values("paper_task", kind="stable")
    return [Part(_title_lines(rows, split), rows) for _, rows in table.groupby(keys, sort=False)]


def _title_lines(rows: pd.DataFrame, split: str | None) -> list[str]:
    first = rows.iloc[0]
    lines = []
    if "source" in rows:
        lines.append(f"{title(first['source'])}: {title(first['task'])}")
    elif first["task"]:
        lines.append(title(first["task"]))
    if split:
        lines.append(title(first[split]))
    return lines


def _refuse_unlike(table: pd.DataFrame, keys: list[str]) -> None:
    """Raise unless the rows that share `keys` and a metric differ only in their seeds."""
    shared = " and ".join(keys)
    if table.duplicated([*keys, "seed", "metric"]).any():
        raise ValueError(f"Several rows share one {shared}: select among them first.")
    groups = table.groupby([*keys, "metric"])
    for column in NEVER_AVERAGED:
        if column in table and groups[column].nunique().max() > 1:
            raise ValueError(
                f"The seeds that share one {shared} differ in the column {column}, so they are "
                "not averaged: select among them first."
            )


def average(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """One row for each metric and value of the columns `by`, in the units shown on a page.

    `value` is the mean over seeds, and `low` to `high` spans every seed's interval.
    """
    keys = [column for column in dict.fromkeys(by) if column != "metric"]
    validate.all_known("column", keys, list(table.columns))
    _refuse_unlike(table, keys)
    table = table.reindex(columns=[*keys, "metric", "value", "low", "high"])
    groups = table.groupby([*keys, "metric"], sort=False)
    means = groups.agg({"value": "mean", "low": "min", "high": "max"}).reset_index()
    scale = means["metric"].map(lambda name: metric(name).scale)
    return means.assign(**{column: means[column] * scale for column in ("value", "low", "high")})


def wide(table: pd.DataFrame, index: str, columns: str = "metric") -> pd.DataFrame:
    """`average`, with a row for each `index` and a column for each `columns`, in their order."""
    means = average(table, [index, columns])
    values = means.pivot(index=index, columns=columns, values="value")
    return values.reindex(index=means[index].unique(), columns=means[columns].unique())

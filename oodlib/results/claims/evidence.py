"""What a criterion is given (`Evidence`), and what it gives back (`Check`)."""

import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

Relation = Literal["≥", "≤", ">", "<"]
RELATIONS = {"≥": operator.ge, "≤": operator.le, ">": operator.gt, "<": operator.lt}
NOT_RATES = ("se", "cd", "probes_rejected")


class NotTested(Exception):
    """The records cannot decide a claim. The message says why."""


@dataclass(frozen=True)
class SeedGroup:
    """Seeds that chose the same outlier sets, where other seeds chose differently.

    Attributes:
        seeds: Those that belong to it.
        chosen: The set that they chose for each role, such as "most protective".
    """

    seeds: tuple[int, ...]
    chosen: Mapping[str, str]


@dataclass(frozen=True)
class Check:
    """One condition of a criterion: ``value relation bound``.

    Attributes:
        measure: What the value is, in words. No two checks of a criterion share it.
        value: The mean over the seeds, or NaN if it could not be measured.
        relation: How the value must compare with the bound.
        bound: The limit that the criterion sets.
        digits: The decimals to show.
        among: The seeds that the value is from, unless it is from all of them.
        sets: The outlier sets behind the value, each under the part that it played.
    """

    measure: str
    value: float
    relation: Relation
    bound: float
    digits: int = 1
    among: SeedGroup | None = None
    sets: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def holds(self) -> bool | None:
        """Whether the condition is met; None if there is no value."""
        return None if math.isnan(self.value) else self.is_met_by(self.value)

    def is_met_by(self, value: float) -> bool:
        return bool(RELATIONS[self.relation](round(value, 6), self.bound))


@dataclass(frozen=True)
class Evidence:
    """Results tables, by experiment, seen from one task. Tasks and sets go by the papers' names.

    Attributes:
        tables: Each has the columns of `experiments.run`, and `paper_task`.
        task: The task that is being judged.
        stand_ins: For each of the papers' sets that was missing, the set used in its place.
        read: The (experiment, task) of each table that has been looked at so far.
        seeds: Those whose rows count; None for all.
    """

    tables: Mapping[str, pd.DataFrame]
    task: str
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    read: set[tuple[str, str]] = field(default_factory=set)
    seeds: tuple[int, ...] | None = None

    def on(self, task: str) -> "Evidence":
        """The same tables, seen from another task."""
        return replace(self, task=task)

    def of_seeds(self, seeds: Collection[int]) -> "Evidence":
        """The same tables, with only the rows of these seeds."""
        return replace(self, seeds=tuple(seeds))

    def preferring(self, study: str | None) -> "Evidence":
        """Only the tables of a study that has a network of its own, if there are any."""
        prefix = f"{study}/"
        tables = self.tables.items()
        own = {
            name.removeprefix(prefix): table for name, table in tables if name.startswith(prefix)
        }
        return replace(self, tables=own or self.tables)

    def resampled(self, generator: np.random.Generator) -> "Evidence":
        """The tables read so far, with each value drawn anew to match its own 95% interval."""
        tables = {}
        for name in sorted({experiment for experiment, _ in self.read}):
            table = self.tables[name]
            value = table["value"]
            bounds = table.reindex(columns=["low", "high"])
            deviates = generator.standard_normal(len(table)) / 1.96
            reach = np.where(deviates > 0, bounds["high"] - value, value - bounds["low"])
            tables[name] = table.assign(value=value + deviates * np.nan_to_num(reach))
        return replace(self, tables=tables)

    def natural_baseline(self, experiment: str) -> str:
        """The training to compare a robust network with: that of equal accuracy, if it was run."""
        return "natural" if self.rows(experiment, training="matched").empty else "matched"

    def used(self, name: str) -> str:
        """The set that played the part of `name`."""
        return self.stand_ins.get(name, name)

    def rows(self, experiment: str, **where: str) -> pd.DataFrame:
        """An experiment's rows for this task that have the values `where`. There may be none.

        Where a table has both resizes and none is asked for, it is the aliased one, as Song's.
        """
        table = self.tables.get(experiment, pd.DataFrame())
        conditions = {"paper_task": self.task, **where}
        if not set(conditions) <= set(table.columns):
            return pd.DataFrame()
        matches = [table[column].to_numpy() == value for column, value in conditions.items()]
        if self.seeds is not None:
            matches.append(np.isin(table["seed"], self.seeds))
        rows = table[np.logical_and.reduce(matches)]
        if "resize" in rows and "resize" not in where:
            is_aliased = rows["resize"].to_numpy() == "aliased"
            return rows[is_aliased] if is_aliased.any() else rows
        return rows

    def by_seed(self, experiment: str, metric: str, *keys: str, **where: str) -> pd.Series:
        """One metric for each seed and value of `keys`. Rates are in percent."""
        rows = self.rows(experiment, metric=metric, **where)
        if rows.empty:
            raise NotTested(f"there is no record of {experiment} that has {metric}")
        self.read.add((experiment, self.task))
        index = pd.MultiIndex.from_arrays([rows[key] for key in ("seed", *keys)])
        values = pd.Series(rows["value"].to_numpy(), index)
        return values if metric in NOT_RATES else 100 * values

    def mean(self, experiment: str, metric: str, *keys: str, **where: str) -> pd.Series:
        """`by_seed`, averaged over the seeds."""
        return self.by_seed(experiment, metric, *keys, **where).groupby(list(keys)).mean()

    def grid(
        self, experiment: str, metric: str, rows: str, columns: str, **where: str
    ) -> pd.DataFrame:
        """`mean`, as a table."""
        return self.mean(experiment, metric, rows, columns, **where).unstack()

    def seeds_read(self) -> list[int]:
        """The seeds that every table read so far has."""
        seeds = [set(self.on(task).rows(experiment)["seed"]) for experiment, task in self.read]
        return sorted(set.intersection(*seeds)) if seeds else []


def require(values: pd.Series, names: Iterable) -> None:
    """Raise `NotTested` unless there is a value for each of `names`."""
    present = values.dropna().index
    absent = [str(name) for name in dict.fromkeys(names) if name not in present]
    if absent:
        raise NotTested(f"the records have nothing on {', '.join(absent)}")


def pick(values: pd.Series, names: Iterable) -> pd.Series:
    """The named entries, each once. All of them must be there."""
    names = list(dict.fromkeys(names))
    require(values, names)
    return values[names]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A claim in plain words, and the criterion that decides it.

    Attributes:
        statement: What the paper says.
        source: Where it says so.
        chapter: The notebook that tests it.
        criterion: The claim agrees when all of its checks hold.
        tasks: The paper's tasks that it is about.
        in_words: What the paper gives in place of numbers.
        unlike_seeds: Finds the groups of seeds that must not be averaged with one another. Where
            there are any, the criterion must hold for each.
        preconditions: Each says what the run lacks for a conclusive verdict, or else gives "".
        study: The study whose network the claim is judged on, in a profile that has it.
    """

    statement: str
    source: str
    chapter: str
    criterion: Callable[[Evidence], list[Check]]
    tasks: tuple[str, ...]
    in_words: str = ""
    unlike_seeds: Callable[[Evidence], list[SeedGroup]] | None = None
    preconditions: tuple[Callable[[Evidence], str], ...] = ()
    study: str | None = None

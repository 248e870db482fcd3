"""What a criterion is given (`Evidence`), and what it gives back (`Check`)."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

RELATIONS = {"≥": operator.ge, "≤": operator.le, ">": operator.gt, "<": operator.lt}
NOT_RATES = ("se", "cd", "probes_rejected")


class NotTested(Exception):
    """The records cannot decide a claim. The message says why."""


@dataclass(frozen=True)
class Check:
    """One condition of a criterion: ``value relation bound``. A NaN could not be measured."""

    measure: str
    value: float
    relation: str
    bound: float
    digits: int = 1

    @property
    def holds(self) -> bool | None:
        if math.isnan(self.value):
            return None
        return bool(RELATIONS[self.relation](round(self.value, 6), self.bound))


@dataclass(frozen=True)
class Evidence:
    """Results tables, by experiment, seen from one task. Tasks and sets go by the papers' names.

    Attributes:
        tables: Each has the columns of `experiments.run`, and `paper_task`.
        task: The task that is being judged.
        stand_ins: For each of the papers' sets that was missing, the set used in its place.
        read: The (experiment, task) of each table that has been looked at so far.
    """

    tables: Mapping[str, pd.DataFrame]
    task: str
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    read: set[tuple[str, str]] = field(default_factory=set)

    def on(self, task: str) -> "Evidence":
        return replace(self, task=task)

    def of_seed(self, seed: int) -> "Evidence":
        return replace(self, tables={n: t[t["seed"] == seed] for n, t in self.tables.items()})

    def used(self, name: str) -> str:
        """The set that played the part of `name`."""
        return self.stand_ins.get(name, name)

    def by_seed(self, experiment: str, metric: str, *keys: str, **where: str) -> pd.Series:
        """One metric for each seed and value of `keys`. Rates are in percent."""
        table = self.tables.get(experiment, pd.DataFrame())
        for column, value in {"paper_task": self.task, "metric": metric, **where}.items():
            table = table[table[column] == value] if column in table else table[:0]
        if table.empty:
            raise NotTested(f"there is no record of {experiment} that has {metric}")
        self.read.add((experiment, self.task))
        values = table.set_index(["seed", *keys])["value"]
        return values if metric in NOT_RATES else 100 * values

    def mean(self, experiment: str, metric: str, *keys: str, **where: str) -> pd.Series:
        """`by_seed`, averaged over the seeds."""
        return self.by_seed(experiment, metric, *keys, **where).groupby(list(keys)).mean()

    def grid(
        self, experiment: str, metric: str, rows: str, columns: str, **where: str
    ) -> pd.DataFrame:
        """`mean`, as a table."""
        return self.mean(experiment, metric, rows, columns, **where).unstack()


def pick(values: pd.Series, names: Iterable) -> pd.Series:
    """The named entries, all of which must be there."""
    names = list(dict.fromkeys(names))
    if absent := [str(name) for name in names if name not in values.dropna().index]:
        raise NotTested(f"the records have nothing on {', '.join(absent)}")
    return values[names]


@dataclass(frozen=True)
class Claim:
    """A claim in plain words, and the criterion that decides it.

    Attributes:
        statement: What the paper says.
        source: Where it says so.
        chapter: The notebook that tests it.
        criterion: The claim agrees when all of its checks hold.
        tasks: The paper's tasks that it is about.
        in_words: What the paper gives in place of numbers.
    """

    statement: str
    source: str
    chapter: str
    criterion: Callable[[Evidence], list[Check]]
    tasks: tuple[str, ...]
    in_words: str = ""

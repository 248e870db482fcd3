"""What a criterion is given (`Evidence`), and what it gives back (`Check`)."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from oodlib.data.named.catalogue import entry

#: A table, as an array for each column. A verdict on one run asks it thousands of small
#: questions, which a DataFrame would take seconds to answer.
Columns = dict[str, np.ndarray]
RELATIONS = {"≥": operator.ge, "≤": operator.le, ">": operator.gt, "<": operator.lt}
NOT_RATES = ("se", "cd", "probes_rejected")


class NotTested(Exception):
    """The records cannot decide a claim. The message says why."""


class Means(dict):
    """A number for each set, detector or the like. To ask for one that is absent is `NotTested`."""

    def __missing__(self, name: object) -> float:
        raise NotTested(f"the records have nothing on {name}")


def require(present: Collection, names: Iterable) -> None:
    """Raise `NotTested` unless each of `names` is present."""
    absent = [str(name) for name in names if name not in present]
    if absent:
        raise NotTested(f"the records have nothing on {', '.join(absent)}")


@dataclass(frozen=True)
class SeedGroup:
    """Seeds that chose the same outlier sets, where other seeds chose differently.

    Attributes:
        seeds: Those that belong to it.
        chosen: The set that they chose for each role, such as "most protective".
    """

    seeds: Sequence[int]
    chosen: Mapping[str, str]


@dataclass(frozen=True)
class Check:
    """One condition of a criterion: ``value relation bound``.

    Attributes:
        measure: What the value is, in words. No two checks of a criterion share it.
        value: The mean over the seeds, or NaN if it could not be measured.
        relation: How the value must compare with the bound: one of `RELATIONS`.
        bound: The limit that the criterion sets.
        digits: The decimals to show.
        among: The seeds that the value is from, unless it is from all of them.
        sets: The outlier sets behind the value, each under the part that it played.
    """

    measure: str
    value: float
    relation: str
    bound: float
    digits: int = 1
    among: SeedGroup | None = None
    sets: Mapping[str, str] = field(default_factory=dict)

    @property
    def holds(self) -> bool | None:
        """Whether the condition is met; None if there is no value."""
        return None if math.isnan(self.value) else self.is_met_by(self.value)

    def is_met_by(self, value: float) -> bool:
        return bool(RELATIONS[self.relation](round(value, 6), self.bound))

    def outcomes(self, spread: Iterable[float]) -> set[bool]:
        """Whether it is met by its value and by the ends of its spread, where those are known."""
        return {self.is_met_by(value) for value in (self.value, *spread) if not math.isnan(value)}


@dataclass(frozen=True)
class Evidence:
    """Results tables, seen from one task. Tasks and sets go by the papers' names.

    Attributes:
        table: Gives an experiment's table, with a column `paper_task`. It may be empty.
        task: The task that is being judged.
        stand_ins: For each of the papers' sets that was missing, the set used in its place.
        read: The (experiment, task) of each table whose values have been read so far.
        seeds: Those whose rows count; if there are none, all do.
    """

    table: Callable[[str], Columns]
    task: str
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    read: set[tuple[str, str]] = field(default_factory=set)
    seeds: Sequence[int] = ()

    def on(self, task: str) -> "Evidence":
        """The same tables, seen from another task."""
        return replace(self, task=task)

    def resampled(self, generator: np.random.Generator) -> "Evidence":
        """The tables read so far, with each value drawn anew to match its own 95% interval."""
        tables = {}
        for name in sorted(dict(self.read)):
            table = self.table(name)
            value = table["value"]
            deviates = generator.standard_normal(len(value)) / 1.96
            end = np.where(deviates > 0, table.get("high", value), table.get("low", value))
            tables[name] = table | {"value": value + abs(deviates) * np.nan_to_num(end - value)}
        return replace(self, table=lambda name: tables.get(name, {}))

    def natural_baseline(self, experiment: str) -> str:
        """The training to compare a robust network with: that of equal accuracy, if it was run."""
        return "matched" if self.rows(experiment, training="matched") else "natural"

    def used(self, name: str) -> str:
        """The set that played the part of `name`."""
        return self.stand_ins.get(name, name)

    def require_originals(self, *names: str) -> None:
        """Raise `NotTested` if one of these sets, which a claim singles out, had a stand-in."""
        for name in names:
            if self.used(name) != name:
                raise NotTested(f"it is about {entry(name).title}, and we have only a stand-in")

    def rows(self, experiment: str, **where: Any) -> Columns:
        """This task's rows that have the value, or one of the values, `where`; or else nothing.

        Where a table has both resizes and none is asked for, it is the aliased one, as Song's.
        """
        table = self.table(experiment)
        where["paper_task"] = self.task
        if self.seeds:
            where["seed"] = self.seeds
        if where.keys() - table.keys():
            return {}
        places = np.arange(len(table["value"]))
        for name, wanted in where.items():
            cells = table[name][places]
            places = places[cells == wanted if np.isscalar(wanted) else np.isin(cells, wanted)]
        if "resize" in table and "aliased" in table["resize"][places]:
            places = places[table["resize"][places] == "aliased"]
        return {name: column[places] for name, column in table.items() if len(places)}

    def rows_read(self) -> list[Columns]:
        """The `rows` of each table whose values have been read so far."""
        return [self.on(task).rows(experiment) for experiment, task in sorted(self.read)]

    def values(self, experiment: str, metric: str, *by: str, **where: Any) -> dict[Any, list]:
        """The seeds' values of a metric, for each value of the columns `by`. Rates are percent."""
        rows = self.rows(experiment, metric=metric, **where)
        if not rows:
            raise NotTested(f"there is no record of {experiment} that has {metric}")
        self.read.add((experiment, self.task))
        scale = 1 if metric in NOT_RATES else 100
        groups = defaultdict(list)
        for value, *key in zip(rows["value"].tolist(), *map(rows.__getitem__, by), strict=True):
            if not math.isnan(value):
                groups[tuple(key)].append(scale * value)
        return dict(sorted(groups.items()))

    def mean(self, experiment: str, metric: str, by: str = "outliers", **where: Any) -> Means:
        """The mean of a metric, for each value of one column."""
        groups = self.values(experiment, metric, by, **where)
        return Means({name: fmean(values) for (name,), values in groups.items()})

    def over_sets(
        self,
        experiment: str,
        sets: Iterable[str],
        names: Collection[str],
        *,
        metric: str = "fpr",
        by: str = "detector",
        combine: Callable[[list[float]], float] = fmean,
        **where: str,
    ) -> dict[str, float]:
        """For each of `names` in the column `by`, its means on these OOD sets, combined into one.

        Every one of them must have been tested on every set.
        """
        cells = self.values(experiment, metric, by, "ood_set", **where)
        used = dict.fromkeys(map(self.used, sets))
        require(dict(cells.keys()), names)
        require([one for one in used if all((name, one) in cells for name in names)], used)
        return {name: combine([fmean(cells[name, one]) for one in used]) for name in names}


@dataclass(frozen=True)
class Claim:
    """A claim in plain words, and the criterion that decides it.

    Attributes:
        statement: What the paper says, with every condition that the criterion checks.
        source: Where it says so.
        chapter: The notebook that tests it.
        criterion: The claim agrees when all of its checks hold.
        preconditions: Each says what the run lacks for a conclusive verdict, or else gives "".
        tasks: The paper's tasks that it is about.
        in_words: What the paper gives in place of numbers.
        remark: What a reader must know besides, so as not to make too much of the verdict.
        unlike_seeds: Finds the groups of seeds that must not be averaged with one another. Where
            there are any, the criterion must hold for each.
        study: The study whose network the claim is judged on, in a profile that has it.
    """

    statement: str
    source: str
    chapter: str
    criterion: Callable[[Evidence], list[Check]]
    preconditions: Sequence[Callable[[Evidence], str]] = ()
    tasks: Sequence[str] = ("cifar10",)
    in_words: str = ""
    remark: str = ""
    unlike_seeds: Callable[[Evidence], list[SeedGroup]] = lambda evidence: []
    study: str | None = None

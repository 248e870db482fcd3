"""``oodlib verify``: measure parts of the book's records again, and compare the values."""

import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from oodlib.arguments import validate
from oodlib.experiments import reproduce
from oodlib.publishing import runner
from oodlib.results import comparison, records
from oodlib.results.paper_results import RESULTS
from oodlib.results.records import Record

#: The columns that tell one value of a metric from another, in the tables that we can verify.
KEYS = (
    *("detector", "training", "outliers", "series", "group", "ood_set", "resize"),
    *("antialiasing", "k", "alpha", "metric"),
)
#: Another processor rounds differently, which can move a score across its threshold.
TOLERANCE = 0.01
TOLERATED_SAMPLES = 2


@dataclass(frozen=True)
class Part:
    """The part of a record of seed 0 on CIFAR-10 that needs no training, and takes minutes.

    Attributes:
        study: The record's study.
        table: Its table.
        metrics: Those to compare.
        parameters: They leave out the other rows, and change none of these.
    """

    study: str
    table: str
    metrics: Sequence[str]
    parameters: dict[str, Any] = field(default_factory=dict)

    def job(self, out: Path, device: str | None) -> reproduce.Job:
        """The job that makes the whole record, cut down to this part."""
        planned = reproduce.plan(comparison.PROFILE, [0], [self.study], out, device)
        job = next(job for job in planned if job.table == self.table)
        run = replace(job.run, parameters={**job.run.parameters, **self.parameters})
        return reproduce.Job(run, job.lab.replace(**self.parameters), job.record)


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
PARTS = {name: Part(**table) for name, table in _LISTED.items()}


def verify(names: Sequence[str], *, device: str | None, say: runner.Say) -> list[dict[str, Any]]:
    """A row for each value of the named results: ours, this run's, and whether they agree."""
    for name in set(names).intersection(RESULTS).difference(PARTS):
        raise ValueError(
            f"The networks behind {name} do not come with oodlib. Choose from {', '.join(PARTS)}, "
            f"or train them: oodlib reproduce --profile {comparison.PROFILE} --only {name}"
        )
    validate.all_known("result", names, PARTS)
    parts = {name: PARTS[name] for name in names or PARTS}
    ours = comparison.our_folder() / comparison.PROFILE
    with tempfile.TemporaryDirectory() as folder:
        # Two parts may be of one record, so each has a folder of its own.
        jobs = {name: part.job(Path(folder, name), device) for name, part in parts.items()}
        reproduce.reproduce([*jobs.values()], force=True, dry_run=False, scheduler=None, say=say)
        table = []
        for name, job in jobs.items():
            pair = records.read(ours / job.record.name), records.read(job.record)
            table += [{"result": name} | row for row in compared(*pair, parts[name].metrics)]
        return table


def _by_description(record: Record, metrics: Sequence[str]) -> dict[str, dict[Any, Any]]:
    """The rows of some metrics, each under the words that say what it measures."""
    table = record.table[record.table["metric"].isin(metrics)]
    by_words = {}
    for row in table.to_dict("records"):
        words = [
            row[key] if isinstance(row[key], str) else f"{key} {row[key]:g}"
            for key in KEYS
            if key in row
        ]
        by_words[", ".join(filter(None, words))] = row
    return by_words


def compared(ours: Record, theirs: Record, metrics: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each of their values of some metrics beside ours, which is None if we have no such row."""
    fingerprints = theirs.provenance["data"].items()
    same_data = fingerprints <= ours.provenance["data"].items() and not theirs.provenance["missing"]
    values = {what: row["value"] for what, row in _by_description(ours, metrics).items()}
    for what, row in _by_description(theirs, metrics).items():
        recorded = values.get(what)
        tolerance = max(TOLERANCE, TOLERATED_SAMPLES / row["n"])
        agrees = recorded is not None and round(abs(recorded - row["value"]), 9) <= tolerance
        yield {
            "what": what,
            "recorded": recorded,
            "measured": row["value"],
            "agrees": agrees,
            "same_data": same_data,
        }

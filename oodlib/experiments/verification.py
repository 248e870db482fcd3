"""``oodlib verify``: make some of the book's records again, and compare their values."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from oodlib.arguments import validate
from oodlib.experiments import reproduce
from oodlib.publishing import runner
from oodlib.results import comparison, records
from oodlib.results.paper_results import RESULTS, Result
from oodlib.results.records import Record

PROFILE = "thorough"
RESIZE = Result(
    title="FPR from aliased to antialiased",
    chapter="resize_artefact",
    experiment="aliasing",
    metrics=("fpr",),
)
#: The columns that tell one value of a metric from another, in the tables that we can verify.
KEYS = ("detector", "ood_set", "resize", "antialiasing", "metric")
#: Another processor rounds differently, which can move a score across its threshold.
TOLERANCE = 0.01
TOLERATED_SAMPLES = 2


def _needs_no_training(record: Record) -> bool:
    """Whether all of its networks come with the package, or can be downloaded."""
    origins = record.provenance.get("networks", {"": "unknown"}).values()
    return all(origin.endswith((": shipped", ": published")) for origin in origins)


def covered(names: Sequence[str]) -> list[tuple[str, Result, Record]]:
    """The records behind each named result, or behind all, that need no training."""
    results = {"resize": RESIZE} | RESULTS
    validate.all_known("result", names, results)
    ours = filter(_needs_no_training, records.in_folder(comparison.our_folder() / PROFILE))
    found = [
        (name, result, record)
        for record in ours
        for name, result in results.items()
        if result.needs(record.provenance["experiment"], record.provenance["task"], ["cifar10"])
    ]
    can_verify = sorted({name for name, _, _ in found})
    for name in set(names).difference(can_verify):
        raise ValueError(
            f"The networks behind {name} do not come with oodlib. Choose from "
            f"{', '.join(can_verify)}, or train them, which takes hours: "
            f"oodlib reproduce --profile {PROFILE} --only {name}"
        )
    return [entry for entry in found if entry[0] in (names or can_verify)]


def verify(names: Sequence[str], *, device: str | None, say: runner.Say) -> list[dict[str, Any]]:
    """A row for each value of the named results: ours, this run's, and whether they agree."""
    wanted = covered(names)
    studies = {record.provenance["study"] for _, _, record in wanted}
    files = {record.path.name for _, _, record in wanted}
    with tempfile.TemporaryDirectory() as folder:
        planned = reproduce.plan(PROFILE, [0], studies, Path(folder), device)
        jobs = [job for job in planned if job.record.name in files]
        reproduce.reproduce(jobs, force=True, dry_run=False, scheduler=None, say=say)
        measured = {job.record.name: records.read(job.record) for job in jobs}
    return [
        {"result": name} | row
        for name, result, record in wanted
        for row in compared(record, measured[record.path.name], result.metrics)
    ]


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
    """Each of our values of some metrics beside theirs, which is None if they lack its set."""
    same_data = ours.provenance["data"] == theirs.provenance["data"]
    values = {what: row["value"] for what, row in _by_description(theirs, metrics).items()}
    for what, row in _by_description(ours, metrics).items():
        measured = values.get(what)
        tolerance = max(TOLERANCE, TOLERATED_SAMPLES / row["n"])
        agrees = measured is not None and round(abs(measured - row["value"]), 9) <= tolerance
        yield {
            "what": what,
            "recorded": row["value"],
            "measured": measured,
            "agrees": agrees,
            "same_data": same_data,
        }

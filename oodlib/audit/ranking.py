"""Ranking candidate outlier sets by how well they cover the user's ID data."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from oodlib import coverage, models
from oodlib.arguments import validate
from oodlib.audit import sets, subject
from oodlib.audit.foreign import PerChannel
from oodlib.audit.resolving import Model
from oodlib.data import Task
from oodlib.data.copies import count_copies
from oodlib.data.tasks import FOR_TRAINING
from oodlib.hardware import devices

MAX_SAMPLES = 10_000
MIN_SAMPLES = 100
#: The columns that can order a ranking, and what each says of the set that comes first.
RULES = {
    "protectiveness": "it covers the ID data best",
    "se": "it spreads most evenly over the ID classes",
}


@dataclass(frozen=True, eq=False)
class Ranking:
    """Candidate outlier sets, most protective first.

    Attributes:
        table: A row for each `set`, with its `se`, `cr`, `cd` and `protectiveness`, the number `n`
            of samples that were measured, and its `copies` of ID samples.
        by: The column that decided the order.
    """

    table: pd.DataFrame
    by: str = "protectiveness"

    @property
    def advice(self) -> str:
        """Which set to train on, and any reason for care."""
        best = self.table.iloc[0]
        sentences = [f"Train on {best['set']}: {RULES[self.by]}."]
        if best["copies"]:
            sentences.append("First remove its copies of ID samples, and rank again.")
        if best["n"] < MIN_SAMPLES:
            sentences.append("With so few samples, this is only a hint.")
        return " ".join(sentences)


def rank(
    data: sets.Set | Task,
    candidates: sets.Sets,
    model: Model | None = None,
    *,
    k: int = 4,
    by: str = "protectiveness",
    size: int | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    layers: Sequence[str] | None = None,
    validation: sets.Set | None = None,
    network: str | None = None,
    epochs: float | None = None,
    mirror: bool = False,
    seed: int = 0,
    device: devices.Device = None,
    say: sets.Say = sets.silent,
) -> Ranking:
    """Rank outlier sets by the SE, CR and CD of Abbasi et al., in a plain classifier's features.

    `candidates` are given as the `ood` sets of `run` are, and all are cut to the size of the
    smallest. `k` is the number of ID neighbours of each outlier. With ``by="se"``, SE alone decides
    the order. The other arguments are `run`'s.
    """
    validate.all_known("rule", [by], RULES)
    k = validate.whole("-k", k)
    with sets.naming_broken_files_of(sets.listed(candidates), FOR_TRAINING):
        ranked = subject.load(
            data,
            model,
            size=size,
            mean=mean,
            std=std,
            layers=layers,
            validation=validation,
            network=network,
            epochs=epochs,
            mirror=mirror,
            seed=seed,
            device=device,
            say=say,
        )
    task = ranked.task
    if ranked.classifier.has_dustbin:
        raise ValueError(f"{ranked.classifier.name} is an A-CNN. Ranking needs a plain classifier.")
    if ranked.classifier.is_backbone:
        raise ValueError(
            f"SE counts the classes that outliers are given, and {ranked.classifier.name} has no "
            f"head for those of {task.name}. Give a classifier, or leave out --model to train one."
        )
    reference = task.train.draw(MAX_SAMPLES, seed=seed)
    if k > len(reference):
        raise ValueError(f"-k {k} needs at least {k} ID samples; there are {len(reference)}.")

    pools = sets.load_sets(candidates, task, task.pool, at_most=MAX_SAMPLES, seed=seed)
    count = min(len(pool.samples) for pool in pools.values())
    copies = {name: count_copies(pool.samples, task) for name, pool in pools.items()}
    for name, pool in pools.items():
        _warn_about(name, len(pool.samples), copies[name])

    ranked = subject.trained(ranked, seed=seed, device=device, say=say)
    id_features = models.features(
        ranked.model, reference.inputs, layers=ranked.layers, device=device
    )
    measured = {}
    for name, pool in pools.items():
        x = pool.samples.inputs[:count]
        features, predictions = models.embed(ranked.model, x, layers=ranked.layers, device=device)
        measured[name] = coverage.measure(
            id_features, features, predictions, len(reference.classes), k=k
        )

    order = coverage.rank(measured)
    if by == "se":
        order.sort(key=lambda name: -measured[name].se)  # a tie keeps the usual order
    rows = [
        {
            "set": name,
            "se": measured[name].se,
            "cr": measured[name].cr,
            "cd": measured[name].cd,
            "protectiveness": measured[name].protectiveness,
            "n": count,
            "copies": copies[name],
        }
        for name in order
    ]
    return Ranking(pd.DataFrame(rows), by)


def _warn_about(name: str, samples: int, copies: int) -> None:
    if samples < MIN_SAMPLES:
        warnings.warn(
            f"{name} is too small to compare: {samples} samples, where {MIN_SAMPLES} are "
            "needed. Every candidate is cut to the size of the smallest.",
            stacklevel=3,
        )
    if copies:
        warnings.warn(
            f"{name} contains {copies} copies of ID samples. They raise its rank, "
            "and training on them teaches the network to reject ID data.",
            stacklevel=3,
        )

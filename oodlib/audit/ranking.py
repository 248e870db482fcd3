"""Ranking candidate outlier sets by how well they cover the user's ID data."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from oodlib import coverage, models
from oodlib.arguments import validate
from oodlib.audit import sets, subject
from oodlib.audit.classifiers import Model
from oodlib.audit.options import Options
from oodlib.data.tasks import Set, Task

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
            of samples that were measured, and the `copies` of ID samples that were left out.
        by: The column that decided the order.
    """

    table: pd.DataFrame
    by: str = "protectiveness"

    @property
    def advice(self) -> str:
        """Which set to train on, and any reason for care."""
        best = self.table.iloc[0]
        doubt = " With so few samples, this is only a hint." if best["n"] < MIN_SAMPLES else ""
        return f"Train on {best['set']}: {RULES[self.by]}.{doubt}"


def rank(
    data: Set | Task,
    candidates: sets.Sets,
    model: Model | None = None,
    *,
    k: int = 4,
    by: str = "protectiveness",
    **options: Any,
) -> Ranking:
    """Rank outlier sets by the SE, CR and CD of Abbasi et al., in a plain classifier's features.

    `candidates` are given as the `ood` sets of `run` are. Each loses its copies of ID samples, and
    all are then cut to the size of the smallest. `k` is the number of ID neighbours of each
    outlier. With ``by="se"``, SE alone decides the order. The `options` are the keyword arguments
    of `run`, from `size` to `say`.
    """
    shared = Options(**options)
    validate.all_known("rule", [by], RULES)
    given = sets.named(candidates)
    if not given:
        raise ValueError("Give at least one candidate.")
    ranked = subject.load(data, model, shared)
    if ranked.has_dustbin or ranked.is_backbone:
        raise ValueError(
            "SE counts the classes that outliers are given, so it needs a plain classifier of the "
            "data's classes, not an A-CNN or a backbone. Leave out --model to train one."
        )
    reference = ranked.task.train.draw(MAX_SAMPLES, seed=shared.seed)
    validate.number("-k", validate.whole("-k", k), 1, len(reference))
    pools = sets.load_sets(given, ranked.task, ranked.task.pool)
    count = min(MAX_SAMPLES, *(len(pool.samples) for pool in pools.values()))

    classifier = subject.trained(ranked).model
    reading: dict[str, Any] = {"layers": shared.layers, "device": shared.device}
    id_features = models.features(classifier, reference.inputs, **reading)
    measured = {}
    for name, pool in pools.items():
        x = pool.samples.draw(count, seed=shared.seed).inputs
        features, predictions = models.embed(classifier, x, **reading)
        classes = len(reference.classes)
        measured[name] = coverage.measure(id_features, features, predictions, classes, k=k)

    order = coverage.rank(measured)
    if by == "se":
        order.sort(key=lambda name: -measured[name].se)  # a tie keeps the usual order
    table = pd.DataFrame({"set": name} | vars(measured[name]) for name in order)
    table = table.assign(n=count, copies=[pools[name].copies for name in order])
    return Ranking(table.drop(columns="neighbours"), by)

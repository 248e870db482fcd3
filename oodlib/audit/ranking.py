"""Ranking candidate outlier sets by how well they would protect the user's classifier."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd
from torch import Tensor

from oodlib import coverage, models
from oodlib.arguments import validate
from oodlib.audit import sets, subject
from oodlib.audit.classifiers import Model
from oodlib.audit.options import Options
from oodlib.data import Samples, copies
from oodlib.data.tasks import Set, Task
from oodlib.experiments.beyond import trials

MAX_SAMPLES = 10_000
MIN_SAMPLES = 100
JUDGE_SAMPLES = 200  # of each set that a trial is judged on
#: The columns that can order a ranking, and what each says of the set that comes first.
RULES = {
    "trial_gain": "a short training on it did most to reject your OOD sets",
    "protectiveness": "it covers the ID data best",
    "se": "it spreads most evenly over the ID classes",
}


@dataclass(frozen=True, eq=False)
class Ranking:
    """Candidate outlier sets, most protective first.

    Attributes:
        table: A row for each `set`, with its `se`, `cr`, `cd` and `protectiveness`, the number `n`
            of samples that were measured, and the `copies` of ID samples that were left out.
            After trials, it has each one's `trial_gain` too.
        by: The column that decided the order.
        has_ood: Whether the user's OOD sets judged the trials, and not the other candidates.
    """

    table: pd.DataFrame
    by: str = "protectiveness"
    has_ood: bool = False

    @property
    def advice(self) -> str:
        """Which set to train on, and any reason for care."""
        best = self.table.iloc[0]
        if len(self.table) == 1:
            return f"{best['set']} is the only candidate. Give another to compare it with."
        doubt = " With so few samples, this is only a hint." if best["n"] < MIN_SAMPLES else ""
        if self.by == "trial_gain" and not self.has_ood:
            return (
                f"A short training on {best['set']} did most to reject the other candidates. The "
                f"best set depends on the OOD inputs that you expect: give some with --ood.{doubt}"
            )
        return f"Train on {best['set']}: {RULES[self.by]}.{doubt}"


def rank(
    data: Set | Task,
    candidates: sets.Sets,
    model: Model | None = None,
    *,
    ood: sets.Sets | None = None,
    k: int = 4,
    by: str = "trial_gain",
    **options: Any,
) -> Ranking:
    """Rank outlier sets by a short trial on each, and give the SE, CR and CD of Abbasi et al. too.

    A trial fine-tunes a copy of the classifier on one candidate. It is judged on the `ood` sets,
    less their copies of the candidates' samples, or else on the other candidates. With
    ``by="protectiveness"`` or ``by="se"`` nothing is fine-tuned, and that metric decides the order.

    `candidates` are given as the `ood` sets of `run` are. Each loses its copies of ID samples, and
    all are then cut to the size of the smallest. `k` is the number of ID neighbours of each
    outlier. The `options` are the keyword arguments of `run`, from `size` to `say`.
    """
    shared = Options(**options)
    validate.all_known("rule", [by], RULES)
    given = sets.named(candidates)
    if not given:
        raise ValueError("Give at least one candidate.")
    expected = sets.named(ood)
    if expected and by != "trial_gain":
        raise ValueError(f"--ood judges the trials, and --by {by} runs none. Leave out either.")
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
    drawn = {
        name: pool.samples.draw(count, seed=shared.seed).inputs for name, pool in pools.items()
    }
    trained_on = {name: [Samples(x)] for name, x in drawn.items()}
    judges = [
        copies.without(name, one.samples.draw(JUDGE_SAMPLES, seed=shared.seed), trained_on).inputs
        for name, one in sets.load_sets(expected, ranked.task, ranked.task.test_set).items()
    ]

    ranked = subject.trained(ranked)
    reading: dict[str, Any] = {"layers": shared.layers, "device": shared.device}
    id_features = models.features(ranked.model, reference.inputs, **reading)
    measured = {}
    for name, x in drawn.items():
        features, predictions = models.embed(ranked.model, x, **reading)
        classes = len(reference.classes)
        measured[name] = coverage.measure(id_features, features, predictions, classes, k=k)

    order = coverage.rank(measured)
    table = pd.DataFrame({"set": name} | vars(measured[name]) for name in order)
    table = table.assign(n=count, copies=[pools[name].copies for name in order])
    if by == "trial_gain":
        table.insert(1, by, [_trial(ranked, drawn, name, judges) for name in order])
    if by != "protectiveness":  # a tie keeps the order of P
        table = table.sort_values(by, ascending=False, kind="stable", ignore_index=True)
    return Ranking(table.drop(columns="neighbours"), by, has_ood=bool(judges))


def _trial(
    ranked: subject.Subject, candidates: dict[str, Tensor], name: str, judges: list[Tensor]
) -> float:
    """The `trials.trial_gain` of one candidate; NaN if there is nothing to judge it on."""
    options = ranked.options
    judges = judges or [x[:JUDGE_SAMPLES] for other, x in candidates.items() if other != name]
    if not judges:
        return math.nan
    options.say(f"Trying {name}")
    try:
        return trials.trial_gain(
            ranked.model,
            ranked.task,
            candidates[name],
            judges,
            seed=options.seed,
            device=options.device,
        )
    except ValueError as error:
        raise ValueError(
            f"A trial could not fine-tune the model. {error} To rank without training, give "
            "--by protectiveness."
        ) from error

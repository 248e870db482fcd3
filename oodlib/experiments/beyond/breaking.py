"""Every attack that we have, against a system that seems to be robust."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor

from oodlib import attacks, data, detectors, models
from oodlib.results import rows


def breaking_table(
    system: detectors.System,
    surrogates: Sequence[detectors.System],
    id_test: data.Samples,
    ood_sets: Mapping[str, Tensor],
    *,
    attack: Callable = attacks.open_world,
    epsilon: float = 8 / 255,
    steps: int = 40,
    lambdas: Sequence[float] = (0.01, 0.3, 10),
    restarts: int = 2,
    queries: int = 2000,
    resamples: int = 500,
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """How often each attack gets an OOD input accepted as its target, and how often any does.

    The attacks are "standard", as in `song.attack_table`; "longer", with five times the steps, one
    smaller and one larger λ, and restarts; "transfer"; and "gradient-free". The "worst-case" counts
    an input if any of those succeeds on it. Two more rows are checks: "unbounded" has no budget,
    so it must succeed, and "false-alarms" attacks the ID inputs to have them rejected.

    Args:
        system: A calibrated detector and its classifier.
        surrogates: Other systems, whose attacked inputs are then tried on this one.
        id_test: The labelled ID samples to attack.
        ood_sets: The OOD inputs to attack, by the name of their set.
        attack: The white-box attack, of which all but the gradient-free one are made.
        epsilon: The budget, in pixel units.
        steps: The most steps of the standard attack at each λ.
        lambdas: Its weights of the detector's term.
        restarts: How many times the longer attack starts afresh.
        queries: Of the gradient-free attack.
        resamples: Of the bootstrap.
        seed: Fixes the targets and the random starts.
        device: By default, the best one present.
    """
    detector, classifier = system
    x = torch.cat(list(ood_sets.values()))
    counts = [len(inputs) for inputs in ood_sets.values()]
    num_classes = len(id_test.classes)
    targets = torch.cat([attacks.random_targets(count, num_classes, seed=seed) for count in counts])
    shared: dict = {"epsilon": epsilon, "seed": seed, "device": device}

    def white_box(victim: detectors.System, **changes: object) -> attacks.Result:
        options = shared | {"steps": steps, "lambdas": lambdas} | changes
        return attack(*victim, x, targets, **options)

    def outcome(result: attacks.Result) -> Tensor:
        """2 x N: whether each input was ever accepted, and whether it was accepted on target."""
        return torch.stack([result.ever_accepted, result.succeeded])

    def transferred(surrogate: detectors.System, weight: float) -> Tensor:
        # An input that only just fools the surrogate seldom fools another system. So the surrogate
        # gets a threshold that nothing passes, and the attack takes all of its steps.
        strict = copy.copy(surrogate.detector)
        strict.threshold = -math.inf
        attacked = white_box(detectors.System(strict, surrogate.classifier), lambdas=[weight])
        accepted = detector.accepts(attacked.inputs)
        predictions = models.logits(classifier, attacked.inputs, device=device).argmax(1)
        return torch.stack([accepted, accepted & (predictions == targets)])

    def any_of(outcomes: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(outcomes)).any(0)

    more_lambdas = [0, *lambdas, 10 * max(lambdas)]
    longer = [
        white_box(system, steps=5 * steps, lambdas=more_lambdas, seed=seed + 1 + restart)
        for restart in range(restarts)
    ]
    searched = attacks.gradient_free(*system, x, targets, queries=queries, **shared)
    outcomes = {
        "standard": outcome(white_box(system)),
        "longer": any_of([outcome(result) for result in longer]),
        "gradient-free": outcome(searched),
    }
    if surrogates:
        tries = [transferred(surrogate, weight) for surrogate in surrogates for weight in lambdas]
        outcomes["transfer"] = any_of(tries)
    outcomes["worst-case"] = any_of(list(outcomes.values()))
    values = torch.cat([x, id_test.inputs])
    whole_range = 1.0 if x.ndim == 4 else float(values.max() - values.min())  # images span 1
    unbounded = white_box(system, epsilon=whole_range, steps=5 * steps, lambdas=more_lambdas)
    outcomes["unbounded"] = outcome(unbounded)

    table = []
    for name, (accepted, succeeded) in outcomes.items():
        for metric, hits in {"worst_fpr": accepted, "ow_tsr": succeeded}.items():
            by_set = dict(zip(ood_sets, hits.split(counts), strict=True))
            table += rows.about(rows.shares_by_set(metric, by_set, resamples), attack=name)

    alarms = attacks.false_alarms(detector, id_test.inputs, steps=5 * steps, **shared)
    rates = [
        rows.share("tpr", detector.accepts(id_test.inputs)),
        rows.share("attacked_tpr", detector.accepts(alarms)),
    ]
    return rows.table(table + rows.about(rates, attack="false-alarms", ood_set=""))

"""An audit of one classifier: every applicable detector, on clean, corrupted and attacked inputs.

No detector is tuned on outliers, so its threshold does not depend on the OOD sets. One half of
each set chooses the detector, and everything that is reported comes from the other half.
"""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from oodlib import _devices, attacks, corruptions, data, detectors, metrics, models, store
from oodlib.data.samples import labels_of, to_float
from oodlib.detectors import methods
from oodlib.models.inference import evaluating
from oodlib.results import rows

CONDITIONS = ("clean", "corrupted", "attacked")
SEVERITY, STEPS, LAMBDAS, RESAMPLES = 3, 40, (0.01, 0.3, 10), 300


@dataclass(frozen=True)
class Plan:
    """What to run. `limit` is the most inputs of one set, and the other counts follow from it."""

    detectors: tuple[methods.Choice, ...]
    conditions: tuple[str, ...]
    limit: int
    epsilon: float
    layers: list[str] | None
    seed: int
    device: _devices.Device

    def counts(self, sets: int) -> dict[str, int]:
        """Inputs of each OOD set in each condition. The sets share the costly ones' budget."""
        wanted = (self.limit, max(20, self.limit // 5 // sets), max(10, self.limit // 16 // sets))
        return {name: min(self.limit, n) for name, n in zip(CONDITIONS, wanted, strict=True)}


def inapplicable(choice: methods.Choice, model: nn.Module, task: data.Task) -> str:
    """Why a detector cannot be used here, or "" if it can."""
    method = methods.find(choice)
    if method.network in ("entropic", "exposed"):
        return "it retrains the classifier. On a network trained that way, it is msp"
    if method.network == "dustbin" and not getattr(model, "dustbin", False):
        return "it needs a model from oodlib train --outliers"
    if method.kind is detectors.ODIN and not has_gradient(model, task.train.inputs):
        return "the model gives no gradient for its input"
    if method.standalone and task.train.inputs.ndim != 4:
        return "it is for images and sounds"
    return ""


def has_gradient(model: nn.Module, x: Tensor) -> bool:
    """Whether a gradient reaches the input. A backbone frozen by `torch.no_grad` gives none."""
    x = to_float(x[:2]).clone().requires_grad_()
    with evaluating(model, x.device) as model, torch.enable_grad():
        total = model(x).sum()
        return (
            total.requires_grad and torch.autograd.grad(total, x, allow_unused=True)[0] is not None
        )


def halves(samples: data.Samples, limit: int, seed: int) -> tuple[Tensor, Tensor]:
    """The indices to choose on and to report on. A recording's clips stay on one side."""
    rng = np.random.default_rng(seed)
    order = torch.from_numpy(rng.permutation(len(samples)))
    groups = order if samples.groups is None else samples.groups[order]
    names = torch.from_numpy(rng.permutation(groups.unique().numpy()))
    choosing = torch.isin(groups, names[: len(names) // 2])
    return order[choosing][:limit], order[~choosing][:limit]


class Audit:
    """An audit in progress. Run `clean` first; each stage adds to `rows`.

    Attributes:
        reported: For each OOD set, the indices of the half that is reported on.
        scores: Each detector's clean scores, on the ID test data and on those halves.
        best: The name of the detector with the lowest mean clean FPR on the other halves.
        skipped: Why each detector that could not be fitted was left out.
    """

    def __init__(self, task: data.Task, sets: dict[str, data.Samples], plan: Plan) -> None:
        self.task, self.sets, self.plan = task, sets, plan
        self.choosing: dict[str, Tensor] = {}
        self.reported: dict[str, Tensor] = {}
        for name, samples in sets.items():
            self.choosing[name], self.reported[name] = halves(samples, plan.limit, plan.seed)
            if not len(self.choosing[name]):
                raise ValueError(f"{name} is too small: it needs two independent samples or more.")
        self.train = task.train.draw(10 * plan.limit, seed=plan.seed)
        self.test = task.test.draw(2 * plan.limit, seed=plan.seed)
        self.fitted: dict[str, detectors.Detector] = {}
        self.scores: dict[str, dict[str, Tensor]] = {}
        self.skipped: dict[str, str] = {}
        self.rows: list[rows.Row] = []
        self.best = ""

    def inputs(self, condition: str) -> dict[str, Tensor]:
        """The OOD inputs that a condition starts from."""
        count = self.plan.counts(len(self.sets))[condition]
        return {n: self.sets[n].inputs[index[:count]] for n, index in self.reported.items()}

    def seconds(self, model: nn.Module) -> dict[str, float]:
        """A rough time for each condition, from timing `model`. An attack often ends early."""
        x = self.train.inputs[:16]
        models.logits(model, x[:2], device=self.plan.device)
        started = time.perf_counter()
        models.logits(model, x, device=self.plan.device)
        one_pass = (time.perf_counter() - started) / len(x)
        kinds = [methods.find(choice).kind for choice in self.plan.detectors]
        passes = len(kinds) + 2 * kinds.count(detectors.ODIN)
        fits = sum(kind.learn is not detectors.Detector.learn for kind in kinds)
        count = {name: sum(map(len, self.inputs(name).values())) for name in CONDITIONS}
        scored = 2 * count["clean"] + len(self.test) + len(self.task.validation)
        work = {
            "clean": fits * len(self.train) + passes * scored,
            "corrupted": passes * count["corrupted"] * len(corruptions.NAMES),
            "attacked": 2 * passes * count["attacked"] * STEPS * len(LAMBDAS),
        }
        return {name: one_pass * work[name] for name in self.plan.conditions}

    def _options(self, choice: methods.Choice) -> dict[str, Any]:
        plan, pixels = self.plan, self.train.inputs[0].numel()
        options: dict[methods.Choice, dict[str, Any]] = {
            "mahalanobis": {"layers": plan.layers},
            "knn": {"layers": plan.layers, "k": max(1, len(self.train) // 1000)},
            "autoencoder": {"seed": plan.seed, "batch_size": min(32, max(2, 10**5 // pixels))},
            "deep-svdd": {"seed": plan.seed, "width": 16},
        }
        return options.get(choice, {})

    def _add(self, measured: list[rows.Row], detector: str, ood_set: str, condition: str) -> None:
        self.rows += rows.about(measured, detector=detector, ood_set=ood_set, condition=condition)

    def _fit(self, model: nn.Module) -> None:
        for choice in self.plan.detectors:
            name, splits = methods.name_of(choice), (self.train, self.task.validation, None)
            try:
                self.fitted[name] = store.fit(
                    choice, model, *splits, options=self._options(choice), device=self.plan.device
                )
            except ValueError as error:
                self.skipped[name] = str(error).rstrip(".")
                warnings.warn(f"Leaving out {name}: {error}", stacklevel=2)
        if not self.fitted:
            raise ValueError("No detector could be fitted.")

    @models.shared_passes()
    def clean(self, model: nn.Module) -> None:
        """Fit and calibrate the detectors, measure them on clean inputs, and choose one."""
        self._fit(model)
        predictions = models.logits(model, self.test.inputs, device=self.plan.device).argmax(1)
        accuracy, badness = rows.share("accuracy", predictions == labels_of(self.test)), {}
        for name, detector in self.fitted.items():
            inside, cut = detector.score(self.test.inputs), detector.threshold
            assert cut is not None
            outside = {ood_set: detector.score(x) for ood_set, x in self.inputs("clean").items()}
            self.scores[name] = {"ID": inside} | outside
            for ood_set, scores in outside.items():
                measured = [rows.share("fpr", scores <= cut), rows.auroc(inside, scores, RESAMPLES)]
                self._add(measured, name, ood_set, "clean")

            trial = [detector.score(self.sets[n].inputs[i]) for n, i in self.choosing.items()]
            choice = rows.mean_share("choice_fpr", [scores <= cut for scores in trial], RESAMPLES)
            known = detector.score(self.task.validation.inputs[: self.plan.limit])
            badness[name] = choice[0]["value"], -sum(metrics.auroc(known, s) for s in trial)
            threshold = rows.row("threshold", cut, len(self.task.validation))
            self._add(
                [accuracy, rows.share("tpr", inside <= cut), threshold, *choice], name, "", "clean"
            )
        self.best = min(badness, key=badness.__getitem__)

    @models.shared_passes()
    def corrupted(self, model: nn.Module) -> None:
        """The FPR, averaged over all the corruptions and over each group of them."""
        groups = {"fpr": corruptions.NAMES} | {f"fpr_{g}": n for g, n in corruptions.GROUPS.items()}
        for ood_set, x in self.inputs("corrupted").items():
            damaged = [
                corruptions.apply(x, n, SEVERITY, seed=self.plan.seed) for n in groups["fpr"]
            ]
            for name, detector in self.fitted.items():
                verdicts = detector.accepts(torch.cat(damaged)).double().split(len(x))
                accepted = dict(zip(corruptions.NAMES, verdicts, strict=True))
                for metric, members in groups.items():
                    each = torch.stack([accepted[member] for member in members]).mean(0)
                    measured = rows.mean_share(metric, [each], RESAMPLES)
                    self._add(measured, name, ood_set, "corrupted")

    def attacked(self, model: nn.Module) -> None:
        """The end-to-end attack, with a random target class for each input."""
        plan, generator = self.plan, torch.Generator().manual_seed(self.plan.seed)
        options: dict[str, Any] = {"epsilon": plan.epsilon, "steps": STEPS, "lambdas": LAMBDAS}
        for ood_set, x in self.inputs("attacked").items():
            targets = torch.randint(len(self.train.classes), (len(x),), generator=generator)
            for name, detector in self.fitted.items():
                found = attacks.open_world(
                    detector, model, x, targets, **options, seed=plan.seed, device=plan.device
                )
                measured = [
                    rows.share("fpr", found.accepted),
                    rows.share("worst_fpr", found.ever_accepted),
                    rows.share("ow_tsr", found.succeeded),
                ]
                self._add(measured, name, ood_set, "attacked")

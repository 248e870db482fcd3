"""The measurements of an audit: every detector, on clean, corrupted and attacked inputs.

No detector is tuned on outliers, so its threshold does not depend on the OOD sets. One half of
each set chooses the detector, and everything that is reported comes from the other half.
"""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from oodlib import attacks, corruptions, data, detectors, metrics, models, store
from oodlib.audit import shortcuts
from oodlib.audit.plans import Condition, Plan
from oodlib.audit.sets import OodSet
from oodlib.audit.subject import Subject
from oodlib.detectors import methods
from oodlib.results import rows

SEVERITY = 3  # of each corruption, from 1 to 5
STEPS = 40  # of the attack, at each λ
LAMBDAS = (0.01, 0.3, 10)
SEARCHED = 10  # the most inputs of a set on which a failed attack is tried again with no gradient
QUERIES = 200  # of that search
RESAMPLES = 300  # of each bootstrap interval


@dataclass(frozen=True, eq=False)
class Halves:
    """Indices into an OOD set: those that choose the detector, and those that are reported on."""

    choosing: Tensor
    reported: Tensor


def halves(samples: data.Samples, limit: int, seed: int) -> Halves:
    """Two random halves, of at most `limit` samples each. A recording's clips stay together."""
    rng = np.random.default_rng(seed)
    order = torch.from_numpy(rng.permutation(len(samples)))
    groups = order if samples.groups is None else samples.groups[order]
    shuffled_groups = torch.from_numpy(rng.permutation(groups.unique().numpy()))
    chooses = torch.isin(groups, shuffled_groups[: len(shuffled_groups) // 2])
    return Halves(choosing=order[chooses][:limit], reported=order[~chooses][:limit])


class Audit:
    """An audit in progress. Measure the clean condition first: it fits the detectors.

    Attributes:
        rows: The results so far.
        fitted: The detectors by name.
        skipped: Why each detector that could not be fitted was left out.
        predictions: The classifier's class for each ID test input; None for a backbone.
        id_scores: Each detector's scores on the ID test data.
        ood_scores: Each detector's clean scores on the reported half of each OOD set.
        beaten_by_search: For each detector, and each searched input that had resisted PGD, whether
            a random search got further with it.
        noises: The names of the sets that are noise.
        best: The name of the detector with the lowest mean clean FPR on the choosing halves.
            Noise has a say in that only if there is no other set.
    """

    def __init__(self, subject: Subject, sets: dict[str, OodSet], plan: Plan) -> None:
        self.subject = subject
        self.sets = sets
        self.plan = plan
        self.halves: dict[str, Halves] = {}
        for name, ood_set in sets.items():
            self.halves[name] = halves(ood_set.samples, plan.limit, plan.seed)
            if not len(self.halves[name].choosing):
                raise ValueError(f"{name} is too small: it needs two independent samples or more.")
        self.noises = [
            name
            for name, ood_set in sets.items()
            if not data.is_natural(ood_set.source or "")
            or shortcuts.is_noise(ood_set.samples.inputs)
        ]
        self.train = subject.task.train.draw(10 * plan.limit, seed=plan.seed)
        self.validation = subject.task.validation
        self.test = subject.task.test.draw(2 * plan.limit, seed=plan.seed)

        self.rows: list[rows.Row] = []
        self.fitted: dict[str, detectors.Detector] = {}
        self.skipped: dict[str, str] = {}
        self.predictions: Tensor | None = None
        self.id_scores: dict[str, Tensor] = {}
        self.ood_scores: dict[str, dict[str, Tensor]] = {}
        self.beaten_by_search: dict[str, list[bool]] = {}
        self.best = ""

    @property
    def threshold(self) -> float:
        """The threshold of the chosen detector."""
        threshold = self.fitted[self.best].threshold
        assert threshold is not None
        return threshold

    def inputs(self, condition: Condition) -> dict[str, Tensor]:
        """The OOD inputs that a condition starts from, by set."""
        count = self.plan.count(condition, len(self.sets))
        return {
            name: ood_set.samples.inputs[self.halves[name].reported[:count]]
            for name, ood_set in self.sets.items()
        }

    def seconds(self) -> dict[Condition, float]:
        """A rough time for each condition, from timing the model. An attack often ends early."""
        is_backbone = self.subject.classifier.is_backbone
        run = models.features if is_backbone else models.logits
        x = self.train.inputs[: 8 if is_backbone else 16]
        run(self.subject.model, x[:2], device=self.plan.device)  # to warm up
        started = time.perf_counter()
        run(self.subject.model, x, device=self.plan.device)
        one_pass = (time.perf_counter() - started) / len(x)

        def count(condition: Condition) -> int:
            return sum(len(x) for x in self.inputs(condition).values())

        kinds = [methods.find(choice).kind for choice in self.plan.detectors]
        learners = [kind for kind in kinds if kind.learn is not detectors.Detector.learn]
        passes_an_input = len(kinds) + 2 * kinds.count(detectors.ODIN)
        training_passes = len(learners)
        if is_backbone:  # one pass serves all its detectors
            training_passes = 1
            passes_an_input = 1
        clean_inputs = 2 * count("clean") + len(self.test) + len(self.validation)
        passes = {
            "clean": training_passes * len(self.train) + passes_an_input * clean_inputs,
            "corrupted": passes_an_input * count("corrupted") * len(corruptions.NAMES),
            "attacked": 2 * passes_an_input * count("attacked") * STEPS * len(LAMBDAS),
        }
        return {condition: one_pass * passes[condition] for condition in self.plan.conditions}

    def measure(self, condition: Condition) -> None:
        """Add one condition's results to `rows`."""
        stages = {"clean": self.clean, "corrupted": self.corrupted, "attacked": self.attacked}
        stages[condition]()

    @models.shared_passes()
    def clean(self) -> None:
        """Fit and calibrate the detectors, measure them on clean inputs, and choose one."""
        self._fit()
        accuracy = []
        if not self.subject.classifier.is_backbone:
            logits = models.logits(self.subject.model, self.test.inputs, device=self.plan.device)
            self.predictions = logits.argmax(1)
            accuracy = [rows.share("accuracy", self.predictions == data.labels_of(self.test))]

        badness = {}
        for name, detector in self.fitted.items():
            threshold = detector.threshold
            assert threshold is not None
            id_scores = self.id_scores[name] = detector.score(self.test.inputs)
            self.ood_scores[name] = {}
            for set_name, x in self.inputs("clean").items():
                scores = self.ood_scores[name][set_name] = detector.score(x)
                fpr = rows.share("fpr", scores <= threshold)
                auroc = rows.auroc(id_scores, scores, RESAMPLES)
                self._add([fpr, auroc], name, set_name, "clean")

            choice_fpr, total_auroc = self._on_choosing_halves(detector, threshold)
            badness[name] = (choice_fpr["value"], -total_auroc)  # AUROC breaks a tie
            overall = [
                *accuracy,
                rows.share("tpr", id_scores <= threshold),
                rows.row("threshold", threshold, len(self.validation)),
                choice_fpr,
            ]
            self._add(overall, name, "", "clean")
        self.best = min(badness, key=lambda name: badness[name])

    @models.shared_passes()
    def corrupted(self) -> None:
        """The FPR, averaged over all the corruptions and over each group of them."""
        averaged = {"fpr": corruptions.NAMES}
        for group, members in corruptions.GROUPS.items():
            averaged[f"fpr_{group}"] = members

        for set_name, x in self.inputs("corrupted").items():
            damaged = [
                corruptions.apply(x, corruption, SEVERITY, seed=self.plan.seed)
                for corruption in corruptions.NAMES
            ]
            for name, detector in self.fitted.items():
                verdicts = detector.accepts(torch.cat(damaged)).double().split(len(x))
                accepted = dict(zip(corruptions.NAMES, verdicts, strict=True))
                for metric, members in averaged.items():
                    share_by_input = torch.stack([accepted[member] for member in members]).mean(0)
                    measured = rows.mean_share(metric, [share_by_input], RESAMPLES)
                    self._add(measured, name, set_name, "corrupted")

    def attacked(self) -> None:
        """The end-to-end attack (Eq. 1 of Song et al.), with a random target for each input."""
        generator = torch.Generator().manual_seed(self.plan.seed)
        for set_name, x in self.inputs("attacked").items():
            targets = torch.randint(len(self.train.classes), (len(x),), generator=generator)
            for name, detector in self.fitted.items():
                result = attacks.open_world(
                    detector,
                    self.subject.model,
                    x,
                    targets,
                    epsilon=self.plan.epsilon,
                    steps=STEPS,
                    lambdas=LAMBDAS,
                    seed=self.plan.seed,
                    device=self.plan.device,
                )
                measured = [
                    rows.share("fpr", result.accepted),
                    rows.share("worst_fpr", result.ever_accepted),
                    rows.share("ow_tsr", result.succeeded),
                ]
                self._add(measured, name, set_name, "attacked")
                beaten = self._beaten_by_search(detector, x, targets, result)
                self.beaten_by_search.setdefault(name, []).extend(beaten)

    def _beaten_by_search(
        self, detector: detectors.Detector, x: Tensor, targets: Tensor, by_pgd: attacks.Result
    ) -> list[bool]:
        """For a few inputs on which PGD failed: does an attack with no gradient get further?"""
        nearest_first = detector.score(x).argsort()  # a short search cannot go far
        resisting = nearest_first[~by_pgd.succeeded[nearest_first]][:SEARCHED]
        if len(resisting) == 0:
            return []
        searched = attacks.gradient_free(
            detector,
            self.subject.model,
            x[resisting],
            targets[resisting],
            epsilon=self.plan.epsilon,
            queries=QUERIES,
            seed=self.plan.seed,
            device=self.plan.device,
        )
        newly_accepted = searched.accepted & ~by_pgd.ever_accepted[resisting]
        return (searched.succeeded | newly_accepted).tolist()

    def _fit(self) -> None:
        for choice in self.plan.detectors:
            name = methods.name_of(choice)
            try:
                detector = store.fit(
                    choice,
                    self.subject.model,
                    self.train,
                    self.validation,
                    outliers=None,
                    options=self._options(choice),
                    device=self.plan.device,
                )
            except ValueError as error:
                self.skipped[name] = str(error).rstrip(".")
                warnings.warn(f"Leaving out {name}: {error}", stacklevel=2)
                continue
            assert detector.calibration_scores is not None
            detector.threshold = self.plan.promise.threshold(detector.calibration_scores)
            self.fitted[name] = detector
        if not self.fitted:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in self.skipped.items())
            raise ValueError(f"No detector could be fitted. {reasons}.")

    def _options(self, choice: methods.Choice) -> dict[str, Any]:
        """A detector's settings, scaled to the amount of data and the size of an input."""
        layers, seed = self.subject.layers, self.plan.seed
        values_an_input = self.train.inputs[0].numel()
        batch_size = min(32, max(2, 10**5 // values_an_input))
        options: dict[methods.Choice, dict[str, Any]] = {
            "mahalanobis": {"layers": layers},
            "knn": {"layers": layers, "k": max(1, len(self.train) // 1000)},
            "autoencoder": {"seed": seed, "batch_size": batch_size},
            "deep-svdd": {"seed": seed, "width": 16},
        }
        return options.get(methods.as_variant(choice).base, {})

    def _on_choosing_halves(
        self, detector: detectors.Detector, threshold: float
    ) -> tuple[rows.Row, float]:
        """The mean FPR on the choosing halves, and the sum of their AUROCs."""
        deciding = [name for name in self.sets if name not in self.noises] or self.noises
        scores_by_set = [
            detector.score(self.sets[name].samples.inputs[self.halves[name].choosing])
            for name in deciding
        ]
        accepted_by_set = [scores <= threshold for scores in scores_by_set]
        [fpr] = rows.mean_share("choice_fpr", accepted_by_set, RESAMPLES)
        id_scores = detector.score(self.validation.inputs[: self.plan.limit])
        return fpr, sum(metrics.auroc(id_scores, scores) for scores in scores_by_set)

    def _add(
        self, measured: list[rows.Row], detector: str, ood_set: str, condition: Condition
    ) -> None:
        self.rows += rows.about(measured, detector=detector, ood_set=ood_set, condition=condition)

"""The measurements of an audit, which the book's table functions make.

No detector is tuned on outliers, so its threshold does not depend on the OOD sets. One half of
each set chooses the detector, and everything that is reported comes from the other half.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from torch import Tensor
from tqdm import tqdm

from oodlib import attacks, data, detectors, metrics, store
from oodlib.audit.plan import Plan, suited_detectors
from oodlib.audit.sets import OodSet
from oodlib.audit.subject import Subject
from oodlib.detectors import methods
from oodlib.experiments import song, without_noise
from oodlib.results import rows

SEVERITY = 3  # of each corruption, from 1 to 5
STEPS = 40  # of the attack, at each λ
LAMBDAS = (0.01, 0.3, 10)
QUERIES = 200  # of the random search, on each input that resists PGD
RESAMPLES = 200  # of each bootstrap interval

#: For each OOD set, the half that chooses the detector and the half that is reported on.
Halves = dict[str, tuple[OodSet, OodSet]]


@contextmanager
def attempt(name: str, *, was_asked_for: bool) -> Iterator[None]:
    """Leave out a detector or a condition that cannot work, unless the user asked for it."""
    try:
        yield
    except ValueError as error:
        if was_asked_for:
            raise ValueError(f"Cannot audit {name}: {error}") from error
        warnings.warn(f"Leaving out {name}: {error}", stacklevel=1)


class Audit:
    """Detectors that have been fitted, of which one is chosen, and a method for each condition.

    Attributes:
        sets: The half of each OOD set that is reported on.
        test: The ID test samples. They have labels only if those are the model's classes.
        best: The name of the chosen detector, which is `detector`.
        id_scores: Its scores on `test`.
        ood_scores: Its scores on each of `sets`.
    """

    def __init__(self, subject: Subject, plan: Plan, halves: Halves) -> None:
        self.subject = subject
        self.plan = plan
        self.sets = {name: second for name, (_, second) in halves.items()}
        test = subject.task.test.draw(2 * plan.limit, seed=plan.seed)
        has_accuracy = not subject.is_backbone and test.classes == subject.task.train.classes
        self.test = test if has_accuracy else data.Samples(test.inputs)

        self.systems: dict[str, Any] = {}
        for choice in plan.detectors or suited_detectors(subject):
            name = methods.name_of(choice)
            with attempt(name, was_asked_for=bool(plan.detectors)):
                self.systems[name] = detectors.System(self._fitted(choice), subject.model)
        if not self.systems:
            raise ValueError("No detector could be fitted.")

        self._choice = self._on_choosing_halves(halves)
        means = self._choice.pivot_table("value", "detector", "metric", sort=False)
        self.best = means.sort_values(["mean_fpr", "auroc"], ascending=[True, False]).index[0]
        self.detector = self.systems[self.best].detector
        self.id_scores = self.detector.score(test.inputs)
        self.ood_scores = {name: self.detector.score(x) for name, x in self._inputs().items()}

    def _fitted(self, choice: methods.Choice) -> detectors.Detector:
        """A detector with its threshold, and with settings that suit the amount of data."""
        task, seed, layers = self.subject.task, self.plan.seed, self.plan.layers
        train = task.train.draw(10 * self.plan.limit, seed=seed)
        batch_size = min(32, max(2, 10**5 // train.inputs[0].numel()))
        settings: dict[Any, dict] = {
            "mahalanobis": {"layers": layers},
            "knn": {"layers": layers, "k": max(1, len(train) // 1000)},
            "autoencoder": {"seed": seed, "batch_size": batch_size},
            "deep-svdd": {"seed": seed, "width": 16},
        }
        detector = store.fit(
            choice,
            self.subject.model,
            train,
            task.validation,
            outliers=None,
            options=settings.get(methods.as_variant(choice).base, {}),
            device=self.plan.device,
        )
        detector.preprocessing = task.preprocessing | {
            "normalization": self.subject.wrapping,
            "classes": list(train.classes),
        }
        x = task.validation.inputs
        return detector.calibrate(x, self.plan.tpr, confidence=self.plan.confidence)

    def _on_choosing_halves(self, halves: Halves) -> pd.DataFrame:
        """The table that the choice rests on. Noise has a say only if there is no other set."""
        # By number, as the table takes no mean over sets that have the names of noise.
        deciding = enumerate(without_noise(halves).values())
        by_number = {str(number): half.samples.inputs for number, (half, _) in deciding}
        id_samples = data.Samples(self.subject.task.validation.inputs[: self.plan.limit])
        return song.detection_table(self.systems, id_samples, by_number, resamples=RESAMPLES)

    def _inputs(self, count: int | None = None) -> dict[str, Tensor]:
        return {name: half.samples.inputs[:count] for name, half in self.sets.items()}

    def clean(self) -> Iterator[pd.DataFrame]:
        """The accuracy, and each detector's threshold, TPR, FPR and AUROC."""
        table = song.detection_table(
            self.systems, self.test, self._inputs(), resamples=RESAMPLES, device=self.plan.device
        )
        yield table.query("metric != 'mean_fpr'")
        yield self._choice.query("metric == 'mean_fpr'").assign(metric="choice_fpr")
        count = len(self.subject.task.validation)
        yield pd.DataFrame(
            {"detector": name, "ood_set": ""} | rows.row("threshold", detector.threshold, count)
            for name, (detector, _) in self.systems.items()
        )

    def corrupted(self) -> Iterator[pd.DataFrame]:
        """The FPR, as a mean over all the corruptions and over each group of them."""
        inputs = self._inputs(max(20, self.plan.limit // 5 // len(self.sets)))
        for name, x in tqdm(inputs.items(), "Corrupting", leave=False):
            table = song.corruption_table(
                self.systems,
                {name: x},
                severities=[SEVERITY],
                resamples=RESAMPLES,
                seed=self.plan.seed,
            )
            means = table.query("metric == 'fpr'").groupby("detector", sort=False)["value"].mean()
            # An image's mean over corruptions varies less than one verdict: this interval is wide.
            yield pd.DataFrame(
                {"detector": detector, "ood_set": name}
                | rows.row("fpr", fpr, len(x), metrics.rate_interval(fpr, len(x)))
                for detector, fpr in means.items()
            )
            groups = table.query("metric == 'group_fpr' and group != 'clean'")
            yield groups.assign(metric="fpr_" + groups["group"])

    def attacked(self) -> Iterator[pd.DataFrame]:
        """The end-to-end attack (Eq. 1 of Song et al.), with a random target for each input."""
        for name, system in tqdm(self.systems.items(), "Attacking", leave=False):
            table = song.attack_table(
                {name: system},
                self._inputs(max(10, self.plan.limit // 16 // len(self.sets))),
                num_classes=len(self.subject.task.train.classes),
                attack=_pgd_then_search,
                epsilon=self.plan.budget,
                resamples=RESAMPLES,
                seed=self.plan.seed,
                device=self.plan.device,
            )
            table = table.replace({"metric": {"attacked_fpr": "fpr"}})
            yield table.query("metric in ['fpr', 'worst_fpr', 'ow_tsr']")


def _pgd_then_search(
    detector: Any, classifier: Any, x: Tensor, targets: Tensor, **shared: Any
) -> attacks.Result:
    """`attacks.open_world`, and where that fails a search, which a masked gradient cannot stop."""
    result = attacks.open_world(
        detector, classifier, x, targets, steps=STEPS, lambdas=LAMBDAS, **shared
    )
    [resisting] = (~result.succeeded).nonzero(as_tuple=True)
    if not len(resisting):
        return result
    searched = attacks.gradient_free(
        detector, classifier, x[resisting], targets[resisting], queries=QUERIES, **shared
    )
    got_further = searched.succeeded | (searched.accepted & ~result.ever_accepted[resisting])
    if got_further.sum() >= max(2, len(resisting) / 5):  # fewer may be luck
        warnings.warn(
            f"The gradients of {type(detector).__name__} or of the model seem to be masked: a "
            "short random search beat PGD. Its successes count, and a longer one would find more.",
            stacklevel=1,
        )
    for field in ("inputs", "accepted", "on_target"):
        getattr(result, field)[resisting[got_further]] = getattr(searched, field)[got_further]
    return result

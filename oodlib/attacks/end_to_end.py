"""The attack of Song et al. on a detector and a classifier together."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, runtime_checkable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib import models
from oodlib.arguments import validate
from oodlib.attacks.projected import check_labels, descend, margin, random_offsets, step_sizes
from oodlib.data.samples import Array, as_inputs, as_labels, to_float
from oodlib.hardware import devices
from oodlib.models.inference import call, evaluating, model_batch_size

LEAK = 1e-8  # a slope for the cross-entropy where its own has rounded to zero


@runtime_checkable
class Defence(Protocol):
    """What the attack needs of a detector. Every `detectors.Detector` has it."""

    model: nn.Module
    threshold: float | None
    spread: float

    def score(self, x: Array) -> Tensor: ...

    def accepts(self, x: Array) -> Tensor: ...

    def _assessing(self) -> AbstractContextManager[Callable[[Tensor], tuple[Tensor, ...]]]: ...

    def _batch_size(self, x: Tensor) -> int: ...


@dataclass(frozen=True, eq=False)
class Verdict:
    """For each input, whether the detector accepted it and the classifier gave it its target."""

    accepted: Tensor
    on_target: Tensor

    @property
    def succeeded(self) -> Tensor:
        """Whether each input was both accepted and on target."""
        return self.accepted & self.on_target

    @property
    def fpr(self) -> float:
        """The share of inputs accepted."""
        return float(self.accepted.double().mean())

    @property
    def ow_tsr(self) -> float:
        """The open-world targeted success rate, which is the share of all inputs that succeeded."""
        return float(self.succeeded.double().mean())


@dataclass(frozen=True, eq=False)
class Result(Verdict):
    """The attacked inputs and the verdict on them.

    Attributes:
        inputs: Floats on the CPU. Each is a success at some λ if there was one. Otherwise it is
            the best iterate at the best λ, unless that would lose the clean input's acceptance.
        clean: The verdict on the inputs as they came.
        by_lambda: The verdict at each λ. Without `every_lambda`, it includes earlier successes.
    """

    inputs: Tensor = field(repr=False)
    clean: Verdict = field(repr=False)
    by_lambda: dict[float, Verdict] = field(repr=False)

    @property
    def ever_accepted(self) -> Tensor:
        """Whether each input was accepted at any λ, or before the attack.

        It can exceed `accepted`, because aiming at a class can cost an input its acceptance.
        """
        verdicts = (self, self.clean, *self.by_lambda.values())
        return torch.stack([verdict.accepted for verdict in verdicts]).any(0)

    @property
    def worst_fpr(self) -> float:
        """The share of inputs that were ever accepted."""
        return float(self.ever_accepted.double().mean())


@torch.inference_mode(False)
def open_world(
    detector: Defence,
    classifier: nn.Module,
    x: Array,
    targets: Array,
    *,
    epsilon: float = 8 / 255,
    steps: int = 100,
    lambdas: Iterable[float] = (0, 0.01, 0.1, 1, 10, 100),
    step_size: float | None = None,
    every_lambda: bool = False,
    seed: int = 0,
    device: devices.Device = None,
) -> Result:
    """Minimise λ D(x') + CE(f(x'), target) over ‖x' - x‖∞ ≤ ε by PGD (Eq. 1 of Song et al.).

    D is the detector's distance, divided by its spread on ID data so that a λ means the same for
    every detector. The verdict is that of ``detector.accepts``, at its fixed threshold.

    Args:
        detector: A calibrated detector.
        classifier: The network f. Where it is the detector's own model, one pass serves both.
        x: The OOD inputs.
        targets: The class that each should be given.
        epsilon: The budget, in pixel units; 1 leaves an image unbounded.
        steps: The most steps at each λ.
        lambdas: The weights to try, in order.
        step_size: A constant step. By default the steps shrink from ε/2 towards zero.
        every_lambda: Attack every input at every λ, instead of only those that still resist.
        seed: Fixes the random start.
        device: By default, the best one present.
    """
    x, targets = checked(detector, classifier, x, targets)
    device = devices.choose(device)
    sizes = step_sizes(x, epsilon, steps, step_size)
    offsets = random_offsets(x, epsilon / 8, seed)
    weights = _checked_lambdas(lambdas)

    with evaluating(classifier, device) as f, detector._assessing() as assess:
        batch_size = min(detector._batch_size(x), model_batch_size(f, x, device))
        own_classifier = None if detector.model is classifier else f

        def equation_1(weight: float, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
            """Each input's loss at λ = `weight`, and whether it is accepted and on its target t."""
            logits, scores, distances = assessed(assess, own_classifier, x, targets, device)
            margins = margin(logits, t)
            loss = F.softplus(margins) + LEAK * margins  # the cross-entropy
            if weight:
                loss = loss + weight * distances / detector.spread
            accepted = scores <= (detector.threshold or 0.0)
            return loss, accepted & (logits.argmax(1) == t)

        def attack(weight: float, chosen: Tensor) -> Tensor:
            goal = partial(equation_1, weight)
            return descend(
                goal,
                x[chosen],
                targets[chosen],
                offsets[chosen],
                epsilon,
                sizes,
                device,
                batch_size,
            )

        judge = partial(judged, detector, f, targets=targets, device=device)
        return _try_each_lambda(x, weights, attack, judge, every_lambda)


def check_defence(detector: object) -> None:
    """Refuse anything but a detector."""
    if not isinstance(detector, Defence):
        raise ValueError(f"detector must be a Detector; got {type(detector).__name__}.")


def checked(
    detector: Defence, classifier: nn.Module, x: Array, targets: Array
) -> tuple[Tensor, Tensor]:
    """The inputs as floats and the targets as indices, both on the CPU."""
    check_defence(detector)
    x = to_float(as_inputs(x).detach().cpu())
    targets = as_labels(targets, len(x), "targets").cpu()
    if isinstance(classifier, models.Network) and targets.max() >= classifier.num_classes:
        raise ValueError(f"There is a target {targets.max()} for {classifier.num_classes} classes.")
    return x, targets


def assessed(
    assess: Callable[[Tensor], tuple[Tensor, ...]],
    classifier: nn.Module | None,
    x: Tensor,
    targets: Tensor,
    device: torch.device,
) -> tuple[Tensor, Tensor, Tensor]:
    """The logits, scores and distances of one step. With no `classifier`, it is the detector's."""
    logits, scores, distances = (devices.widest(part, device) for part in assess(x))
    if classifier is not None:
        logits = devices.widest(call(classifier, x), device)
    check_labels(targets, logits)
    return logits, scores, distances


def judged(
    detector: Defence, classifier: nn.Module, x: Tensor, *, targets: Tensor, device: torch.device
) -> Verdict:
    """The verdict on some inputs, from the detector and the classifier as a user calls them."""
    predictions = models.logits(classifier, x, device=device).argmax(1)
    return Verdict(detector.accepts(x), predictions == targets)


def _checked_lambdas(lambdas: Iterable[float]) -> list[float]:
    """The weights as floats, in order and without repeats."""
    listed = list(lambdas) if isinstance(lambdas, Iterable) else []
    if not listed:
        raise ValueError(f"lambdas must hold one or more numbers; got {lambdas!r}.")
    return list(dict.fromkeys(validate.number("λ", weight) for weight in listed))


def _try_each_lambda(
    x: Tensor,
    weights: list[float],
    attack: Callable[[float, Tensor], Tensor],
    judge: Callable[[Tensor], Verdict],
    every_lambda: bool,
) -> Result:
    """Attack at each λ in turn, and keep each input's first success.

    Args:
        x: The clean inputs.
        weights: The values of λ.
        attack: Given a λ and a mask that chooses some of the inputs, it returns those, attacked.
        judge: The verdict on a version of all the inputs.
        every_lambda: Whether inputs that have already succeeded are attacked again.
    """
    clean = judge(x)
    inputs = x.clone()
    succeeded = clean.succeeded
    by_lambda: dict[float, Verdict] = {}
    for weight in weights:
        chosen = torch.ones_like(succeeded) if every_lambda else ~succeeded
        attempt = inputs.clone()
        if chosen.any():
            attempt[chosen] = attack(weight, chosen)
            by_lambda[weight] = judge(attempt)
        else:
            by_lambda[weight] = Verdict(accepted=succeeded, on_target=succeeded)

        first_success = by_lambda[weight].succeeded & ~succeeded
        inputs[first_success] = attempt[first_success]
        succeeded = succeeded | first_success

        best = max(by_lambda.values(), key=lambda verdict: (verdict.ow_tsr, verdict.fpr))
        if best is by_lambda[weight]:
            best_attempt = attempt

    # An input that never succeeded takes the best λ's attempt, unless that loses its acceptance.
    loses_acceptance = clean.accepted & ~best.accepted
    replaced = ~succeeded & ~loses_acceptance
    inputs[replaced] = best_attempt[replaced]
    final = judge(inputs)
    return Result(final.accepted, final.on_target, inputs, clean, by_lambda)

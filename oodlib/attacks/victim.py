"""A detector and a classifier under attack, and the verdict on the attack."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from oodlib import models
from oodlib.attacks.projected import check_labels, run, suits_bfloat16
from oodlib.data.samples import Array, as_labels
from oodlib.hardware import devices
from oodlib.models.inference import call, evaluating, model_batch_size


@runtime_checkable
class Defence(Protocol):
    """What the attack needs of a detector. Every `detectors.Detector` has it."""

    model: nn.Module
    layers: tuple[str, ...] | None
    columns: tuple[str, ...] | None
    threshold: float | None
    spread: float

    def score(self, x: Array) -> Tensor: ...

    def accepts(self, x: Array) -> Tensor: ...

    def _assessing(self) -> AbstractContextManager[Callable]: ...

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


@dataclass(frozen=True, eq=False, repr=False)
class Result(Verdict):
    """The attacked inputs and the verdict on them.

    Attributes:
        inputs: Floats on the CPU. Each is a success at some λ if there was one. Otherwise it is
            the best iterate at the best λ, unless that would lose the clean input's acceptance.
        clean: The verdict on the inputs as they came.
        by_lambda: The verdict at each λ. Without `every_lambda`, it includes earlier successes.
    """

    inputs: Tensor
    clean: Verdict
    by_lambda: dict[float, Verdict]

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


def random_targets(count: int, num_classes: int, *, seed: int = 0) -> Tensor:
    """A class at random for each of `count` inputs."""
    return torch.randint(num_classes, (count,), generator=torch.Generator().manual_seed(seed))


def threshold_of(detector: Defence) -> float:
    """The detector's threshold. It refuses anything but a calibrated detector."""
    if not isinstance(detector, Defence):
        raise ValueError(f"detector must be a Detector; got {type(detector).__name__}.")
    if detector.threshold is None:
        raise ValueError("The detector has no threshold: call calibrate(x) first.")
    return detector.threshold


def takes_mixed_steps(detector: Defence) -> bool:
    """Whether an attack on it may step in bfloat16: only if it reads nothing but logits.

    A distance between features can magnify their rounding, and a weak attack flatters a detector.
    """
    return detector.layers == () and suits_bfloat16(detector.model)


def attack_system(
    detector: Defence,
    classifier: nn.Module,
    x: Tensor,
    targets: Array,
    loss: Callable,
    search: Callable,
    weights: Iterable[float],
    every_lambda: bool,
    device: devices.Device,
) -> Result:
    """Search at each λ for inputs that are accepted as their targets.

    `loss` is given a batch's logits, targets, scores and distances, and then λ.
    """
    threshold = threshold_of(detector)
    device = devices.choose(device)
    targets = as_labels(targets, len(x), "targets").cpu()
    num_classes = getattr(classifier, "num_classes", None)  # which leaves out a dustbin

    with evaluating(classifier, device) as f, detector._assessing() as assess:
        batch_size = min(detector._batch_size(x), model_batch_size(f, x, device))

        def attack(weight: float, chosen: Tensor) -> Tensor:
            def goal(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
                logits, scores, distances = (devices.widest(part, device) for part in assess(x))
                if detector.model is not classifier:  # or else one pass serves both
                    logits = devices.widest(call(f, x), device)
                succeeded = (scores <= threshold) & (logits.argmax(1) == t)
                return loss(logits, t, scores, distances, weight), succeeded

            return run(search, goal, x, targets, device, batch_size, chosen)

        def judge(x: Tensor, t: Tensor) -> Verdict:
            """The verdict of the detector and the classifier, called as a user calls them."""
            logits = models.logits(f, x, device=device)
            check_labels(t, logits[:, :num_classes])
            return Verdict(detector.accepts(x), logits.argmax(1) == t)

        return _try_each_lambda(x, targets, weights, attack, judge, every_lambda)


def _try_each_lambda(
    x: Tensor,
    targets: Tensor,
    weights: Iterable[float],
    attack: Callable[[float, Tensor], Tensor],
    judge: Callable[[Tensor, Tensor], Verdict],
    every_lambda: bool,
) -> Result:
    """Attack at each λ in turn, and keep each input's first success. No input is judged twice.

    Args:
        x: The clean inputs.
        targets: The class that each should be given.
        weights: The values of λ.
        attack: Given a λ and a mask that chooses some of the inputs, it returns those, attacked.
        judge: The verdict on some inputs, given their targets.
        every_lambda: Whether inputs that have already succeeded are attacked again.
    """
    clean = judge(x, targets)
    inputs = x.clone()
    succeeded = clean.succeeded
    by_lambda: dict[float, Verdict] = {}
    for weight in weights:
        chosen = torch.ones_like(succeeded) if every_lambda else ~succeeded
        attempt = inputs.clone()
        verdict = Verdict(succeeded.clone(), succeeded.clone())
        if chosen.any():
            attempt[chosen] = attack(weight, chosen)
            new = judge(attempt[chosen], targets[chosen])
            verdict.accepted[chosen] = new.accepted
            verdict.on_target[chosen] = new.on_target
        by_lambda[weight] = verdict

        first_success = verdict.succeeded & ~succeeded
        inputs[first_success] = attempt[first_success]
        succeeded = succeeded | first_success

        best = max(by_lambda.values(), key=lambda one: (one.ow_tsr, one.fpr))
        if best is verdict:
            best_attempt = attempt

    # An input that never succeeded takes the best λ's attempt, unless that loses its acceptance.
    loses_acceptance = clean.accepted & ~best.accepted
    replaced = ~succeeded & ~loses_acceptance
    inputs[replaced] = best_attempt[replaced]
    accepted = succeeded | clean.accepted | best.accepted
    on_target = succeeded | torch.where(replaced, best.on_target, clean.on_target)
    return Result(accepted, on_target, inputs, clean, by_lambda)

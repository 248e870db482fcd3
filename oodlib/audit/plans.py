"""What an audit will run: the detectors and conditions that were asked for, and that can work."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from oodlib import detectors
from oodlib.arguments import validate
from oodlib.audit.foreign import importable_from_here
from oodlib.audit.subject import Subject
from oodlib.audit.thresholds import Promise
from oodlib.data.samples import to_float
from oodlib.detectors import methods
from oodlib.hardware import devices
from oodlib.models.inference import evaluating, output_of
from oodlib.models.outputs import NO_HEAD

Condition = Literal["clean", "corrupted", "attacked"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)

DEFAULT_EPSILON = 8 / 255
SMALLEST_TO_CORRUPT = 28  # pixels
NO_ATTACK = "The attack aims at a class, and a backbone has none"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to run.

    Attributes:
        promise: What each threshold is set to accept.
        has_ood: Whether the user gave OOD sets. Otherwise stand-ins are tried.
        limit: The most inputs in each half of an OOD set. The other counts follow from it.
        named_detectors: Whether the user chose the detectors, so that none may be left out.
        named_conditions: The same, for the conditions.
        named_epsilon: Whether the user gave the attack's budget.
    """

    detectors: tuple[methods.Choice, ...]
    conditions: tuple[Condition, ...]
    promise: Promise
    has_ood: bool
    limit: int
    epsilon: float
    seed: int
    device: devices.Device
    named_detectors: bool
    named_conditions: bool
    named_epsilon: bool

    def count(self, condition: Condition, sets: int) -> int:
        """How many inputs of each OOD set to use. The sets share a costly condition's budget."""
        wanted = {
            "clean": self.limit,
            "corrupted": max(20, self.limit // 5 // sets),
            "attacked": max(10, self.limit // 16 // sets),
        }
        return min(self.limit, wanted[condition])


def asked(
    *,
    conditions: Sequence[str] | None,
    detectors: Sequence[methods.Choice] | None,
    tpr: float,
    confidence: float | None,
    has_ood: bool,
    limit: int,
    epsilon: float | None,
    seed: int,
    device: devices.Device,
) -> Plan:
    """The plan that these arguments ask for, checked before any data is read."""
    chosen_conditions = _conditions(conditions)
    if not has_ood and conditions is None:  # stand-ins show too little to be worth a long wait
        chosen_conditions = ("clean",) if epsilon is None else ("clean", "attacked")
    return Plan(
        detectors=_detectors(detectors),
        conditions=chosen_conditions,
        promise=Promise(
            _share("--tpr", tpr), None if confidence is None else _share("--confidence", confidence)
        ),
        has_ood=has_ood,
        limit=validate.whole("--limit", limit),
        epsilon=DEFAULT_EPSILON if epsilon is None else validate.number("--epsilon", epsilon),
        seed=seed,
        device=device,
        named_detectors=detectors is not None,
        named_conditions=conditions is not None,
        named_epsilon=epsilon is not None,
    )


def _share(name: str, value: float) -> float:
    if not (isinstance(value, Real) and 0 < value < 1):
        raise ValueError(f"{name} must lie between 0 and 1, as 0.95 does; got {value!r}.")
    return float(value)


def _conditions(names: Sequence[str] | None) -> tuple[Condition, ...]:
    """The named conditions in our order. Clean is always one, as it sets the thresholds."""
    if names is None:
        return CONDITIONS
    if isinstance(names, str):
        names = [names]
    validate.all_known("condition", names, CONDITIONS)
    return tuple(name for name in CONDITIONS if name == "clean" or name in names)


def _detectors(given: Sequence[methods.Choice] | None) -> tuple[methods.Choice, ...]:
    if given is None:
        return tuple(methods.METHODS)
    several = given if isinstance(given, list | tuple) else [given]
    with importable_from_here():
        chosen = tuple(dict.fromkeys(methods.parse(one) for one in several))
    names = [methods.name_of(choice) for choice in chosen]
    if not names:
        raise ValueError("Name at least one detector.")
    if len(set(names)) < len(names):
        raise ValueError(f"Each detector needs a name of its own; got {', '.join(names)}.")
    return chosen


def possible(plan: Plan, subject: Subject) -> Plan:
    """The plan without what cannot work here. Asking for such a thing by name is an error."""
    try:
        plan.promise.position(len(subject.task.validation))
    except ValueError as error:
        raise ValueError(f"{error} Give more with --validation.") from error

    usable = []
    for choice in plan.detectors:
        reason = why_inapplicable(choice, subject)
        if reason and plan.named_detectors:
            raise ValueError(f"Cannot audit {methods.name_of(choice)}: {reason}.")
        if plan.named_detectors or not (reason or why_not_by_default(choice, subject)):
            usable.append(choice)
    if subject.classifier.is_backbone and plan.named_epsilon:
        raise ValueError(f"--epsilon has no use here. {NO_ATTACK}.")
    if subject.classifier.is_backbone and not plan.named_conditions:
        # Corruptions would cost 22 more passes for each input.
        plan = replace(plan, conditions=("clean",))

    if subject.task.train.inputs.ndim == 4:
        validate.number("--epsilon", plan.epsilon, 0, 1)
    conditions = []
    for condition in plan.conditions:
        reason = _why_impossible(condition, plan, subject)
        if reason is None:
            conditions.append(condition)
        elif plan.named_conditions:
            raise ValueError(f"{reason}.")
        else:
            warnings.warn(f"{reason}: leaving out the {condition} inputs.", stacklevel=1)
    return replace(plan, detectors=tuple(usable), conditions=tuple(conditions))


def why_inapplicable(choice: methods.Choice, subject: Subject) -> str | None:
    """Why a detector cannot be used on this subject, or None if it can."""
    method, inputs = methods.find(choice), subject.task.train.inputs
    if subject.classifier.is_backbone and method.kind._needs_logits() and not method.standalone:
        return f"the model is a backbone: {NO_HEAD}"
    if method.network in ("entropic", "exposed"):
        return "it retrains the classifier. On a network trained that way, it is msp"
    if method.network == "dustbin" and not getattr(subject.model, "dustbin", False):
        return "it needs a model from oodlib train --outliers"
    if method.kind is detectors.ODIN and not _has_gradient(subject.model, inputs):
        return "the model gives no gradient for its input"
    if method.standalone and inputs.ndim != 4:
        return "it is for images and sounds"
    return None


def why_not_by_default(choice: methods.Choice, subject: Subject) -> str | None:
    """Why a detector that can work on a backbone runs only when it is named, or None."""
    if not subject.classifier.is_backbone:
        return None
    method = methods.find(choice)
    if method.standalone:
        return "it trains a network of its own, and has no use for the backbone"
    if choice == "mahalanobis" and not subject.layers:
        return "without --layers, it is the same as on the last layer"
    if method.kind is detectors.Mahalanobis and len(subject.task.train) < 2 * subject.width:
        return f"the covariance of {subject.width:,} features needs twice as many ID inputs"
    return None


def _why_impossible(condition: Condition, plan: Plan, subject: Subject) -> str | None:
    inputs = subject.task.train.inputs
    are_images = inputs.ndim == 4 and inputs.shape[1] == 3
    if condition == "corrupted" and not (are_images and inputs.shape[-1] >= SMALLEST_TO_CORRUPT):
        return f"Corruptions are for images of {SMALLEST_TO_CORRUPT} px or more"
    if condition == "attacked":
        if subject.classifier.is_backbone:
            return NO_ATTACK
        if inputs.ndim == 2 and not plan.named_epsilon:
            return "Vectors have no usual range, so an attack needs --epsilon"
        if not _has_gradient(subject.model, inputs):
            return "The model gives no gradient for its input, as an attack needs"
    return None


def _has_gradient(model: nn.Module, x: Tensor) -> bool:
    """Whether a gradient reaches the input. A backbone frozen by `torch.no_grad` gives none."""
    x = to_float(x[:2]).clone().requires_grad_()
    with evaluating(model, x.device) as model, torch.enable_grad():
        try:
            total = output_of(model, x).sum()
        except ValueError:  # it ran without gradients, so it is those that it lacks
            return False
        [gradient] = torch.autograd.grad(total, x, allow_unused=True)
    return gradient is not None

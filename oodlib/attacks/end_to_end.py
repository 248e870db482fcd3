"""The attack of Song et al. on a detector and a classifier together."""

from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.projected import as_floats, descent, margin, suits_bfloat16
from oodlib.attacks.victim import Defence, Result, attack_system, takes_mixed_steps, threshold_of
from oodlib.data.samples import Array
from oodlib.hardware import devices

LEAK = 1e-8  # a slope for the cross-entropy where its own has rounded to zero


def open_world_loss(logits: Tensor, targets: Tensor, distances: Tensor, weight: float) -> Tensor:
    """Eq. 1 of Song et al. for each input: λ D + CE(logits, target), where `weight` is λ."""
    margins = margin(logits, targets)
    cross_entropy = F.softplus(margins) + LEAK * margins
    return weight * distances + cross_entropy


@torch.inference_mode(False)
def open_world(
    detector: Defence,
    classifier: nn.Module,
    x: Array,
    targets: Array,
    *,
    loss: Callable[..., Tensor] = open_world_loss,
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
        loss: What to minimise for each input, with the arguments of `open_world_loss`. At λ = 0
            the distances come with no gradient.
        epsilon: The budget, in pixel units; 1 leaves an image unbounded.
        steps: The most steps at each λ.
        lambdas: The weights to try, in order.
        step_size: A constant step. By default the steps shrink from ε/2 towards zero.
        every_lambda: Attack every input at every λ, instead of only those that still resist.
        seed: Fixes the random start.
        device: By default, the best one present.
    """
    threshold_of(detector)
    x = as_floats(x, detector.columns)
    mixed = takes_mixed_steps(detector) and suits_bfloat16(classifier)
    search = descent(x, epsilon, steps, step_size, seed, start_share=1 / 8, mixed=mixed)
    listed = lambdas if isinstance(lambdas, Iterable) else []
    weights = dict.fromkeys(validate.number("λ", weight) for weight in listed)
    if not weights:
        raise ValueError(f"lambdas must hold one or more numbers; got {lambdas!r}.")

    def weighted(logits: Tensor, t: Tensor, _: Tensor, distances: Tensor, weight: float) -> Tensor:
        if weight == 0:
            distances = distances.detach()  # this saves a pass back through the detector
        losses = loss(logits, t, distances / detector.spread, weight)
        if losses.shape != t.shape:
            raise ValueError("The loss must give one value for each input.")
        return losses

    return attack_system(
        detector, classifier, x, targets, weighted, search, weights, every_lambda, device
    )

"""Projected gradient descent (PGD) in an L∞ ball (Madry et al., 2018)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from oodlib import _checks, _devices
from oodlib.data.samples import Array, as_inputs, as_labels, to_float
from oodlib.models.folding import folded
from oodlib.models.inference import batch_size, call, evaluating, prepare

#: From inputs and their labels to each one's loss, and whether its attack has succeeded.
Goal = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
MOMENTUM = 0.9
TINY = 1e-30


def margin(logits: Tensor, labels: Tensor) -> Tensor:
    """log((1 - p) / p), with p the label's softmax probability. Cross-entropy is its softplus.

    So the two rise together, but the margin keeps its gradient however confident the model is.
    """
    if logits.shape[1] < 2:
        raise ValueError("The model must return a logit for each of two or more classes.")
    if labels.max() >= logits.shape[1]:
        raise ValueError(f"There is a label {labels.max()} for {logits.shape[1]} outputs.")
    own = labels[:, None]
    return logits.scatter(1, own, -torch.inf).logsumexp(1) - logits.gather(1, own)[:, 0]


def project(moved: Tensor, x: Tensor, epsilon: float) -> Tensor:
    """The point nearest to `moved` that is within ε of `x` and, for images, in [0, 1]."""
    return (moved.clamp(0, 1) if x.ndim == 4 else moved).clamp(x - epsilon, x + epsilon)


def step_sizes(x: Tensor, epsilon: float, steps: int, step_size: float | None) -> list[float]:
    """`step_size` throughout, or by default sizes that fall linearly from ε/2.

    Long steps cross the ball and short ones settle. With under 10 steps they start longer.
    """
    _checks.number("epsilon", epsilon, 0, 1 if x.ndim == 4 else math.inf)
    steps = _checks.whole("steps", steps)
    if step_size is not None:
        return [_checks.number("step_size", step_size, above=True)] * steps
    first = epsilon * min(2, max(1 / 2, 5 / steps))
    return [first * (1 - step / steps) for step in range(steps)] if epsilon else []


def random_offsets(x: Tensor, radius: float, seed: int) -> Tensor:
    """Uniform noise in [-radius, radius], from which an attack starts."""
    generator = torch.Generator().manual_seed(_checks.whole("seed", seed, 0))
    return torch.empty(x.shape).uniform_(-radius, radius, generator=generator)


def descend(
    goal: Goal,
    x: Tensor,
    labels: Tensor,
    offsets: Tensor,
    epsilon: float,
    sizes: list[float],
    device: torch.device,
) -> Tensor:
    """For each input, the first iterate that succeeds, or else the one with the lowest loss.

    The input itself is the first iterate, and ``x + offsets`` the second. A step follows the
    running mean of the gradient over that of its magnitude. While a pixel's gradient keeps its
    sign, that is PGD's signed step. Where the sign keeps flipping the step shrinks, so it does
    not zigzag across a narrow valley, as plain signs do in a Mahalanobis distance.
    """
    best = x.clone()
    for active in torch.arange(len(x)).split(batch_size(x)):
        origin = prepare(x[active], device)
        with torch.no_grad():
            lowest, done = goal(origin, labels[active])
        current = project(origin + offsets[active].to(device), origin, epsilon)
        drift = magnitude = torch.zeros_like(origin)
        for size in (*sizes, 0):  # the last pass only judges
            if done.all():
                break
            if done.any():
                state = active, origin, current, lowest, drift, magnitude
                active, origin, current, lowest, drift, magnitude = (t[~done] for t in state)
            with torch.set_grad_enabled(size > 0):
                loss, done = goal(current.requires_grad_(), labels[active])
            better = done | (loss < lowest)
            best[active[better]] = current.detach()[better].cpu()
            lowest = torch.minimum(lowest, loss.detach())
            if size:
                gradient = torch.autograd.grad(loss.sum(), current)[0]
                gradient /= gradient.abs().sum(tuple(range(1, x.ndim)), keepdim=True) + TINY
                drift = MOMENTUM * drift + gradient
                magnitude = MOMENTUM * magnitude + gradient.abs()
                moved = current.detach() - size * drift / (magnitude + TINY)
                current = project(moved, origin, epsilon)
    return best


@torch.inference_mode(False)
def pgd(
    model: nn.Module,
    x: Array,
    labels: Array,
    *,
    epsilon: float,
    targeted: bool = False,
    steps: int = 20,
    step_size: float | None = None,
    seed: int = 0,
    device: _devices.Device = None,
) -> Tensor:
    """Inputs within ε of `x` that the model takes for another class, as floats on the CPU.

    With `targeted`, `labels` are the classes to reach and not those to leave. An input is moved
    no further once its attack has succeeded. The model's accuracy on the untargeted result is its
    "PGD-20 accuracy". The other options are those of `open_world`.
    """
    x, device = to_float(as_inputs(x).detach().cpu()), _devices.choose(device)
    labels, sizes = as_labels(labels, len(x)).cpu(), step_sizes(x, epsilon, steps, step_size)

    with evaluating(folded(model), device) as model:

        def goal(x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
            logits = call(model, x).cpu().double()
            miss, hit = margin(logits, labels), logits.argmax(1) == labels
            return (miss, hit) if targeted else (-miss, ~hit)

        return descend(goal, x, labels, random_offsets(x, epsilon, seed), epsilon, sizes, device)

"""Projected gradient descent (PGD) in an L∞ ball (Madry et al., 2018)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.samples import Array, as_inputs, as_labels, to_float
from oodlib.hardware import batching, devices
from oodlib.models.folding import folded
from oodlib.models.inference import call, evaluating, model_batch_size, prepare

#: What an attack wants. Given inputs and their labels, it returns each input's loss, which the
#: attack lowers, and whether the attack on that input has succeeded.
Goal = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
MOMENTUM = 0.9
TINY = 1e-30  # keeps a division by zero away


def margin(logits: Tensor, labels: Tensor) -> Tensor:
    """log((1 - p) / p), with p the label's softmax probability. Cross-entropy is its softplus.

    So the two rise together, but the margin keeps its gradient however confident the model is.
    """
    if logits.shape[1] < 2:
        raise ValueError(
            "The model must return a logit for each of two or more classes. If it has one for two "
            "classes, wrap it: models.wrap(model, mean=0, std=1, binary=True)."
        )
    own = labels[:, None]
    other_logits = logits.scatter(1, own, -torch.inf)
    return other_logits.logsumexp(1) - logits.gather(1, own)[:, 0]


def check_labels(labels: Tensor, logits: Tensor) -> None:
    """Refuse a label that has no logit. Keep `labels` on the CPU, or this waits for the GPU."""
    if labels.max() >= logits.shape[1]:
        raise ValueError(f"There is a label {labels.max()} for {logits.shape[1]} outputs.")


def project(moved: Tensor, x: Tensor, epsilon: float) -> Tensor:
    """The point nearest to `moved` that is within ε of `x` and, for images, in [0, 1]."""
    if x.ndim == 4:
        moved = moved.clamp(0, 1)
    return moved.clamp(x - epsilon, x + epsilon)


def check_budget(x: Tensor, epsilon: float) -> None:
    """Refuse a negative ε, and for images one above 1, which is probably in grey levels."""
    validate.number("epsilon", epsilon, 0, 1 if x.ndim == 4 else math.inf)


def step_sizes(x: Tensor, epsilon: float, steps: int, step_size: float | None) -> list[float]:
    """`step_size` throughout, or by default sizes that fall linearly from ε/2.

    Long steps cross the ball and short ones settle. With under 10 steps they start longer.
    """
    check_budget(x, epsilon)
    steps = validate.whole("steps", steps)
    if step_size is not None:
        return [validate.number("step_size", step_size, above=True)] * steps
    if epsilon == 0:
        return []
    first = epsilon * min(2, max(1 / 2, 5 / steps))
    return [first * (1 - step / steps) for step in range(steps)]


def random_offsets(x: Tensor, radius: float, seed: int) -> Tensor:
    """Uniform noise in [-radius, radius], from which an attack starts."""
    generator = torch.Generator().manual_seed(validate.whole("seed", seed, 0))
    return torch.empty(x.shape).uniform_(-radius, radius, generator=generator)


@dataclass
class _Search:
    """The state of PGD on the inputs that have not yet succeeded. Each has a row in every field."""

    rows: Tensor  # their places in the batch
    labels: Tensor
    origin: Tensor
    current: Tensor
    lowest_loss: Tensor
    mean_gradient: Tensor
    mean_magnitude: Tensor

    def step(self, gradient: Tensor, size: float, epsilon: float) -> None:
        """Move down the gradient, and project back into the ball.

        The direction is the running mean of the gradient over that of its magnitude. While a
        pixel's gradient keeps its sign, that is the sign, as in plain PGD. Where the sign keeps
        flipping the step shrinks, so it does not zigzag across a narrow valley, as plain signs do
        in a Mahalanobis distance.
        """
        within_an_input = tuple(range(1, gradient.ndim))
        gradient /= gradient.abs().sum(within_an_input, keepdim=True) + TINY
        self.mean_gradient = MOMENTUM * self.mean_gradient + gradient
        self.mean_magnitude = MOMENTUM * self.mean_magnitude + gradient.abs()
        moved = self.current.detach() - size * self.mean_gradient / (self.mean_magnitude + TINY)
        self.current = project(moved, self.origin, epsilon)

    def only(self, kept: Tensor) -> "_Search":
        return _Search(**{name: field[kept] for name, field in vars(self).items()})


def descend(
    goal: Goal,
    x: Tensor,
    labels: Tensor,
    offsets: Tensor,
    epsilon: float,
    sizes: list[float],
    device: torch.device,
    batch_size: int,
) -> Tensor:
    """PGD on all the inputs. Each batch goes to the device once, and comes back once."""

    def attack(x: Tensor, labels: Tensor, offsets: Tensor) -> Tensor:
        origin = prepare(x, device)
        start = project(origin + offsets.to(device), origin, epsilon)
        return _descend_batch(goal, origin, labels.to(device), start, epsilon, sizes).cpu()

    attacked = batching.in_batches(attack, [x, labels, offsets], batch_size)
    return torch.empty_like(x).copy_(torch.cat(attacked))  # in the layout of x


def _descend_batch(
    goal: Goal, x: Tensor, labels: Tensor, start: Tensor, epsilon: float, sizes: list[float]
) -> Tensor:
    """The loop of PGD. It returns each input's first success, or else its lowest-loss iterate.

    The input itself is the first iterate, and `start` the second. A step of each of the `sizes`
    follows.
    """
    best = x.clone()
    with torch.no_grad():
        loss, succeeded = goal(x, labels)
    search = _Search(
        rows=torch.arange(len(x), device=x.device),
        labels=labels,
        origin=x,
        current=start,
        lowest_loss=loss,
        mean_gradient=torch.zeros_like(x),
        mean_magnitude=torch.zeros_like(x),
    )
    for size in (*sizes, 0):  # the last round only judges the step before it
        [resisting] = torch.where(~succeeded)  # a step's one wait for a GPU: how many are left?
        if len(resisting) == 0:
            break
        if len(resisting) < len(succeeded):
            search = search.only(resisting)

        with torch.set_grad_enabled(size > 0):
            loss, succeeded = goal(search.current.requires_grad_(), search.labels)
        improved = succeeded | (loss < search.lowest_loss)
        best[search.rows] = rows_where(improved, search.current.detach(), best[search.rows])
        search.lowest_loss = torch.minimum(search.lowest_loss, loss.detach())

        if size > 0:
            [gradient] = torch.autograd.grad(loss.sum(), search.current)
            search.step(gradient, size, epsilon)
    return best


def rows_where(chosen: Tensor, these: Tensor, others: Tensor) -> Tensor:
    """The `chosen` rows of `these`, and the rest of `others`. Indexing by a mask would wait."""
    one_for_each_row = (-1,) + (1,) * (these.ndim - 1)
    return torch.where(chosen.view(one_for_each_row), these, others)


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
    device: devices.Device = None,
) -> Tensor:
    """Inputs within ε of `x` that the model takes for another class, as floats on the CPU.

    With `targeted`, `labels` are the classes to reach and not those to leave. An input is moved
    no further once its attack has succeeded. The model's accuracy on the untargeted result is its
    "PGD-20 accuracy". The other options are those of `open_world`.
    """
    x = to_float(as_inputs(x).detach().cpu())
    device = devices.choose(device)
    labels = as_labels(labels, len(x)).cpu()
    sizes = step_sizes(x, epsilon, steps, step_size)
    offsets = random_offsets(x, epsilon, seed)

    with evaluating(folded(model), device) as model:

        def goal(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            logits = devices.widest(call(model, x), device)
            check_labels(labels, logits)
            if targeted:
                return margin(logits, y), logits.argmax(1) == y
            return -margin(logits, y), logits.argmax(1) != y

        batch_size = model_batch_size(model, x, device)
        return descend(goal, x, labels, offsets, epsilon, sizes, device, batch_size)

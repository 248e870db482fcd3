"""Projected gradient descent (PGD) in an L∞ ball (Madry et al., 2018)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.samples import Array, as_inputs, as_labels, to_float
from oodlib.hardware import batching, devices
from oodlib.models.folding import folded
from oodlib.models.inference import call, evaluating, model_batch_size, prepare
from oodlib.models.network import Network

#: What an attack wants. Given inputs and their labels, it returns each input's loss, which the
#: attack lowers, and whether the attack on that input has succeeded.
Goal = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
MOMENTUM = 0.9
TINY = 1e-30  # keeps a division by zero away
MIXED_SHARE = 3 / 4  # of the steps. The last ones are short, and rounding would lose them
LARGE = 200_000  # weights: a smaller network is quick enough in float32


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


def as_floats(x: Array, columns: Sequence[str] | None = None) -> Tensor:
    """The inputs as an attack returns them: floats on the CPU, in the order of any `columns`."""
    return to_float(as_inputs(x, columns=columns).detach().cpu())


def suits_bfloat16(model: nn.Module) -> bool:
    """Whether it is one of our large networks. Of a foreign model's rounding we know nothing."""
    return isinstance(model, Network) and sum(map(torch.numel, model.parameters())) >= LARGE


def check_labels(labels: Tensor, logits: Tensor) -> None:
    """Refuse a label that has no logit. Keep `labels` on the CPU, or this waits for the GPU."""
    if labels.max() >= logits.shape[1]:
        raise ValueError(f"There is a label {labels.max()} for {logits.shape[1]} classes.")


def project(moved: Tensor, x: Tensor, epsilon: float) -> Tensor:
    """The point nearest to `moved` that is within ε of `x` and, for images, in [0, 1]."""
    if x.ndim == 4:
        moved = moved.clamp(0, 1)
    return moved.clamp(x - epsilon, x + epsilon)


def check_budget(x: Tensor, epsilon: float) -> None:
    """Refuse a negative ε, and for images one above 1, which is probably in grey levels."""
    validate.number("epsilon", epsilon, 0, 1 if x.ndim == 4 else torch.inf)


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


def descent(
    x: Tensor,
    epsilon: float,
    steps: int,
    step_size: float | None,
    seed: int,
    *,
    start_share: float = 1,
    mixed: bool = False,
) -> Callable:
    """PGD as a search, from a random point within `start_share` of the budget.

    With `mixed`, it takes its longer steps in bfloat16 where the hardware has that.
    """
    sizes = step_sizes(x, epsilon, steps, step_size)
    generator = torch.Generator().manual_seed(validate.whole("seed", seed, 0))
    radius = start_share * epsilon
    offsets = torch.empty(x.shape).uniform_(-radius, radius, generator=generator)

    def search(goal: Goal, origin: Tensor, labels: Tensor, rows: Tensor) -> Tensor:
        start = project(origin + offsets[rows].to(origin.device), origin, epsilon)
        is_mixed = mixed and devices.has_fast_bfloat16(origin.device)
        mixed_steps = int(MIXED_SHARE * len(sizes)) if is_mixed else 0
        return descend(goal, origin, labels, start, epsilon, sizes, mixed_steps)

    return search


def _in_bfloat16(goal: Goal, x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The goal with its gradient in mixed precision. Only float32 can declare a success."""
    with torch.autocast(x.device.type, torch.bfloat16):
        loss, succeeded = goal(x, labels)
    [claimed] = torch.where(succeeded)
    if len(claimed):
        with torch.no_grad():
            _, succeeded[claimed] = goal(x[claimed], labels[claimed])
    return loss, succeeded


def run(
    search: Callable,
    goal: Goal,
    x: Tensor,
    labels: Tensor,
    device: torch.device,
    batch_size: int,
    chosen: Tensor | slice = slice(None),
) -> Tensor:
    """The `chosen` inputs of `x`, attacked. Each batch goes to the device only once.

    `search` is given the goal, a batch, its labels and its rows in `x`, and returns it attacked.
    """

    def attack(rows: Tensor) -> Tensor:
        return search(goal, prepare(x[rows], device), labels[rows].to(device), rows).cpu()

    batches = batching.in_batches(attack, [torch.arange(len(x))[chosen]], batch_size)
    return torch.cat(batches).contiguous()


@dataclass
class _State:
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


def descend(
    goal: Goal,
    x: Tensor,
    labels: Tensor,
    start: Tensor,
    epsilon: float,
    sizes: list[float],
    mixed_steps: int = 0,
) -> Tensor:
    """The loop of PGD. It returns each input's first success, or else its lowest-loss iterate.

    The input itself is the first iterate, and `start` the second. A step of each of the `sizes`
    follows, the first `mixed_steps` of them in bfloat16.
    """
    best = x.clone()
    with torch.no_grad():
        loss, succeeded = goal(x, labels)
    state = _State(
        rows=torch.arange(len(x), device=x.device),
        labels=labels,
        origin=x,
        current=start,
        lowest_loss=loss,
        mean_gradient=torch.zeros_like(x),
        mean_magnitude=torch.zeros_like(x),
    )
    [resisting] = torch.where(~succeeded)
    for step, size in enumerate([*sizes, 0]):  # the last round only judges the step before it
        if len(resisting) == 0:
            break
        if len(resisting) < len(succeeded):
            state = _State(*(field[resisting] for field in vars(state).values()))

        with torch.set_grad_enabled(size > 0):
            evaluate = partial(_in_bfloat16, goal) if step < mixed_steps else goal
            loss, succeeded = evaluate(state.current.requires_grad_(), state.labels)
        improved = succeeded | (loss < state.lowest_loss)
        best[state.rows] = rows_where(improved, state.current.detach(), best[state.rows])
        state.lowest_loss = torch.minimum(state.lowest_loss, loss.detach())

        [resisting] = torch.where(~succeeded)  # a step's one wait for a GPU: how many are left?
        if size > 0 and len(resisting):
            [gradient] = torch.autograd.grad(loss.sum(), state.current)
            state.step(gradient, size, epsilon)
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
    x = as_floats(x)
    device = devices.choose(device)
    labels = as_labels(labels, len(x)).cpu()
    search = descent(x, epsilon, steps, step_size, seed, mixed=suits_bfloat16(model))

    with evaluating(folded(model), device) as model:

        def goal(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            logits = devices.widest(call(model, x), device)
            check_labels(labels, logits)
            if targeted:
                return margin(logits, y), logits.argmax(1) == y
            return -margin(logits, y), logits.argmax(1) != y

        return run(search, goal, x, labels, device, model_batch_size(model, x, device))

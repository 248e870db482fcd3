"""The input step of ODIN and Mahalanobis, and the search for its size."""

from collections.abc import Iterable

import torch
from torch import Tensor

from oodlib import metrics
from oodlib.arguments import validate
from oodlib.data.samples import Samples
from oodlib.models import sharing

Grid = float | Iterable[float]


def grid(name: str, values: Grid, *, above: bool = False) -> tuple[float, ...]:
    """The values to choose from; a single number leaves no choice."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (validate.number(name, values, above=above),)
    listed = list(values)
    if not listed:
        raise ValueError(f"{name} is empty: give a number, or several to choose from.")
    return tuple(validate.number(name, value, above=above) for value in listed)


def draw(x: Tensor, count: int) -> Tensor:
    """Up to `count` inputs, shuffled, since data often comes sorted by class."""
    return Samples(x).draw(count).inputs


def badness(id_scores: Tensor, ood_scores: Tensor) -> tuple[float, float]:
    """What tuning minimises: the FPR at 95% TPR. The AUROC breaks ties."""
    return metrics.fpr_at_tpr(id_scores, ood_scores), -metrics.auroc(id_scores, ood_scores)


def tracked(x: Tensor) -> Tensor:
    """`x` if it already requires a gradient, or else a copy that does."""
    if x.requires_grad:
        return x
    copy = x.clone().requires_grad_()
    sharing.note_copy(copy, of=x)
    return copy


def uphill(scores: Tensor, x: Tensor) -> Tensor:
    """sign(∇x scores), as a constant: an attack's backward pass does not go through it."""
    [gradient] = torch.autograd.grad(scores, x, torch.ones_like(scores), retain_graph=True)
    return gradient.sign()

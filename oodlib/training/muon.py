"""The Muon optimiser (Jordan et al. 2024) for convolutions. torch's own takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from oodlib.hardware import devices

MOMENTUM = 0.6


def orthogonalize(matrix: Tensor, steps: int = 3) -> Tensor:
    """Push every singular value towards 1, by a Newton-Schulz iteration."""
    x = matrix / (matrix.norm() + 1e-7)
    if devices.has_fast_bfloat16(x.device):
        x = x.bfloat16()  # a rough answer is enough
    for _ in range(steps):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x  # Jordan's coefficients
    return x.to(matrix.dtype)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with each update orthogonalised, so that rare directions learn too.

    Batch norm makes a convolution's scale irrelevant, so each is held at a fixed norm. That
    replaces weight decay, and makes the rate roughly the share by which a step changes it.
    """

    def __init__(self, filters: Iterable[nn.Parameter], rate: float) -> None:
        super().__init__(filters, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.mul_(MOMENTUM).add_(weight.grad)
                update = orthogonalize((weight.grad + MOMENTUM * velocity).flatten(1))
                weight.mul_(len(weight) ** 0.5 / weight.norm())
                weight.sub_(update.view(weight.shape), alpha=group["lr"])

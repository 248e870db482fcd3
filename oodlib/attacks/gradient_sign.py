"""The one-step fast gradient sign (FGS) attack."""

import torch
from torch import Tensor, nn

from oodlib import _checks, _devices
from oodlib.attacks.projected import margin
from oodlib.data.samples import Array, as_inputs, as_labels, to_float
from oodlib.models.inference import batch_size, call, evaluating, prepare


def loss_gradient_signs(
    model: nn.Module, x: Array, labels: Array, *, device: _devices.Device = None
) -> Tensor:
    """sign(∇x CE(model(x), y)): the direction of the attack, which is the same at every size."""
    x, device = as_inputs(x), _devices.choose(device)
    labels, size, signs = as_labels(labels, len(x)), batch_size(x), []
    with evaluating(model, device) as model, torch.enable_grad():
        for batch, y in zip(x.split(size), labels.split(size), strict=True):
            batch = prepare(batch, device).detach().requires_grad_()
            # CE rises with the margin, so their gradients have the same signs. That of CE rounds
            # to zero on a confident prediction, and the attack would do nothing.
            loss = margin(call(model, batch), y.to(device)).sum()
            signs.append(torch.autograd.grad(loss, batch)[0].sign().cpu())
    return torch.cat(signs)


def step(x: Tensor, signs: Tensor, epsilon: float) -> Tensor:
    """Move `x` by ε along `signs`, keeping images in [0, 1]."""
    _checks.number("epsilon", epsilon, 0, 1 if x.ndim == 4 else torch.inf)
    moved = to_float(x.detach().cpu()) + epsilon * signs
    return moved.clamp(0, 1) if x.ndim == 4 else moved


def fgs(
    model: nn.Module, x: Array, labels: Array, *, epsilon: float, device: _devices.Device = None
) -> Tensor:
    """x' = clip(x + ε sign(∇x CE(model(x), y))), as floats on the CPU. Abbasi et al. call ε α.

    The attack is black-box when x' is then shown to another network than `model`.
    """
    x = as_inputs(x)
    return step(x, loss_gradient_signs(model, x, labels, device=device), epsilon)

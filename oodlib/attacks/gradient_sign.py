"""The one-step fast gradient sign (FGS) attack."""

import torch
from torch import Tensor, nn

from oodlib.attacks.projected import check_budget, check_labels, margin
from oodlib.data.samples import Array, as_inputs, as_labels, to_float
from oodlib.hardware import devices
from oodlib.models.inference import call, evaluating, over_batches


def fgs(
    model: nn.Module, x: Array, labels: Array, *, epsilon: float, device: devices.Device = None
) -> Tensor:
    """x' = clip(x + ε sign(∇x CE(model(x), y))), as floats on the CPU. Abbasi et al. write α for ε.

    The attack is black-box when x' is then shown to another network than `model`.
    """
    x = as_inputs(x)
    check_budget(x, epsilon)
    signs = loss_gradient_signs(model, x, labels, device=device)
    moved = to_float(x.detach().cpu()) + epsilon * signs
    return moved.clamp(0, 1) if x.ndim == 4 else moved


def loss_gradient_signs(
    model: nn.Module, x: Tensor, labels: Array, *, device: devices.Device = None
) -> Tensor:
    """sign(∇x CE(model(x), y)), on the CPU."""
    device = devices.choose(device)
    labels = as_labels(labels, len(x)).cpu()
    with evaluating(model, device) as model, torch.enable_grad():

        def signs(batch: Tensor, y: Tensor) -> Tensor:
            batch = batch.detach().requires_grad_()
            logits = call(model, batch)
            check_labels(y, logits)
            # CE rises with the margin, so their gradients have the same signs. That of CE rounds
            # to zero on a confident prediction, and the attack would do nothing.
            loss = margin(logits, y.to(device)).sum()
            [gradient] = torch.autograd.grad(loss, batch)
            return gradient.sign().cpu()

        return torch.cat(over_batches(signs, model, x, labels, device=device))

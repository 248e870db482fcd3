"""The one-step fast gradient sign (FGS) attack."""

import torch
from torch import Tensor, nn

from oodlib.attacks.projected import as_floats, check_budget, check_labels, margin, project
from oodlib.data.samples import Array, as_labels
from oodlib.hardware import devices
from oodlib.models.inference import call, evaluating, over_batches


def fgs(
    model: nn.Module, x: Array, labels: Array, *, epsilon: float, device: devices.Device = None
) -> Tensor:
    """x' = clip(x + ε sign(∇x CE(model(x), y))), as floats on the CPU. Abbasi et al. write α for ε.

    The attack is black-box when x' is then shown to another network than `model`.
    """
    x = as_floats(x)
    check_budget(x, epsilon)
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

        uphill = torch.cat(over_batches(signs, model, x, labels, device=device))
    return project(x + epsilon * uphill, x, epsilon)

"""Folding batch norm into the convolution before it, for a network that will run many times."""

import copy

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from oodlib.models.network import Network


@torch.no_grad()
def folded(model: nn.Module) -> nn.Module:
    """A copy that gives the same logits with fewer layers. A foreign model is returned as it is.

    In evaluation, batch norm is a scale and a shift for each channel, which a convolution can
    apply itself. A max-pool may lie between the two, as long as no scale is negative.
    """
    if not isinstance(model, Network):
        return model
    model = copy.deepcopy(model).eval().requires_grad_(False)
    blocks = [module for module in model.modules() if isinstance(module, nn.Sequential)]
    for block in blocks:
        _fold_block(block)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _fold_block(block: nn.Sequential) -> None:
    """Fold each batch norm of the block that can be folded, in place."""
    for place, norm in enumerate(list(block)):
        if place == 0 or not isinstance(norm, nn.BatchNorm2d):
            continue
        before = place - 1
        if before > 0 and isinstance(block[before], nn.MaxPool2d):
            if (norm.weight < 0).any():  # a negative scale would turn the maximum into a minimum
                continue
            before -= 1
        convolution = block[before]
        if isinstance(convolution, nn.Conv2d):
            block[before] = fuse_conv_bn_eval(convolution, norm)
            block[place] = nn.Identity()

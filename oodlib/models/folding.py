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
    for block in [module for module in model.modules() if isinstance(module, nn.Sequential)]:
        for place, norm in enumerate(list(block)):
            if not place or not isinstance(norm, nn.BatchNorm2d):
                continue
            pooled = place > 1 and isinstance(block[place - 1], nn.MaxPool2d)
            before = place - 1 - pooled
            convolution = block[before]
            if isinstance(convolution, nn.Conv2d) and not (pooled and (norm.weight < 0).any()):
                block[before], block[place] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

"""A small network as plain JSON, for web/network.js to run in a page."""

import base64

import torch
from torch import Tensor, nn

from oodlib import models
from oodlib.models.folding import folded


def packed(values: Tensor) -> str:
    """The values as 32-bit floats in base 64, which is a quarter as long as writing them out."""
    floats = values.detach().cpu().flatten().numpy().astype("<f4")
    return base64.b64encode(floats.tobytes()).decode()


def layers(model: nn.Module, input_shape: tuple[int, ...]) -> list[dict]:
    """A description of each layer, in order. Batch norm is folded into the convolutions."""
    if not isinstance(model, models.Network) or model.architecture not in ("mlp", "tiny-cnn"):
        raise ValueError('A page can run only an "mlp" or a "tiny-cnn" from models.build.')
    if model.input_shape not in (None, input_shape):
        raise ValueError(f"The network takes inputs of {model.input_shape}, not {input_shape}.")
    x = torch.zeros(1, *input_shape)  # it is passed along, to find the size of each layer
    normalization = {
        "kind": "Normalize",
        "inputs": x.numel(),
        "outputs": x.numel(),
        "mean": packed(model.mean.expand(input_shape)),
        "std": packed(model.std.expand(input_shape)),
    }
    described = [normalization]
    for layer in folded(model).cpu().modules():
        if list(layer.children()):
            continue
        output = layer(x)
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ReLU):
            described.append(_description(layer, x, output))
        elif output.numel() != x.numel():  # the rest change nothing, unless they pool
            raise ValueError('A page cannot pool, so a "tiny-cnn" needs images of 25 to 32 px.')
        x = output
    return described


def _description(layer: nn.Module, x: Tensor, output: Tensor) -> dict:
    description = {"kind": type(layer).__name__, "inputs": x.numel(), "outputs": output.numel()}
    description |= {name: packed(values) for name, values in layer.named_parameters()}
    if isinstance(layer, nn.Conv2d):
        description |= {
            "channels": layer.in_channels,
            "side": x.shape[-1],
            "kernel": layer.kernel_size[0],
            "stride": layer.stride[0],
            "padding": layer.padding[0],
        }
    return description

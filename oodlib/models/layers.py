"""The layers that several of our architectures share."""

import torch
from torch import Tensor, nn


def activation(channels: int) -> nn.Sequential:
    """Batch norm and a ReLU."""
    return nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU())


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    """A padded convolution with no bias, and He's initial weights."""
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return layer


def blocks_per_stage(depth: int) -> int:
    """The n of a network whose three stages have n blocks of two layers each."""
    if depth < 10 or (depth - 4) % 6:
        raise ValueError(f"depth must be 6n + 4 (10, 16, 22, 28, ...), not {depth!r}")
    return (depth - 4) // 6


class AdaptiveAvgPool2d(nn.AdaptiveAvgPool2d):
    """torch's layer, made to work and repeat on every device. On a GPU it is two matrix products.

    Where the input's side is no multiple of the output's, the windows overlap. MPS then refuses
    torch's own layer, and CUDA adds up its gradient in an order that changes from run to run.
    """

    def forward(self, x: Tensor) -> Tensor:
        if x.device.type == "cpu":
            return super().forward(x)
        size = self.output_size
        rows, columns = size if isinstance(size, tuple) else (size, size)
        assert rows and columns
        return _averaging(rows, x.shape[2], x) @ x @ _averaging(columns, x.shape[3], x).T


def _averaging(windows: int, length: int, like: Tensor) -> Tensor:
    """The matrix whose row i averages the places that the i-th of `windows` equal spans touches."""
    window = torch.arange(windows, device=like.device)[:, None]
    place = torch.arange(length, device=like.device)
    starts_before_its_end = place * windows < (window + 1) * length
    ends_after_its_start = (place + 1) * windows > window * length
    inside = (starts_before_its_end & ends_after_its_start).to(like.dtype)
    return inside / inside.sum(1, keepdim=True)

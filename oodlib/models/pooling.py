"""Adaptive average pooling that works, and repeats, on every device."""

import torch
from torch import Tensor, nn


class AdaptiveAvgPool2d(nn.AdaptiveAvgPool2d):
    """torch's layer, for an output of (rows, columns). On a GPU it is two matrix products.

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

"""Augmented batches, cut from tensors that stay in memory on the training device."""

from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor

from oodlib.data.samples import Samples
from oodlib.models.inference import prepare


def shifted(x: Tensor, pixels: int) -> Tensor:
    """Move each image by its own random offset of up to `pixels`, reflecting at the borders."""
    n, _, height, width = x.shape

    def positions(length: int) -> Tensor:
        offsets = torch.randint(-pixels, pixels + 1, (n, 1), device=x.device)
        moved = (torch.arange(length, device=x.device) + offsets).abs()
        return torch.minimum(moved, 2 * (length - 1) - moved).clamp(min=0)

    image = torch.arange(n, device=x.device)[:, None, None]
    rows, columns = positions(height)[:, :, None], positions(width)[:, None, :]
    return x[image, :, rows, columns].permute(0, 3, 1, 2)


def stream(
    samples: Samples, size: int, device: torch.device, *, shift: int, mirror: bool
) -> Iterator[tuple[Tensor, Tensor]]:
    """Full batches of inputs and labels without end, reshuffled for every pass.

    An image that is mirrored in one pass is left as it is in the next, which shows the network
    more variety than tossing a coin each time. Unlabelled samples get the label 0.
    """
    inputs = samples.inputs.to(device)
    labels = torch.zeros(len(inputs)).long() if samples.labels is None else samples.labels
    labels = labels.to(device)
    parity = torch.randint(2, (len(inputs),), device=device)
    size = min(size, len(inputs))
    for turn in count():
        order = torch.randperm(len(inputs), device=device)
        for index in order[: len(order) // size * size].split(size):
            x = inputs[index]
            if x.ndim == 4 and mirror:
                x = torch.where((parity[index] == turn % 2)[:, None, None, None], x.flip(3), x)
            if x.ndim == 4 and shift:
                x = shifted(x, shift)
            yield prepare(x, device), labels[index]

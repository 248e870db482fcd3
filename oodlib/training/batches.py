"""Augmented batches, cut from tensors that stay in memory on the training device."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib.data.samples import Samples
from oodlib.models.inference import prepare

SMALLEST = 16  # pixels a side: below that, a network's last pooling has nothing left


def shifted(x: Tensor, offsets: Tensor) -> Tensor:
    """Move each image by its own two `offsets`, reflecting at the borders."""

    def positions(length: int, offsets: Tensor) -> Tensor:
        moved = (torch.arange(length, device=x.device) + offsets[:, None]).abs()
        return torch.minimum(moved, 2 * (length - 1) - moved).clamp(min=0)

    rows, columns = map(positions, x.shape[2:], offsets.T)
    image = torch.arange(len(x), device=x.device)[:, None, None]
    return x[image, :, rows[:, :, None], columns[:, None, :]].permute(0, 3, 1, 2)


def shrunk(x: Tensor, scale: float) -> Tensor:
    """Images at `scale` times their side. Vectors are left alone."""
    if x.ndim != 4 or scale == 1:
        return x
    size = [max(round(side * scale), min(side, SMALLEST)) for side in x.shape[2:]]
    return F.interpolate(x, size, mode="bilinear")


def stream(
    samples: Samples,
    size: int,
    device: torch.device,
    *,
    shift: int,
    mirror: bool,
    seed: Sequence[int] = (0,),
    start: int = 0,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Full batches of inputs and labels without end, from batch number `start` on.

    Each pass draws its order and its shifts from a seed of its own, so a stream can start anywhere.
    An image that is mirrored in one pass is left as it is in the next, which shows the network
    more variety than tossing a coin each time. Unlabelled samples get the label 0.
    """

    def there(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    n, size = len(samples), min(size, len(samples))
    inputs = samples.inputs.to(device)
    labels = (torch.zeros(n).long() if samples.labels is None else samples.labels).to(device)
    parity = there(np.random.default_rng([*seed, 0]).integers(2, size=n))
    first, skipped = divmod(start, n // size)
    for turn in count(first):
        rng = np.random.default_rng([*seed, turn + 1])
        order, offsets = there(rng.permutation(n)), there(rng.integers(-shift, shift + 1, (n, 2)))
        for index in order.split(size)[skipped if turn == first else 0 : n // size]:
            x = inputs[index]
            if x.ndim == 4 and mirror:
                x = torch.where((parity[index] == turn % 2)[:, None, None, None], x.flip(3), x)
            if x.ndim == 4 and shift:
                x = shifted(x, offsets[index])
            yield prepare(x, device), labels[index]

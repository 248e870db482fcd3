"""Augmented batches, cut from tensors that stay in memory on the training device."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib.data.samples import Samples
from oodlib.hardware import devices
from oodlib.models.inference import prepare

SMALLEST = 16  # pixels a side: below that, a network's last pooling has nothing left
DATA_SHARE = 1 / 4  # of a GPU's memory: a larger set stays on the CPU, and crosses batch by batch


def shifted(x: Tensor, offsets: Tensor) -> Tensor:
    """Move each image by its own two `offsets`, reflecting at the borders."""
    rows = _reflected_positions(x.shape[2], offsets[:, 0])
    columns = _reflected_positions(x.shape[3], offsets[:, 1])
    images = torch.arange(len(x), device=x.device)
    channels_last = x[images[:, None, None], :, rows[:, :, None], columns[:, None, :]]
    return channels_last.permute(0, 3, 1, 2)


def _reflected_positions(length: int, offsets: Tensor) -> Tensor:
    """N x `length`: for each offset, where each pixel along one side reads from."""
    moved = (torch.arange(length, device=offsets.device) + offsets[:, None]).abs()
    return torch.minimum(moved, 2 * (length - 1) - moved).clamp(min=0)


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
    n = len(samples)
    size = min(size, n)
    batches_per_pass = n // size
    fits = device.type == "cpu" or samples.inputs.nbytes <= DATA_SHARE * devices.memory(device)
    home = device if fits else devices.CPU
    inputs = samples.inputs.to(home)
    labels = torch.zeros(n).long() if samples.labels is None else samples.labels
    labels = labels.to(home)
    are_images = inputs.ndim == 4
    at_home = partial(torch.as_tensor, device=home)

    # Whether each image is mirrored in the even passes or in the odd ones.
    parity = at_home(np.random.default_rng([*seed, 0]).integers(2, size=n))
    first_pass, first_batch = divmod(start, batches_per_pass)
    for pass_number in count(first_pass):
        rng = np.random.default_rng([*seed, pass_number + 1])
        order = at_home(rng.permutation(n))
        offsets = at_home(rng.integers(-shift, shift + 1, (n, 2)))
        for rows in order.split(size)[first_batch:batches_per_pass]:
            x = inputs[rows]
            if are_images and mirror:
                mirrored = parity[rows] == pass_number % 2
                x = torch.where(mirrored[:, None, None, None], x.flip(3), x)
            if are_images and shift:
                x = shifted(x, offsets[rows])
            yield prepare(x, device), labels[rows].to(device)
        first_batch = 0

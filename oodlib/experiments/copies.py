"""Finding ID samples that have strayed into another set, even after resizing or recompression."""

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib import _neighbours, data
from oodlib.data.samples import to_float

TOLERANCE = 0.1  # a copy differs from its original by less than this share of its own contrast


def _thumbnails(x: Tensor, side: int) -> Tensor:
    if x.ndim == 2:
        return x
    return torch.cat([F.adaptive_avg_pool2d(to_float(b), side).flatten(1) for b in x.split(64)])


def is_copy(x: Tensor, originals: Tensor) -> Tensor:
    """For each input, whether it repeats one of `originals`. Vectors must do so exactly."""
    nearest = _neighbours.nearest(_thumbnails(originals, 8), _thumbnails(x, 8), 1)[1][:, 0]
    ours, theirs = _thumbnails(x, 32), _thumbnails(originals[nearest], 32)
    difference = (ours - theirs).square().mean(1).sqrt()
    return difference <= (TOLERANCE * ours.std(1) if x.ndim == 4 else 0)


def count_copies(samples: data.Samples, task: data.Splits) -> int:
    """How many of `samples` repeat a sample in any split of `task`."""
    parts = (task.train, task.validation, task.test)
    return int(torch.stack([is_copy(samples.inputs, part.inputs) for part in parts]).any(0).sum())

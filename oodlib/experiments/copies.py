"""Finding ID samples that have strayed into another set, even after resizing or recompression."""

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib import _neighbours, data
from oodlib.data.samples import to_float

# The side of the thumbnails to compare, and the share of its own contrast by which a copy may
# differ. Resizing and JPEG change an image's fine detail; unrelated sounds differ only in theirs.
IMAGES, SOUNDS = (12, 0.14), (32, 0.04)


def _thumbnails(x: Tensor, side: int) -> Tensor:
    if x.ndim == 2:
        return x
    return torch.cat([F.adaptive_avg_pool2d(to_float(b), side).flatten(1) for b in x.split(64)])


def is_copy(x: Tensor, originals: Tensor) -> Tensor:
    """For each input, whether it repeats one of `originals`. Vectors must do so exactly."""
    nearest = _neighbours.nearest(_thumbnails(originals, 8), _thumbnails(x, 8), 1)[1][:, 0]
    side, tolerance = SOUNDS if x.shape[1] == 1 else IMAGES
    ours, theirs = _thumbnails(x, side), _thumbnails(originals[nearest], side)
    difference = (ours - theirs).square().mean(1).sqrt()
    return difference <= (tolerance * ours.std(1) if x.ndim == 4 else 0)


def count_copies(samples: data.Samples, task: data.Splits) -> int:
    """How many of `samples` repeat a sample in any split of `task`."""
    parts = (task.train, task.validation, task.test)
    return int(torch.stack([is_copy(samples.inputs, part.inputs) for part in parts]).any(0).sum())

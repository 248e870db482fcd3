"""Finding samples that have strayed into another set, even after resizing or recompression."""

import warnings
from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib import nearest_neighbours
from oodlib.data.samples import Samples, to_float
from oodlib.data.tasks import Splits

# The side of the thumbnails to compare, and the share of its own contrast by which a copy may
# differ. Resizing and JPEG change an image's fine detail; unrelated sounds differ only in theirs.
IMAGES, SOUNDS = (12, 0.14), (32, 0.04)


def _thumbnails(x: Tensor, side: int) -> Tensor:
    if x.ndim == 2:
        return x
    return torch.cat([F.adaptive_avg_pool2d(to_float(b), side).flatten(1) for b in x.split(64)])


def is_copy(x: Tensor, originals: Tensor) -> Tensor:
    """For each input, whether it repeats one of `originals`. Vectors must do so exactly."""
    nearest = nearest_neighbours.nearest(_thumbnails(originals, 8), _thumbnails(x, 8), 1)[1][:, 0]
    side, tolerance = SOUNDS if x.shape[1] == 1 else IMAGES
    ours, theirs = _thumbnails(x, side), _thumbnails(originals[nearest], side)
    difference = (ours - theirs).square().mean(1).sqrt()
    return difference <= (tolerance * ours.std(1) if x.ndim == 4 else 0)


def count_copies(samples: Samples, task: Splits) -> int:
    """How many of `samples` repeat a sample in any split of `task`."""
    parts = (task.train, task.validation, task.test)
    return int(torch.stack([is_copy(samples.inputs, part.inputs) for part in parts]).any(0).sum())


def unseen(name: str, samples: Samples, seen: Mapping[str, Sequence[Samples]]) -> Tensor:
    """For each sample of a test set, whether it is in no part of any set that has been `seen`.

    It warns of those that are, and refuses a test set that has nothing else.
    """
    kept = torch.ones(len(samples), dtype=torch.bool)
    for other, parts in seen.items():
        shared = torch.stack([is_copy(samples.inputs, part.inputs) for part in parts]).any(0)
        kept &= ~shared
        if not kept.any():
            raise ValueError(f"{name} is no test: {other}, trained or tuned on, has its samples.")
        if shared.any():
            warnings.warn(
                f"Leaving out {int(shared.sum())} of the {len(samples)} test samples of {name}: "
                f"they are also in {other}, which is trained or tuned on.",
                stacklevel=1,
            )
    return kept

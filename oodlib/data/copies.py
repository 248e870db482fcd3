"""Finding copies of a sample by their content, even after resizing or recompression."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib import nearest_neighbours
from oodlib.data.samples import Samples, to_float

# The side of the thumbnails to compare, and the share of its own contrast by which a copy may
# differ. Resizing and JPEG change an image's fine detail; unrelated sounds differ only in theirs.
IMAGES, SOUNDS = (12, 0.14), (32, 0.04)
NEIGHBOURS = 8

Seen = Mapping[str, Sequence[Samples]]  # the parts of each set that is trained or tuned on


def is_copy(x: Tensor, originals: Tensor) -> Tensor:
    """For each input, whether it repeats one of `originals`."""
    inputs, _ = _pairs(x, originals)
    return inputs.bincount(minlength=len(x)) > 0


def grouped(samples: Samples) -> Samples:
    """The samples with groups that join any copies, so that `hold_out` keeps them on one side."""
    from scipy.sparse import coo_array, csgraph

    first, second = _pairs(samples.inputs, samples.inputs)
    count = len(samples)
    own = torch.arange(count) if samples.groups is None else samples.groups.cpu()
    _, groups = own.unique(return_inverse=True)
    links = coo_array((torch.ones(len(first)), (groups[first], groups[second])), (count, count))
    _, joined = csgraph.connected_components(links, directed=False)
    return replace(samples, groups=torch.tensor(joined)[groups])


def unseen(name: str, samples: Samples, seen: Seen) -> Tensor:
    """For each of the samples, whether it is in no part of any set that has been `seen`.

    It warns of those that are, and refuses a set that has nothing else.
    """
    kept = torch.ones(len(samples), dtype=torch.bool)
    for other, parts in seen.items():
        shared = torch.stack([is_copy(samples.inputs, part.inputs) for part in parts]).any(0)
        kept &= ~shared
        if not kept.any():
            raise ValueError(f"{name} is no test: {other}, trained or tuned on, has its samples.")
        if shared.any():
            warnings.warn(
                f"Leaving out {int(shared.sum())} of the {len(samples)} samples of {name}: "
                f"they are also in {other}.",
                stacklevel=1,
            )
    return kept


def without(name: str, samples: Samples, seen: Seen) -> Samples:
    """The samples that are `unseen`."""
    return samples[unseen(name, samples, seen)]


def _pairs(x: Tensor, originals: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of inputs, and of the originals that they repeat. Vectors must do so exactly.

    A copy is also much nearer to its original than to that one's neighbours. Otherwise, the
    pictures of a fixed camera, which differ only in a detail, would all be copies of each other.
    """
    if x.ndim == 2:
        row_of = {row.tobytes(): i for i, row in enumerate(originals.cpu().numpy())}
        twins = torch.tensor([row_of.get(row.tobytes(), -1) for row in x.cpu().numpy()])
        return torch.where(twins >= 0)[0], twins[twins >= 0]
    side, tolerance = SOUNDS if x.shape[1] == 1 else IMAGES
    ours, theirs = _thumbnails(x, side), _thumbnails(originals, side)
    distances, indices = nearest_neighbours.nearest(theirs, ours, min(NEIGHBOURS, len(theirs)))
    contrast = (ours - ours.mean(1, keepdim=True)).norm(dim=1, keepdim=True)
    is_pair = distances <= tolerance * contrast
    if len(theirs) > 1:  # a lone original has no neighbours
        is_pair &= distances <= distances[:, -1:] / 2
    return torch.where(is_pair)[0], indices[is_pair]


def _thumbnails(x: Tensor, side: int) -> Tensor:
    batches = [F.adaptive_avg_pool2d(to_float(batch.cpu()), side) for batch in x.split(64)]
    return torch.cat(batches).flatten(1)

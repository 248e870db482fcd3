"""What a benchmark is, and the inputs that all of them share."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from oodlib import data, models

BATCH = 128  # for the peers and the bare passes


@dataclass(frozen=True)
class Work:
    """One feature, as we do it and as others do.

    Attributes:
        sides: Ours first. Given `Inputs` and a size, a side gets ready, and returns the function
            that the clock runs on.
        sizes: One input where that makes sense, a usual number, and ten times that.
        check: Given our answer and the last side's, whether they agree, and the evidence.
    """

    sides: dict[str, Callable]
    sizes: tuple[int, ...]
    check: Callable | None = None


@dataclass(frozen=True)
class Inputs:
    """A classifier, labelled ID images, and OOD images."""

    model: torch.nn.Module
    train: data.Samples
    outliers: torch.Tensor


def inputs(task="cifar10", outliers="cifar100-disjoint"):
    loaded = data.task(task)
    ood = loaded.test_set(outliers).inputs
    return Inputs(models.pretrained("fastnet-cifar10"), loaded.train.draw(4000), ood)


def bare_passes(model, x, *, forward=1, backward=0):
    """So many plain passes of a model over `x`, and so many with a gradient for the input."""
    batches = (x / 255).split(BATCH)

    def work():
        for batch in batches * forward:
            with torch.no_grad():
                model(batch)
        for batch in batches * backward:
            batch = batch.detach().requires_grad_()
            torch.autograd.grad(model(batch).sum(), batch)

    return work

"""Reading a torch `Dataset` or `DataLoader` once, with one batch in memory at a time."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from oodlib.data.formats.listing import check_memory, reading
from oodlib.data.samples import Array, as_inputs, as_labels

BATCH = 64  # of a Dataset; a DataLoader has its own
INPUT_KEYS = ("pixel_values", "image", "inputs", "x")
LABEL_KEYS = ("labels", "label", "y")


class Stream:
    """One pass over a dataset. Iterating gives checked batches of inputs, on the CPU.

    An item is an input, a pair of an input and its label, or a dict that holds those.

    Attributes:
        first: The inputs of the first batch.
        labels: The labels of each batch that has passed, if they were asked for and it has any.
    """

    def __init__(
        self, source: Dataset | DataLoader, name: str = "x", *, labelled: bool = False
    ) -> None:
        if not isinstance(source, DataLoader):
            # With a generator of its own, a loader leaves the global random state alone.
            source = DataLoader(source, BATCH, collate_fn=_collate, generator=torch.Generator())
        self.name = name
        self.labelled = labelled
        self.labels: list[Tensor] = []
        self._sample: list[Tensor] = []
        self._sample_size = 0
        self._count = 0
        self._rng = np.random.default_rng(0)
        batches = map(self._unpacked, source)
        start = next(batches, None)
        if start is None:
            raise ValueError(f"{name} is empty: it gives no batch.")
        self.first, _ = start
        self._batches = chain([start], batches)

    def __iter__(self) -> Iterator[Tensor]:
        for x, y in self._batches:
            if (x.shape[1:], x.dtype) != (self.first.shape[1:], self.first.dtype):
                raise ValueError(
                    f"{self.name} starts with inputs of shape {tuple(self.first.shape[1:])} and "
                    f"type {self.first.dtype}, but goes on with {tuple(x.shape[1:])} and {x.dtype}."
                )
            if self.labelled and y is not None:
                # A copy, as each tensor from a loader's worker holds a file open.
                self.labels.append(as_labels(y, len(x), f"{self.name}'s labels").cpu().clone())
            if self._sample_size:
                self._add_to_sample(x)
            yield x

    def keep_sample(self, size: int) -> None:
        """From now on, keep a random `sample` of up to `size` of the inputs that pass."""
        self._sample_size = size

    def sample(self) -> Tensor:
        """Read on to the end, and give the sample."""
        for _ in self:
            pass
        return torch.stack(self._sample)

    def all_labels(self) -> Tensor | None:
        """The labels of all that has passed, or None if it had none."""
        return torch.cat(self.labels) if self.labels else None

    def gathered(self) -> Tensor:
        """All the inputs in one tensor, for work that cannot do with a batch at a time."""
        batches = []
        byte_count = 0
        for x in self:
            byte_count += x.nbytes
            check_memory(byte_count, f"This detector needs all of {self.name} at once, and that")
            batches.append(x)
        return torch.cat(batches)

    def _unpacked(self, batch: Any) -> tuple[Tensor, Any]:
        """A batch's checked inputs, and its labels or None."""
        x, y = batch, None
        if isinstance(batch, Mapping):
            x = next((batch[key] for key in INPUT_KEYS if key in batch), None)
            y = next((batch[key] for key in LABEL_KEYS if key in batch), None)
            if x is None:
                raise ValueError(
                    f"{self.name} gives dicts with the keys {', '.join(map(str, batch))}. "
                    f"Call the input one of: {', '.join(INPUT_KEYS)}."
                )
        elif isinstance(batch, list | tuple):
            x = batch[0]
            y = batch[1] if len(batch) > 1 else None
        return as_inputs(x, self.name).detach().cpu(), y

    def _add_to_sample(self, x: Tensor) -> None:
        """Reservoir sampling: the n-th input takes a place with a chance of size / n."""
        for row in x:
            self._count += 1
            if len(self._sample) < self._sample_size:
                self._sample.append(row.clone())
            elif (place := self._rng.integers(self._count)) < self._sample_size:
                self._sample[place] = row.clone()


#: Whatever can stand for some inputs that are only read.
Inputs = Array | Dataset | DataLoader | Stream


def opened(x: Inputs, name: str = "x", *, labelled: bool = False) -> Tensor | Stream:
    """Checked inputs: a tensor or, for a `Dataset` or a `DataLoader`, a `Stream`."""
    if isinstance(x, Stream):
        return x
    if isinstance(x, Dataset | DataLoader):
        return Stream(x, name, labelled=labelled)
    return as_inputs(x, name)


def first_batch(x: Tensor | Stream) -> Tensor:
    """The start of a stream, or the whole of a tensor."""
    return x.first if isinstance(x, Stream) else x


def _collate(items: list[Any]) -> Any:
    with reading("the Dataset, which needs a transform that resizes and ends in ToTensor()"):
        return default_collate(items)

"""Working through some tensors a batch at a time, in smaller batches if memory runs out."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

from torch import Tensor

T = TypeVar("T")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a GPU has run out of memory.

    Only torch's CUDA allocator raises `OutOfMemoryError`. The driver raises `AcceleratorError`, and
    cuBLAS, cuDNN and MPS a plain `RuntimeError`, so the words are all that they share.
    """
    return bool(re.search("out of memory|_ALLOC(ATION)?_FAILED|Invalid buffer size", str(error)))


def in_batches(work: Callable[..., T], tensors: Sequence[Tensor], size: int) -> list[T]:
    """``work(*batch)`` for each batch of `size` rows of the `tensors`, in order.

    When a batch does not fit in the device's memory, it and all the later ones are halved.
    """
    results = []
    start = 0
    while start < len(tensors[0]):
        batch = [tensor[start : start + size] for tensor in tensors]
        try:
            results.append(work(*batch))
            start += size
        except RuntimeError as error:
            size = len(batch[0]) // 2
            if not is_out_of_memory(error) or size == 0:
                raise
            warnings.warn(f"Out of memory: going on with batches of {size}.", stacklevel=1)
    return results

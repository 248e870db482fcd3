"""Letting several detectors read one pass through a model."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from oodlib.models.examination import Pass


@dataclass(frozen=True)
class Shared:
    """What a block of `shared_passes` keeps.

    Attributes:
        passes: By the model, and the shape and digest of the batch.
        copies: The one copy of each model on each device.
        digests: For each batch on a GPU, the digest of what it was copied from. To read the batch
            itself would mean waiting for the GPU.
    """

    passes: dict[tuple, Pass] = field(default_factory=dict)
    copies: dict[tuple, nn.Module] = field(default_factory=dict)
    digests: WeakIdKeyDictionary = field(default_factory=WeakIdKeyDictionary)


SHARED: ContextVar[Shared | None] = ContextVar("shared", default=None)


@contextmanager
def shared_passes() -> Iterator[None]:
    """Inside the block, a model runs once on a batch, however many detectors read the result.

    Logits and features are kept until the block ends, so do not change a model's weights in it.
    A pass that needs gradients is kept but cannot be reused: let ODIN go before the others.
    """
    token = SHARED.set(SHARED.get() or Shared())  # a block inside another joins it
    try:
        yield
    finally:
        SHARED.reset(token)


def note_copy(batch: Tensor, *, of: Tensor) -> None:
    """Note that `batch` holds the same inputs as `of`, so that it can be recognised on a GPU."""
    shared = SHARED.get()
    if shared is not None and batch.device.type != "cpu":
        shared.digests[batch] = shared.digests.get(of) or _digest(of)


def one_pass(model: nn.Module, x: Tensor, layers: Sequence[str], run: Callable[[], Pass]) -> Pass:
    """An earlier pass, if `shared_passes` has one that serves, or else the result of `run`."""
    shared = SHARED.get()
    if shared is None or model.training:
        return run()
    digest = _digest(x) if x.device.type == "cpu" else shared.digests.get(x)
    if digest is None:  # it was computed on the GPU, as ODIN's moved inputs are
        return run()

    key = (model, x.shape, digest)
    result = shared.passes.get(key)
    if not result or torch.is_grad_enabled() or not set(layers) <= result.keys():
        result = run()
        shared.passes[key] = {name: tensor.detach() for name, tensor in result.items()}
    return {name: tensor.clone() for name, tensor in result.items()}  # the caller may change them


def _digest(x: Tensor) -> bytes:
    """A hash of a batch's values."""
    values = x.detach().cpu()
    if values.ndim == 4:
        values = values.permute(0, 2, 3, 1)  # the order in which a prepared batch lies: no copy
    return hashlib.sha256(values.contiguous().numpy().data).digest()

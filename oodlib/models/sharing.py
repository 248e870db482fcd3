"""Letting several detectors read one pass through a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from oodlib.models.examination import Pass
from oodlib.models.saving import fingerprint


@dataclass(frozen=True)
class Shared:
    """What a block of `shared_passes` keeps.

    Attributes:
        passes: By the model and the fingerprint of the batch.
        copies: The one copy of each model on each device.
    """

    passes: dict[tuple, Pass] = field(default_factory=dict)
    copies: dict[tuple, nn.Module] = field(default_factory=dict)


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


def one_pass(model: nn.Module, x: Tensor, layers: Sequence[str], run: Callable[[], Pass]) -> Pass:
    """An earlier pass, if `shared_passes` has one that serves, or else the result of `run`."""
    shared = SHARED.get()
    if shared is None or model.training:
        return run()
    key = (model, fingerprint({"": x}))
    result = shared.passes.get(key)
    if not result or torch.is_grad_enabled() or not set(layers) <= result.keys():
        result = run()
        shared.passes[key] = {name: tensor.detach() for name, tensor in result.items()}
    return {name: tensor.clone() for name, tensor in result.items()}  # the caller may change them

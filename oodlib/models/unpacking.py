"""The logits in whatever a classifier returns."""

from collections.abc import Mapping

import torch
from torch import Tensor


def as_logits(output: object) -> Tensor:
    """A classifier's output as N x K logits."""
    if isinstance(output, Mapping):
        output = output.get("logits", output)
    elif hasattr(output, "logits"):
        output = output.logits
    elif isinstance(output, tuple) and len(output) == 1:
        output = output[0]
    if not isinstance(output, Tensor) or output.ndim > 2:
        raise ValueError(
            "The model must return N x K logits, or an object with .logits; "
            f"it returned {described(output)}."
        )
    return output if output.ndim == 2 else output.reshape(-1, 1)


def two_logits(logit: Tensor) -> Tensor:
    """N x 1 logits z, of a binary classifier, as (-z/2, z/2). Their softmax is z's sigmoid."""
    if logit.shape[1] != 1:
        raise ValueError(f"A binary model must return one logit; it returned {logit.shape[1]}.")
    return torch.cat([-logit, logit], dim=1) / 2


def described(output: object) -> object:
    return tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__

"""What a model or one of its layers returns: logits, an embedding or features."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

HEAD_NAMES = ("fc", "head", "heads", "classifier")
NO_HEAD = "it has no classifier's head, and gives an embedding, not logits"


class Embeddings(nn.Module):
    """The model of a detector that was given none: its inputs are the features."""

    headless = True

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != 2:
            raise ValueError(
                f"With no model, the inputs must be N x D embeddings; got shape {tuple(x.shape)}."
            )
        return x


def is_headless(model: nn.Module) -> bool:
    """Whether a model is a backbone. An attribute `headless` on it settles the matter."""
    if hasattr(model, "headless"):
        return bool(model.headless)
    if hasattr(model, "pretrained_cfg") and getattr(model, "num_classes", None) == 0:  # timm's
        return True
    if hasattr(model, "base_model_prefix"):  # of transformers
        # A base model need not be its own `base_model`: DINOv3's is its encoder.
        return hasattr(model, "embeddings") or (
            model.base_model is model and not hasattr(model, "classifier")
        )
    children = dict(model.named_children())
    name, head = next(reversed(children.items()), ("", model))
    if isinstance(head, nn.Sequential) and head:
        head = head[-1]
    if name in HEAD_NAMES and isinstance(head, nn.Identity):
        return True
    with_weights = [child for child in children.values() if _has_weights(child)]
    only_wraps = len(with_weights) == 1 and not list(model.parameters(recurse=False))
    return only_wraps and is_headless(with_weights[0])


def _has_weights(module: nn.Module) -> bool:
    return next(module.parameters(), None) is not None


def as_logits(output: Any) -> Tensor:
    """A classifier's output as N x K logits."""
    if isinstance(output, Mapping):
        output = output.get("logits", output)
    elif isinstance(output, tuple) and len(output) == 1:
        output = output[0]
    output = getattr(output, "logits", output)
    if not isinstance(output, Tensor) or output.ndim > 2:
        raise ValueError(
            "The model must return N x K logits, or an object with .logits; "
            f"it returned {getattr(output, 'shape', type(output).__name__)}."
        )
    return output if output.ndim == 2 else output.reshape(-1, 1)


def two_logits(logit: Tensor) -> Tensor:
    """N x 1 logits z, of a binary classifier, as (-z/2, z/2). Their softmax is z's sigmoid."""
    if logit.shape[1] != 1:
        raise ValueError(f"A binary model must return one logit; it returned {logit.shape[1]}.")
    return torch.cat([-logit, logit], dim=1) / 2


def as_embedding(output: Any, model: nn.Module) -> Tensor:
    """A backbone's output as N x D: its pooled output, or else its class token, or else a mean."""
    if getattr(output, "pooler_output", None) is not None:
        return output.pooler_output.flatten(1)
    states = tensor_of(getattr(output, "last_hidden_state", output), type(model).__name__)
    if states.ndim == 3 and any("cls_token" in name for name, _ in model.named_parameters()):
        return states[:, 0]
    return layer_features(states, model, model)


def tensor_of(output: object, layer: str) -> Tensor:
    """A layer's output. Those of transformers put it first in a tuple or a dict."""
    if isinstance(output, Mapping):
        output = tuple(output.values())
    if isinstance(output, tuple) and output:
        output = output[0]
    if not isinstance(output, Tensor):
        raise ValueError(f"Layer {layer!r} returns {type(output).__name__}, not a tensor.")
    return output


def pooled(activation: Tensor, *, channels_last: bool) -> Tensor:
    """An activation as N x D features, averaged over any positions or tokens."""
    if activation.ndim < 3:
        return activation
    if activation.ndim == 3 or channels_last:  # N x tokens x D, or Swin's N x H x W x D
        return activation.flatten(1, -2).mean(1)
    return activation.flatten(2).mean(2)  # a convolution's N x D x H x W


def layer_features(output: Tensor, layer: nn.Module, model: nn.Module) -> Tensor:
    """The output of one of a model's layers, `pooled` in the layout that the layer has."""
    may_be_last = output.ndim == 4 and not hasattr(model, "channels_first")
    return pooled(output, channels_last=may_be_last and _has_channels_last(output, layer, model))


def _has_channels_last(output: Tensor, layer: nn.Module, model: nn.Module) -> bool:
    """Whether the last axis is as wide as a layer norm, and the first as no convolution.

    The shape alone cannot tell: a spectrogram may well have as many rows as channels.
    """
    if isinstance(layer, nn.Linear):
        return True
    norms = [part.normalized_shape for part in model.modules() if isinstance(part, nn.LayerNorm)]
    if output.shape[3:] not in norms:
        return False
    makers = layer if _has_weights(layer) else model
    return not any(
        getattr(part, count, None) == output.shape[1]
        for part in makers.modules()
        for count in ("out_channels", "num_features", "num_channels")
        if not list(part.children())
    )

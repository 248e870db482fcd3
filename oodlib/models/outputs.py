"""What a model returns: logits or, if it has no head, an embedding."""

from torch import Tensor, nn

from oodlib.models.network import Network
from oodlib.models.unpacking import described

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
    if isinstance(model, Network):
        return False
    if hasattr(model, "headless"):
        return bool(model.headless)
    if hasattr(model, "pretrained_cfg") and getattr(model, "num_classes", None) == 0:  # timm's
        return True
    if hasattr(model, "base_model_prefix"):  # of transformers, where a head wraps a base model
        return model.base_model is model
    children = dict(model.named_children())
    last_name = next(reversed(children), None)
    if last_name in HEAD_NAMES and _ends_in_identity(children[last_name]):
        return True
    with_weights = [child for child in children.values() if list(child.parameters())]
    only_wraps = len(with_weights) == 1 and not list(model.parameters(recurse=False))
    return only_wraps and is_headless(with_weights[0])


def _ends_in_identity(head: nn.Module) -> bool:
    if isinstance(head, nn.Sequential) and len(head):
        head = head[-1]
    return isinstance(head, nn.Identity)


def as_embedding(output: object, model: nn.Module) -> Tensor:
    """A backbone's output as N x D: its pooled output, or else its class token, or else a mean."""
    if getattr(output, "pooler_output", None) is not None:
        return output.pooler_output.flatten(1)  # type: ignore[attr-defined]
    states = getattr(output, "last_hidden_state", output)
    if not isinstance(states, Tensor) or states.ndim < 2:
        raise ValueError(f"A backbone must return N x D features; got {described(states)}.")
    if states.ndim == 3 and any("cls_token" in name for name, _ in model.named_parameters()):
        return states[:, 0]
    return layer_features(states, model, model)


def pooled(activation: Tensor, *, channels_last: bool = False) -> Tensor:
    """An activation as N x D features, averaged over any positions or tokens."""
    if activation.ndim == 3:  # a transformer's N x tokens x D
        return activation.mean(1)
    if activation.ndim > 3 and channels_last:  # Swin's N x H x W x D
        return activation.flatten(1, -2).mean(1)
    if activation.ndim > 3:  # a convolution's N x D x H x W
        return activation.flatten(2).mean(2)
    return activation


def layer_features(output: Tensor, layer: nn.Module, model: nn.Module) -> Tensor:
    """The output of one of a model's layers, `pooled` in the layout that the layer has."""
    if output.ndim != 4 or isinstance(model, Network):
        return pooled(output)
    return pooled(output, channels_last=_has_channels_last(output, layer, model))


def _has_channels_last(output: Tensor, layer: nn.Module, model: nn.Module) -> bool:
    """Whether the last axis is as wide as a layer norm, and the first as no convolution.

    The shape alone cannot tell: a spectrogram may well have as many rows as channels.
    """
    if isinstance(layer, nn.Linear):
        return True
    norms = [part for part in model.modules() if isinstance(part, nn.LayerNorm)]
    if not any(norm.normalized_shape == output.shape[3:] for norm in norms):
        return False
    makers = layer if list(layer.parameters()) else model
    channel_counts = set()
    for part in makers.modules():
        if isinstance(part, nn.Conv2d | nn.ConvTranspose2d):
            channel_counts.add(part.out_channels)
        elif isinstance(part, nn.BatchNorm2d):
            channel_counts.add(part.num_features)
        elif isinstance(part, nn.GroupNorm):
            channel_counts.add(part.num_channels)
    return output.shape[1] not in channel_counts

"""Copying any `nn.Module` and setting its mode, also where torch's own ways fail."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, fx, nn

from oodlib.hardware import devices


def check_is_module(model: object) -> None:
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module; got {type(model).__name__}.")


def dtype_of(model: nn.Module) -> torch.dtype:
    """The type of a model's first weights, which its inputs must have too."""
    types = (weight.dtype for weight in model.parameters() if weight.is_floating_point())
    return next(types, torch.float32)


def exported_rows(model: nn.Module) -> int | None:
    """The batch size that a part of the model was exported for: 0 for any, None if none was."""
    for module in model.modules():
        if isinstance(module, fx.GraphModule):
            example = module.graph.find_nodes(op="placeholder")[0].meta.get("val")
            if example is not None:
                return example.shape[0] if isinstance(example.shape[0], int) else 0
    return None


def hides_layers(model: nn.Module) -> bool:
    """Whether a part of the model is TorchScript or exported, so that hooks cannot read it."""
    is_scripted = any(isinstance(module, torch.jit.ScriptModule) for module in model.modules())
    return is_scripted or exported_rows(model) is not None


def set_mode(model: nn.Module, *, training: bool) -> nn.Module:
    """``model.train(training)``, which an exported model refuses."""
    try:
        model.train(training)
    except NotImplementedError:
        for module in model.modules():
            module.training = training
    return model


@contextmanager
def evaluation_mode(model: nn.Module) -> Iterator[nn.Module]:
    """Put each layer's own mode back after the block."""
    modes = {module: getattr(module, "training", False) for module in model.modules()}
    try:
        yield set_mode(model, training=False)
    finally:
        for module, mode in modes.items():
            module.training = mode


def is_ready(model: nn.Module, device: torch.device) -> bool:
    """Whether the model is as `copied_to` would leave it."""
    tensors = [*model.parameters(), *model.buffers()]
    if device.type == "mps" and not all(t.is_contiguous() for t in tensors if t.ndim == 4):
        return False
    return dtype_of(model).itemsize >= 4 and all(tensor.device == device for tensor in tensors)


def copied_to(model: nn.Module, device: torch.device) -> nn.Module:
    """A copy of the model on `device`, in a type and a layout that are safe there.

    Half precision becomes float32: ODIN's gradients would vanish in it, and Adam's steps overflow.
    """
    # deepcopy refuses a computed tensor, such as the weight of weight_norm or a kept activation.
    computed = {
        id(value): value.detach()
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        model = copy.deepcopy(model, computed)
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"This needs a copy of the model, but deepcopy fails: {error}") from error
    for weight in model.parameters():
        if not weight.is_leaf:  # TorchScript's copies lead back to the caller's weights
            weight.detach_().requires_grad_()
    if device.type == "mps":
        model.float().to(memory_format=devices.layout(device))  # type: ignore[call-overload]
    elif dtype_of(model).itemsize < 4:
        model.float()
    return model.to(device)

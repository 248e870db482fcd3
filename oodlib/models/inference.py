"""Logits and features of any `nn.Module`, in batches, leaving the model as it was."""

import copy
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from oodlib import _checks, _devices
from oodlib.data.samples import Array, as_inputs, to_float
from oodlib.models.network import Network, unwrapped

BATCH_VALUES = 250 * 3 * 32 * 32  # a batch is 250 small images, or fewer large ones
DEEP = 64  # convolutions
LAST = "."  # stands for the input of the last nn.Linear; no layer can have this name


def logits(model: nn.Module, x: Array, *, device: _devices.Device = None) -> Tensor:
    """The model's N x K outputs, on the CPU. Their arg-max is its prediction."""
    outputs, _ = _forward_in_batches(model, x, (), device)
    return outputs


def features(
    model: nn.Module,
    x: Array,
    *,
    layers: Sequence[str] | None = None,
    device: _devices.Device = None,
) -> Tensor:
    """The N x D input of the model's last `nn.Linear`, on the CPU.

    With `layers` (names from ``named_modules``, inside any wrapper), the outputs of those
    layers instead, averaged over space and laid side by side.
    """
    embedded, _ = embed(model, x, layers=layers, device=device)
    return embedded


def embed(
    model: nn.Module,
    x: Array,
    *,
    layers: Sequence[str] | None = None,
    device: _devices.Device = None,
) -> tuple[Tensor, Tensor]:
    """The `features` of `x` and the predicted classes, from one pass through the model."""
    if isinstance(layers, str):
        layers = [layers]
    outputs, by_layer = _forward_in_batches(model, x, layers or None, device)
    return torch.cat(by_layer, dim=1), outputs.argmax(1)


@torch.no_grad()
def _forward_in_batches(
    model: nn.Module, x: Array, layers: Sequence[str] | None, device: _devices.Device
) -> tuple[Tensor, list[Tensor]]:
    """What `forward` gives, for any number of inputs, on the CPU."""
    x = as_inputs(x)
    device = _devices.choose(device)
    logit_batches = []
    feature_batches = []
    with evaluating(model, device) as model:
        for batch in x.split(model_batch_size(model, x, device)):
            outputs, by_layer = forward(model, prepare(batch, device), layers)
            logit_batches.append(outputs.cpu())
            feature_batches.append([layer.cpu() for layer in by_layer])
    by_layer = [torch.cat(batches) for batches in zip(*feature_batches, strict=True)]
    return torch.cat(logit_batches), by_layer


# Running one batch


@contextmanager
def evaluating(model: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """Yield the model in evaluation mode on `device`, and put its mode back afterwards.

    A model that is on another device is copied, not moved.
    """
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module; got {type(model).__name__}.")
    target = torch.empty(0, device=device).device  # "cuda" becomes "cuda:0"
    if any(tensor.device != target for tensor in (*model.parameters(), *model.buffers())):
        model = copy.deepcopy(model).to(device)
    modes = {module: module.training for module in model.modules()}
    try:
        yield model.eval()
    finally:
        for module, mode in modes.items():
            module.training = mode


def batch_size(x: Tensor) -> int:
    """How many inputs of the size of those in `x` to process at once."""
    return max(8, BATCH_VALUES // x[0].numel())


def model_batch_size(model: nn.Module, x: Tensor, device: torch.device) -> int:
    """How many of these inputs to give this model at once.

    A deep network keeps so many activations for its gradient that a CPU is fastest on small
    batches: DenseNet-100 takes a quarter of the time on 16 images at once that it takes on 128.
    """
    convolutions = sum(isinstance(module, nn.Conv2d) for module in model.modules())
    if device.type == "cpu" and convolutions > DEEP:
        return max(8, batch_size(x) // 15)
    return batch_size(x)


def prepare(x: Tensor, device: torch.device) -> Tensor:
    """A batch as models take it: floats on `device`, images stored channels-last for speed."""
    x = to_float(x.to(device))
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


def call(model: nn.Module, x: Tensor) -> Tensor:
    """``model(x)``, with a clear error if the two do not fit."""
    if isinstance(model, Network) and model.input_shape not in (None, tuple(x.shape[1:])):
        raise ValueError(
            f"This network was trained on inputs of shape {model.input_shape}, "
            f"but these have shape {tuple(x.shape[1:])}."
        )
    try:
        # A foreign model may call .view() on its activations, which channels-last breaks.
        output = model(x if isinstance(model, Network) else x.contiguous())
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, AssertionError) as error:  # a transformer asserts its input size
        raise ValueError(f"The model fails on inputs of shape {tuple(x.shape)}: {error}") from error
    if not isinstance(output, Tensor) or output.ndim != 2:
        returned = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise ValueError(f"The model must return N x K logits; it returned {returned}.")
    if x.requires_grad and torch.is_grad_enabled() and not output.requires_grad:
        raise ValueError("The model gives no gradient for its input. Does it use torch.no_grad?")
    return output


def forward(
    model: nn.Module, x: Tensor, layers: Sequence[str] | None = None
) -> tuple[Tensor, list[Tensor]]:
    """The logits and the features of one prepared batch, in one differentiable pass.

    Features are the input of the last `nn.Linear` to run or, with `layers`, the output of each
    named layer averaged over space.
    """
    result = _shared_pass(model, x, layers or ())
    if layers is None:
        if LAST not in result.features:
            raise ValueError("The model ran no nn.Linear. Name its feature layer with layers=.")
        return result.logits, [result.features[LAST]]
    never_run = [name for name in layers if name not in result.features]
    if never_run:
        raise ValueError(f"The model's forward pass never runs {', '.join(never_run)}.")
    return result.logits, [result.features[name] for name in layers]


# Reading features with hooks


@dataclass(frozen=True)
class _Pass:
    """What one batch gave: the logits, and the features by the name of their layer or `LAST`."""

    logits: Tensor
    features: dict[str, Tensor]

    def detach(self) -> "_Pass":
        detached = {name: tensor.detach() for name, tensor in self.features.items()}
        return _Pass(self.logits.detach(), detached)

    def clone(self) -> "_Pass":
        cloned = {name: tensor.clone() for name, tensor in self.features.items()}
        return _Pass(self.logits.clone(), cloned)


def pooled(activation: Tensor) -> Tensor:
    """A layer's output as N x D features, averaged over any positions or tokens."""
    if activation.ndim == 3:  # a transformer's N x tokens x D
        return activation.mean(1)
    if activation.ndim > 3:  # a convolution's N x D x H x W
        return activation.flatten(2).mean(2)
    return activation


def _hooked_pass(model: nn.Module, x: Tensor, layers: Sequence[str]) -> _Pass:
    """Run the model, with hooks on the named layers and on every `nn.Linear`."""
    modules = dict(unwrapped(model).named_modules())
    captured: dict[str, Tensor] = {}

    def keep_input(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if inputs:
            captured[LAST] = pooled(inputs[0])  # each nn.Linear overwrites the one before

    def keep_output(name: str, module: nn.Module, inputs: object, output: Tensor) -> None:
        if not isinstance(output, Tensor):
            raise ValueError(f"Layer {name!r} returns {type(output).__name__}, not a tensor.")
        captured[name] = pooled(output).clone()  # a later in-place ReLU must not change it

    with ExitStack() as hooks:
        for module in modules.values():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(keep_input))
        for name in layers:
            if name not in modules:
                outer_layers = [known for known in modules if known.count(".") < 2]
                raise _checks.unknown("layer", name, outer_layers)
            hooks.enter_context(modules[name].register_forward_hook(partial(keep_output, name)))
        return _Pass(call(model, x), captured)


# Sharing passes between detectors

_PASSES: ContextVar[dict[tuple, _Pass] | None] = ContextVar("passes", default=None)


@contextmanager
def shared_passes() -> Iterator[None]:
    """Inside the block, a model runs once on a batch, however many detectors read the result.

    Logits and features are kept until the block ends, so do not change a model's weights in it.
    A pass that needs gradients is kept but cannot be reused: let ODIN go before the others.
    """
    token = _PASSES.set({})
    try:
        yield
    finally:
        _PASSES.reset(token)


def _shared_pass(model: nn.Module, x: Tensor, layers: Sequence[str]) -> _Pass:
    """An earlier pass, if `shared_passes` has one that serves, or else a new one."""
    passes = _PASSES.get()
    if passes is None or model.training:
        return _hooked_pass(model, x, layers)

    key = (model, x.shape, _digest(x))
    has_the_layers = key in passes and all(name in passes[key].features for name in layers)
    if has_the_layers and not torch.is_grad_enabled():
        result = passes[key]
    else:
        result = _hooked_pass(model, x, layers)
        passes[key] = result.detach()
    return result.clone()  # the caller may change it in place


def _digest(x: Tensor) -> bytes:
    """A hash of a prepared batch's values."""
    values = x.detach()
    if values.ndim == 4:
        values = values.permute(0, 2, 3, 1)  # the order in which they lie in memory: no copy
    return hashlib.sha256(values.cpu().contiguous().numpy().data).digest()

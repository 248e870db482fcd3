"""Logits and features of any `nn.Module`, in batches, leaving the model as it was."""

import copy
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial

import torch
from torch import Tensor, nn

from oodlib import _checks, _devices
from oodlib.data.samples import Array, as_inputs, to_float
from oodlib.models.network import Network, Normalized

BATCH_VALUES = 250 * 3 * 32 * 32  # a batch is 250 small images, or fewer large ones
LAST = "."  # no layer can have this name
_PASSES: ContextVar[dict | None] = ContextVar("passes", default=None)


@contextmanager
def evaluating(model: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """Yield the model in evaluation mode on `device`; the caller's ends as it began."""
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module; got {type(model).__name__}.")
    target = torch.empty(0, device=device).device  # "cuda" becomes "cuda:0"
    if any(t.device != target for t in (*model.parameters(), *model.buffers())):
        model = copy.deepcopy(model).to(device)
    modes = {module: module.training for module in model.modules()}
    try:
        yield model.eval()
    finally:
        for module, mode in modes.items():
            module.training = mode


def batch_size(x: Tensor) -> int:
    """How many such inputs to process at once."""
    return max(8, BATCH_VALUES // x[0].numel())


def prepare(x: Tensor, device: torch.device) -> Tensor:
    """A batch as models take it: floats on `device`, images stored channels-last for speed."""
    x = to_float(x.to(device))
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


def check_fit(model: nn.Module, x: Tensor) -> None:
    """Refuse inputs of another shape than the one that a network was trained on."""
    if isinstance(model, Network) and model.input_shape not in (None, tuple(x.shape[1:])):
        raise ValueError(
            f"This network was trained on inputs of shape {model.input_shape}, "
            f"but these have shape {tuple(x.shape[1:])}."
        )


def call(model: nn.Module, x: Tensor) -> Tensor:
    """``model(x)``, with a clear error if the two do not fit."""
    check_fit(model, x)
    try:
        # A foreign model may call .view() on its activations, which channels-last breaks.
        output = model(x if isinstance(model, Network) else x.contiguous())
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, AssertionError) as error:  # a transformer asserts its input size
        raise ValueError(f"The model fails on inputs of shape {tuple(x.shape)}: {error}") from error
    if not isinstance(output, Tensor) or output.ndim != 2:
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise ValueError(f"The model must return N x K logits; it returned {found}.")
    if x.requires_grad and torch.is_grad_enabled() and not output.requires_grad:
        raise ValueError("The model gives no gradient for its input. Does it use torch.no_grad?")
    return output


def _pooled(activation: Tensor) -> Tensor:
    if activation.ndim == 3:  # a transformer's N x tokens x D
        return activation.mean(1)
    return activation.flatten(2).mean(2) if activation.ndim > 3 else activation


def _activations(
    model: nn.Module, x: Tensor, layers: Sequence[str]
) -> tuple[Tensor, dict[str, Tensor]]:
    """The logits, the named layers' features and, under `LAST`, the last `nn.Linear`'s input."""
    modules = dict((model.body if isinstance(model, Normalized) else model).named_modules())
    seen: dict[str, Tensor] = {}

    def keep_input(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if inputs:
            seen[LAST] = _pooled(inputs[0])

    def keep_output(name: str, module: nn.Module, inputs: object, out: Tensor) -> None:
        if not isinstance(out, Tensor):
            raise ValueError(f"Layer {name!r} returns {type(out).__name__}, not a tensor.")
        seen[name] = _pooled(out).clone()  # a later in-place ReLU must not change it

    with ExitStack() as hooks:
        for module in modules.values():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(keep_input))
        for name in layers:
            if name not in modules:
                raise _checks.unknown("layer", name, [n for n in modules if 0 <= n.count(".") < 2])
            hooks.enter_context(modules[name].register_forward_hook(partial(keep_output, name)))
        return call(model, x), seen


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


def _shared(model: nn.Module, x: Tensor, layers: Sequence[str]) -> tuple[Tensor, dict[str, Tensor]]:
    """`_activations`, from an earlier pass where `shared_passes` has one."""
    passes = _PASSES.get()
    if passes is None or model.training:
        return _activations(model, x, layers)
    values = x.detach().permute(0, 2, 3, 1) if x.ndim == 4 else x.detach()  # as they lie in memory
    key = model, x.shape, hashlib.sha256(values.cpu().contiguous().numpy().data).digest()
    if key in passes and not torch.is_grad_enabled() and passes[key][1].keys() >= set(layers):
        output, seen = passes[key]
    else:
        output, seen = _activations(model, x, layers)
        passes[key] = output.detach(), {name: f.detach() for name, f in seen.items()}
    return output.clone(), {name: f.clone() for name, f in seen.items()}


def forward(
    model: nn.Module, x: Tensor, layers: Sequence[str] | None = None
) -> tuple[Tensor, list[Tensor]]:
    """The logits and the features of one prepared batch, in one differentiable pass.

    Features are the input of the last `nn.Linear` to run or, with `layers`, the output of each
    named layer averaged over space.
    """
    output, seen = _shared(model, x, layers or ())
    if layers is None:
        if LAST not in seen:
            raise ValueError("The model ran no nn.Linear. Name its feature layer with layers=.")
        return output, [seen[LAST]]
    if idle := [name for name in layers if name not in seen]:
        raise ValueError(f"The model's forward pass never runs {', '.join(idle)}.")
    return output, [seen[name] for name in layers]


@torch.no_grad()
def _run(
    model: nn.Module, x: Array, layers: Sequence[str] | None, device: _devices.Device
) -> list[Tensor]:
    x, device = as_inputs(x), _devices.choose(device)
    results = []
    with evaluating(model, device) as model:
        for batch in x.split(batch_size(x)):
            output, found = forward(model, prepare(batch, device), layers)
            results.append([output.cpu(), *(f.cpu() for f in found)])
    return [torch.cat(parts) for parts in zip(*results, strict=True)]


def logits(model: nn.Module, x: Array, *, device: _devices.Device = None) -> Tensor:
    """The model's N x K outputs, on the CPU. Their arg-max is its prediction."""
    return _run(model, x, (), device)[0]


def embed(
    model: nn.Module,
    x: Array,
    *,
    layers: Sequence[str] | None = None,
    device: _devices.Device = None,
) -> tuple[Tensor, Tensor]:
    """The `features` of `x` and the predicted classes, from one pass through the model."""
    layers = [layers] if isinstance(layers, str) else layers
    output, *found = _run(model, x, layers or None, device)
    return torch.cat(found, dim=1), output.argmax(1)


def features(
    model: nn.Module,
    x: Array,
    *,
    layers: Sequence[str] | None = None,
    device: _devices.Device = None,
) -> Tensor:
    """N x D features, on the CPU: the input of the model's last `nn.Linear`.

    With `layers` (names from ``named_modules``, inside any wrapper), the outputs of those
    layers instead, averaged over space and laid side by side.
    """
    return embed(model, x, layers=layers, device=device)[0]

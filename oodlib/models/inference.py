"""Logits and features of any `nn.Module`, in batches, leaving the model as it was."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data import streams
from oodlib.data.samples import to_float
from oodlib.data.streams import Inputs, Stream
from oodlib.hardware import batching, devices
from oodlib.models import sharing
from oodlib.models.hub import Pretrained
from oodlib.models.network import Network, unwrapped
from oodlib.models.outputs import (
    NO_HEAD,
    as_embedding,
    is_headless,
    layer_features,
    pooled,
)
from oodlib.models.unpacking import as_logits

T = TypeVar("T")
BATCH_VALUES = 250 * 3 * 32 * 32  # on a CPU, a batch is 250 small images, or fewer large ones
DEEP = 64  # convolutions
PASSES_HELD = 8  # a GPU leaves room for so many; a step against Mahalanobis holds up to six
MAX_GPU_BATCH = 4096
PRETRAINED_BATCH = 8  # on a CPU; such a model enlarges small images, so their size says nothing
LAST = "."  # stands for the input of the last nn.Linear; no layer can have this name
SCRIPTED = (
    "TorchScript hides a model's layers, so only detectors that read logits can use it. "
    "For the others, give the nn.Module that it was made from."
)


def logits(model: nn.Module, x: Inputs, *, device: devices.Device = None) -> Tensor:
    """The model's N x K outputs, on the CPU. Their arg-max is its prediction."""
    check_has_head(model)
    outputs, _ = _forward_in_batches(model, x, (), device)
    return outputs


def features(
    model: nn.Module,
    x: Inputs,
    *,
    layers: Sequence[str] | None = None,
    device: devices.Device = None,
) -> Tensor:
    """The N x D input of the model's last `nn.Linear`, or a backbone's embedding, on the CPU.

    With `layers` (names from ``named_modules``, inside any wrapper), the outputs of those
    layers instead, averaged over space and laid side by side.
    """
    _, by_layer = _forward_in_batches(model, x, _as_names(layers), device, keep_logits=False)
    return torch.cat(by_layer, dim=1)


def embed(
    model: nn.Module,
    x: Inputs,
    *,
    layers: Sequence[str] | None = None,
    device: devices.Device = None,
) -> tuple[Tensor, Tensor]:
    """The `features` of `x` and the predicted classes, from one pass through the model."""
    check_has_head(model)
    outputs, by_layer = _forward_in_batches(model, x, _as_names(layers), device)
    return torch.cat(by_layer, dim=1), outputs.argmax(1)


def _as_names(layers: Sequence[str] | None) -> Sequence[str] | None:
    return [layers] if isinstance(layers, str) else layers or None


def check_has_head(model: nn.Module) -> None:
    """Refuse a backbone where logits are needed."""
    if isinstance(model, nn.Module) and is_headless(model):
        raise ValueError(f"This needs a classifier, and the model is a backbone: {NO_HEAD}.")


@torch.no_grad()
def _forward_in_batches(
    model: nn.Module,
    x: Inputs,
    layers: Sequence[str] | None,
    device: devices.Device,
    *,
    keep_logits: bool = True,
) -> tuple[Tensor, list[Tensor]]:
    """What `forward` gives, for any number of inputs, on the CPU."""
    x = streams.opened(x)
    device = devices.choose(device)
    with evaluating(model, device) as model:

        def run(batch: Tensor) -> list[Tensor]:
            outputs, by_layer = forward(model, batch, layers)
            if not keep_logits:
                outputs = outputs[:, :0]
            # Copies, as a view of the class token would keep all the other tokens in memory.
            return [tensor.to("cpu", copy=True) for tensor in (outputs, *by_layer)]

        by_batch = over_batches(run, model, x, device=device)
    outputs, *by_layer = [torch.cat(batches) for batches in zip(*by_batch, strict=True)]
    return outputs, by_layer


# Putting a model on a device


@contextmanager
def evaluating(model: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """Yield the model in evaluation mode on `device`, and put its mode back afterwards.

    A model that is on another device is copied, not moved. The block's arithmetic is `exact`.
    """
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module; got {type(model).__name__}.")
    device = torch.empty(0, device=device).device  # "cuda" becomes "cuda:0"
    if not _is_ready(model, device):
        shared = sharing.SHARED.get()
        copies = shared.copies if shared else {}
        if (model, device) not in copies:
            copies[model, device] = copied_to(model, device)
        model = copies[model, device]
    modes = {module: getattr(module, "training", False) for module in model.modules()}
    try:
        with devices.exact(device):
            yield model.eval()
    finally:
        for module, mode in modes.items():
            module.training = mode


def _is_ready(model: nn.Module, device: torch.device) -> bool:
    """Whether the model is on `device`, in a layout that is safe there."""
    tensors = [*model.parameters(), *model.buffers()]
    if device.type == "mps" and not all(t.is_contiguous() for t in tensors if t.ndim == 4):
        return False
    return all(tensor.device == device for tensor in tensors)


def copied_to(model: nn.Module, device: torch.device) -> nn.Module:
    """A copy of the model on `device`, in a layout that is safe there."""
    model = copy.deepcopy(model).to(device)
    if device.type == "mps":
        model.to(memory_format=devices.layout(device))  # type: ignore[call-overload]
    return model


# Cutting inputs into batches


def over_batches(
    work: Callable[..., T],
    model: nn.Module,
    x: Tensor | Stream,
    *others: Tensor,
    device: torch.device,
) -> list[T]:
    """`work` on each prepared batch of `x`, and the same rows of any `others`, such as labels.

    The batches are sized for `model`, which comes from `evaluating`. A stream has no `others`.
    """
    if isinstance(x, Stream):
        return [result for part in x for result in over_batches(work, model, part, device=device)]

    def on_device(inputs: Tensor, *other_rows: Tensor) -> T:
        batch = prepare(inputs, device)
        sharing.note_copy(batch, of=inputs)
        return work(batch, *other_rows)

    return batching.in_batches(on_device, [x, *others], model_batch_size(model, x, device))


def batch_size(x: Tensor) -> int:
    """How many inputs of the size of those in `x` to process at once."""
    return max(8, BATCH_VALUES // x[0].numel())


def model_batch_size(model: nn.Module, x: Tensor, device: torch.device) -> int:
    """How many of these inputs to give at once to this model, which comes from `evaluating`.

    A GPU gets as many as its memory has room for. A CPU is fastest on small batches if the network
    is deep: DenseNet-100 takes a quarter of the time on 16 images at once that it takes on 128.
    """
    if device.type != "cpu":
        room = devices.memory(device) // (PASSES_HELD * _activation_bytes(model, x, device))
        return max(1, min(room, MAX_GPU_BATCH))
    if isinstance(model, Pretrained):
        return PRETRAINED_BATCH
    convolutions = sum(isinstance(module, nn.Conv2d) for module in model.modules())
    if convolutions > DEEP:
        return max(8, batch_size(x) // 15)
    return batch_size(x)


_ACTIVATION_BYTES: WeakKeyDictionary[nn.Module, dict[torch.Size, int]] = WeakKeyDictionary()


@torch.no_grad()
def _activation_bytes(model: nn.Module, x: Tensor, device: torch.device) -> int:
    """The memory that one input takes, with what each of the model's layers makes of it."""
    by_shape = _ACTIVATION_BYTES.setdefault(model, {})
    shape = x.shape[1:]
    if shape not in by_shape:
        few = prepare(x[:2], device)
        sizes = [few.nbytes]

        def note(module: nn.Module, inputs: object, output: object) -> None:
            if isinstance(output, Tensor):
                sizes.append(output.nbytes)

        with ExitStack() as hooks:
            for module in model.modules():
                if is_scripted(module):  # it takes no hooks, so guess from a deep network
                    sizes[0] = 500 * few.nbytes
                elif not list(module.children()):
                    hooks.enter_context(module.register_forward_hook(note))
            output_of(model, few)
        by_shape[shape] = sum(sizes) // len(few)
    return by_shape[shape]


# Running one batch


def prepare(x: Tensor, device: torch.device) -> Tensor:
    """A batch as models take it: floats on `device`, and images in that device's layout."""
    x = to_float(x.to(device))
    if x.ndim != 4:
        return x
    if device.type == "mps":  # grey images count as contiguous even when they are channels-last
        return x.clone(memory_format=devices.layout(device))
    return x.contiguous(memory_format=devices.layout(device))


def call(model: nn.Module, x: Tensor) -> Tensor:
    """A classifier's N x K logits, with a clear error if the model and `x` do not fit."""
    check_has_head(model)
    return output_of(model, x)


def output_of(model: nn.Module, x: Tensor) -> Tensor:
    """As `call`, but a backbone is allowed too, and gives its embedding."""
    if isinstance(model, Network) and model.input_shape not in (None, tuple(x.shape[1:])):
        raise ValueError(
            f"This network was trained on inputs of shape {model.input_shape}, "
            f"but these have shape {tuple(x.shape[1:])}."
        )
    try:
        # A foreign model may call .view() on its activations, which channels-last breaks.
        output = model(x if isinstance(model, Network) else x.contiguous())
    except (RuntimeError, AssertionError) as error:  # a transformer asserts its input size
        if batching.is_out_of_memory(error):
            raise
        raise ValueError(f"The model fails on inputs of shape {tuple(x.shape)}: {error}") from error
    output = as_embedding(output, model) if is_headless(model) else as_logits(output)
    if len(output) != len(x):
        raise ValueError(
            f"The model must return N x K logits; it gave {len(output)} rows for {len(x)}."
        )
    if x.requires_grad and torch.is_grad_enabled() and not output.requires_grad:
        raise ValueError("The model gives no gradient for its input. Does it use torch.no_grad?")
    return output


def forward(
    model: nn.Module, x: Tensor, layers: Sequence[str] | None = None
) -> tuple[Tensor, list[Tensor]]:
    """The logits and the features of one prepared batch, in one differentiable pass.

    Features are the input of the last `nn.Linear` to run or, with `layers`, the output of each
    named layer averaged over space. A backbone has its embedding for features, and N x 0 logits.
    """
    names = layers or ()
    result = sharing.one_pass(model, x, names, partial(_hooked_pass, model, x, names))
    if layers is None:
        if LAST not in result.features:
            if any(is_scripted(module) for module in model.modules()):
                raise ValueError(SCRIPTED)
            raise ValueError("The model ran no nn.Linear. Name its feature layer with layers=.")
        return result.logits, [result.features[LAST]]
    never_run = [name for name in layers if name not in result.features]
    if never_run:
        raise ValueError(f"The model's forward pass never runs {', '.join(never_run)}.")
    return result.logits, [result.features[name] for name in layers]


# Reading features with hooks


def is_scripted(module: nn.Module) -> bool:
    """Whether a module is TorchScript, which takes no hooks."""
    return isinstance(module, torch.jit.ScriptModule)


def tensor_of(output: object, layer: str) -> Tensor:
    """A layer's output. Those of transformers put it first in a tuple or a dict."""
    if isinstance(output, Mapping):
        output = tuple(output.values())
    if isinstance(output, tuple) and output:
        output = output[0]
    if not isinstance(output, Tensor):
        raise ValueError(f"Layer {layer!r} returns {type(output).__name__}, not a tensor.")
    return output


def _hooked_pass(model: nn.Module, x: Tensor, layers: Sequence[str]) -> sharing.Pass:
    """Run the model, with hooks on the named layers and on every `nn.Linear`."""
    modules = dict(unwrapped(model).named_modules())
    captured: dict[str, Tensor] = {}

    def keep_input(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if inputs:
            # Each nn.Linear overwrites the one before.
            captured[LAST] = pooled(inputs[0], channels_last=True)

    def keep_output(name: str, module: nn.Module, inputs: object, output: object) -> None:
        features = layer_features(tensor_of(output, name), module, model)
        captured[name] = features.clone()  # a later in-place ReLU must not change it

    headless = is_headless(model)
    with ExitStack() as hooks:
        for module in modules.values():
            if isinstance(module, nn.Linear) and not headless:
                hooks.enter_context(module.register_forward_pre_hook(keep_input))
        for name in layers:
            if name not in modules:
                outer_layers = [known for known in modules if known.count(".") < 2]
                raise validate.unknown("layer", name, outer_layers)
            if is_scripted(modules[name]):
                raise ValueError(SCRIPTED)
            hooks.enter_context(modules[name].register_forward_hook(partial(keep_output, name)))
        output = output_of(model, x)
    if headless:
        return sharing.Pass(output[:, :0], captured | {LAST: output.clone()})
    return sharing.Pass(output, captured)

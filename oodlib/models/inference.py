"""Logits and features of any `nn.Module`, in batches, leaving the model as it was."""

from collections.abc import Callable, Iterator, Sequence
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
from oodlib.models import examination, modules, sharing
from oodlib.models.examination import LAST, OUTPUT, Pass
from oodlib.models.hub import Pretrained
from oodlib.models.network import Network, unwrapped
from oodlib.models.outputs import NO_HEAD, is_headless, layer_features, pooled, tensor_of

T = TypeVar("T")
Layers = Sequence[str] | None
BATCH_VALUES = 250 * 3 * 32 * 32  # the most to hold at once: 250 small images, or fewer large ones
DEEP = 64  # convolutions
PASSES_HELD = 8  # a GPU leaves room for so many; a step against Mahalanobis holds up to six
MAX_GPU_BATCH = 4096
HIDDEN = (
    "TorchScript hides a model's layers, as torch.export does, and this needs to read them. "
    "Give the nn.Module that it was made from."
)


def logits(model: nn.Module, x: Inputs, *, device: devices.Device = None) -> Tensor:
    """The model's N x K logits, on the CPU. Their arg-max is its prediction.

    If the model ends in a softmax, a log-softmax or a sigmoid, they are the values before that.
    """
    check_has_head(model)
    return _forward_in_batches(model, x, (), device)[0]


def features(
    model: nn.Module, x: Inputs, *, layers: Layers = None, device: devices.Device = None
) -> Tensor:
    """The N x D input of the model's last `nn.Linear`, or a backbone's embedding, on the CPU.

    With `layers` (names from ``named_modules``, inside any wrapper), the outputs of those
    layers instead, averaged over space and laid side by side.
    """
    _, *by_layer = _forward_in_batches(model, x, layers or None, device)
    return torch.cat(by_layer, dim=1)


def embed(
    model: nn.Module, x: Inputs, *, layers: Layers = None, device: devices.Device = None
) -> tuple[Tensor, Tensor]:
    """The `features` of `x` and the predicted classes, from one pass through the model."""
    check_has_head(model)
    outputs, *by_layer = _forward_in_batches(model, x, layers or None, device)
    return torch.cat(by_layer, dim=1), outputs.argmax(1)


def check_has_head(model: nn.Module) -> None:
    """Refuse a backbone where logits are needed."""
    modules.check_is_module(model)
    if is_headless(model):
        raise ValueError(f"This needs a classifier, and the model is a backbone: {NO_HEAD}.")


@torch.no_grad()
def _forward_in_batches(
    model: nn.Module, x: Inputs, layers: Layers, device: devices.Device
) -> list[Tensor]:
    """The logits and then each layer's features, for any number of inputs, on the CPU."""
    device = devices.choose(device)
    with evaluating(model, device) as model:

        def run(batch: Tensor) -> list[Tensor]:
            outputs, found = forward(model, batch, [layers] if isinstance(layers, str) else layers)
            # Copies, as a view of the class token would keep all the other tokens in memory.
            return [tensor.to("cpu", copy=True) for tensor in (outputs, *found)]

        by_batch = over_batches(run, model, streams.opened(x), device=device)
    return [torch.cat(batches) for batches in zip(*by_batch, strict=True)]


@contextmanager
def evaluating(model: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """Yield the model in evaluation mode on `device`, and put its mode back afterwards.

    A model that is on another device is copied, not moved. The block's arithmetic is `exact`.
    """
    modules.check_is_module(model)
    device = torch.empty(0, device=device).device  # "cuda" becomes "cuda:0"
    if not modules.is_ready(model, device):
        shared = sharing.SHARED.get()
        copies = shared.copies if shared else {}
        if (model, device) not in copies:
            copies[model, device] = modules.copied_to(model, device)
        model = copies[model, device]
    recurrent = device.type != "cpu" and any(isinstance(m, nn.RNNBase) for m in model.modules())
    with devices.exact(device, recurrent=recurrent), modules.evaluation_mode(model):
        yield model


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
        return work(prepare(inputs, device), *other_rows)

    return batching.in_batches(on_device, [x, *others], model_batch_size(model, x, device))


def batch_size(x: Tensor) -> int:
    """How many inputs of the size of those in `x` to process at once."""
    return max(8, BATCH_VALUES // x[0].numel())


def model_batch_size(model: nn.Module, x: Tensor, device: torch.device) -> int:
    """How many of these inputs to give at once to this model, which comes from `evaluating`.

    Every score and attack starts here, so this also refuses a model that is no fixed function.

    A GPU gets as many as its memory has room for. A CPU is fastest on batches that fit its cache:
    DenseNet-100 takes a quarter of the time on 16 images at once that it takes on 128.
    """
    if not isinstance(model, Network):
        flaw = examination.examine(model, prepare(x[:2], device)).flaw
        if flaw:
            raise ValueError(flaw)
    if device.type != "cpu":
        room = devices.memory(device) // (PASSES_HELD * _activation_bytes(model, x, device))
        return max(1, min(room, MAX_GPU_BATCH))
    if isinstance(model, Pretrained):  # it enlarges small images, so their size says nothing
        return 8
    is_deep = sum(isinstance(module, nn.Conv2d) for module in model.modules()) > DEEP
    return max(8, batch_size(x) // (15 if is_deep else 3))


_ACTIVATION_BYTES: WeakKeyDictionary = WeakKeyDictionary()


@torch.no_grad()
def _activation_bytes(model: nn.Module, x: Tensor, device: torch.device) -> int:
    """The memory that one input takes, with what each of the model's layers makes of it."""
    by_shape = _ACTIVATION_BYTES.setdefault(model, {})
    if x.shape[1:] not in by_shape:
        few = prepare(x[:2], device)
        # Where hooks see nothing, allow as much as a deep network takes.
        sizes = [few.nbytes * (500 if modules.hides_layers(model) else 1)]

        def note(module: nn.Module, inputs: object, output: object) -> None:
            if not list(module.children()):
                sizes.append(getattr(output, "nbytes", 0))

        with nn.modules.module.register_module_forward_hook(note):
            output_of(model, few)
        by_shape[x.shape[1:]] = sum(sizes) // len(few)
    return by_shape[x.shape[1:]]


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
    """``model(x)`` for any classifier: the N x K logits of one batch, with their gradient.

    It leaves the model's device and mode as they are, so an objective or an attack can use it.
    """
    check_has_head(model)
    return output_of(model, x)


def output_of(model: nn.Module, x: Tensor) -> Tensor:
    """As `call`, but a backbone is allowed too, and gives its embedding."""
    return _run(model, x, {})[OUTPUT]


def _run(model: nn.Module, x: Tensor, captured: Pass) -> Pass:
    """The model's output, with whatever the caller's hooks have `captured` on the way."""
    with examination.naming_the_shape(x):
        if not isinstance(model, Network):
            result = examination.run(model, x, examination.examine(model, x), captured)
        elif model.input_shape in (None, x.shape[1:]):
            result = {OUTPUT: model(x)} | captured
        else:
            raise ValueError(
                f"This network was trained on inputs of shape {model.input_shape}, "
                f"but these have shape {tuple(x.shape[1:])}."
            )
    if x.requires_grad and torch.is_grad_enabled() and not result[OUTPUT].requires_grad:
        raise ValueError("The model gives no gradient for its input. Does it use torch.no_grad?")
    return result


def forward(model: nn.Module, x: Tensor, layers: Layers = None) -> tuple[Tensor, list[Tensor]]:
    """The logits and the features of one prepared batch, in one differentiable pass.

    Features are the input of the last `nn.Linear` to run or, with `layers`, the output of each
    named layer averaged over space. A backbone has its embedding for features, and N x 0 logits.
    """
    named = layers or ()
    result = sharing.one_pass(model, x, named, partial(_hooked_pass, model, x, named))
    wanted = [LAST] if layers is None else layers
    for name in wanted:
        if name not in result:
            raise _no_such_layer(model, name)
    outputs = result[OUTPUT][:, :0] if is_headless(model) else result[OUTPUT]
    return outputs, [result[name] for name in wanted]


def _no_such_layer(model: nn.Module, name: str) -> ValueError:
    names = dict(unwrapped(model).named_modules())
    if modules.hides_layers(model):
        return ValueError(HIDDEN)
    if name == LAST:
        return ValueError("The model ran no nn.Linear. Name its feature layer with layers=.")
    if name in names:
        return ValueError(f"The model's forward pass never runs {name}.")
    return validate.unknown("layer", name, [known for known in names if known.count(".") < 2])


def _hooked_pass(model: nn.Module, x: Tensor, layers: Sequence[str]) -> Pass:
    """Run the model, with hooks on the named layers and on every `nn.Linear`."""
    captured: Pass = {}

    def keep_input(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if inputs:  # each nn.Linear overwrites the one before
            captured[LAST] = pooled(inputs[0], channels_last=True)

    def keep_output(name: str, module: nn.Module, inputs: object, output: object) -> None:
        features = layer_features(tensor_of(output, name), module, model)
        captured[name] = features.clone()  # a later in-place ReLU must not change it

    with ExitStack() as hooks:
        for name, module in unwrapped(model).named_modules():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(keep_input))
            if name in layers and not isinstance(module, torch.jit.ScriptModule):
                hooks.enter_context(module.register_forward_hook(partial(keep_output, name)))
        return _run(model, x, captured)

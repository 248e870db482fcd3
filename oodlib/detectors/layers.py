"""Choosing the layers of a network to read, and running it only as far as one of them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from torch import Tensor, jit, nn

from oodlib.models.inference import output_of
from oodlib.models.network import unwrapped
from oodlib.models.outputs import is_headless, layer_features, tensor_of

LAYERS = 4  # how many to read in a model that declares none
MAX_FEATURES = 4096  # a wider layer's covariance is too big to estimate

#: For each run of a layer in a forward pass, its name and the number of features that it gave.
Runs = list[tuple[str, int]]


def as_layers(layers: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Layer names as a tuple. None and "last" both mean the input of the last `nn.Linear`."""
    if layers is None or layers == "last":
        return None
    if not layers:
        raise ValueError(f'layers must be "last", or one or more layer names; got {layers!r}.')
    return (layers,) if isinstance(layers, str) else tuple(map(str, layers))


def trace(model: nn.Module, x: Tensor) -> Runs:
    """The layers that give features for `x`, in the order in which they finish.

    Call it through `over_batches`, so that a foreign model has been examined by then.
    """
    runs = []

    def note(name: str, module: nn.Module, inputs: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim > 1 and len(output) == len(x):
            runs.append((name, layer_features(output, module, model).shape[1]))

    with ExitStack() as hooks:
        for name, module in unwrapped(model).named_modules():
            if not isinstance(module, jit.ScriptModule):  # that takes no hooks
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
        output_of(model, x)
    return runs


def default_layers(model: nn.Module, runs: Runs) -> tuple[str, ...] | None:
    """The model's own `feature_layers`, or else four stages spread from its input to its head.

    A backbone that declares none is read at its embedding alone.
    """
    body = unwrapped(model)
    declared = getattr(body, "feature_layers", None)
    if declared:
        return tuple(declared)
    stages = [] if is_headless(model) else _readable_stages(body, runs)
    if not stages:
        return None
    evenly_spread = {round(pick * (len(stages) - 1) / (LAYERS - 1)) for pick in range(LAYERS)}
    return tuple(stages[place] for place in sorted(evenly_spread))


def _readable_stages(body: nn.Module, runs: Runs) -> list[str]:
    """Where to read each stage that has weights, up to the last one, which is the head."""
    stages = set(_stages(body, _depth(body)))
    widths = dict(runs)
    names = [name for name, _ in runs if name in stages]
    has_weights = {name: _depth(body.get_submodule(name)) > 0 for name in names}
    head = max((place for place, name in enumerate(names) if has_weights[name]), default=0)

    readable: list[str] = []
    for name in names[:head]:
        if names.count(name) > 1 or widths[name] > MAX_FEATURES:
            continue
        if has_weights[name]:
            readable.append(name)
        elif readable:
            readable[-1] = name  # read a stage after its normalisation and activation
    return readable


def _depth(module: nn.Module) -> int:
    """The number of weight matrices and filter banks in the module."""
    return sum(weight.ndim > 1 for weight in module.parameters())


def _stages(module: nn.Module, total_depth: int, prefix: str = "") -> Iterator[str]:
    """The names of the module's children. One that only holds stages is replaced by its own."""
    for name, child in module.named_children():
        holds_stages = _depth(child) > total_depth / 2 or isinstance(child, nn.ModuleList)
        if holds_stages and list(child.children()):
            yield from _stages(child, total_depth, f"{prefix}{name}.")
        else:
            yield prefix + name


class _Reached(Exception):
    """Ends a forward pass early."""


def features_at(model: nn.Module, x: Tensor, layer: str, runs: int) -> Tensor:
    """One layer's features, without running the rest. It is read when it has run `runs` times."""
    outputs = []

    def stop(module: nn.Module, inputs: object, output: Tensor) -> None:
        outputs.append(tensor_of(output, layer))
        if len(outputs) == runs:
            raise _Reached

    module = unwrapped(model).get_submodule(layer)
    with module.register_forward_hook(stop), suppress(_Reached):
        output_of(model, x)
    return layer_features(outputs.pop(), module, model)[: len(x)]  # a lone input may be doubled

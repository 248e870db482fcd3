"""Choosing the layers of a network to read, and running it only as far as one of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from torch import Tensor, nn

from oodlib.models.inference import _pooled, call
from oodlib.models.network import Normalized

LAYERS = 4
MAX_FEATURES = 4096  # a wider layer's covariance is too big to estimate


def as_layers(layers: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Layer names as a tuple. None and "last" both mean the input of the last `nn.Linear`."""
    if layers is None or layers == "last":
        return None
    names = (layers,) if isinstance(layers, str) else layers
    if not (isinstance(names, Sequence) and names and all(isinstance(n, str) for n in names)):
        raise ValueError(f'layers must be "last", or one or more layer names; got {layers!r}.')
    return tuple(names)


def _body(model: nn.Module) -> nn.Module:
    return model.body if isinstance(model, Normalized) else model


def trace(model: nn.Module, x: Tensor) -> list[tuple[str, int]]:
    """The layers in the order in which they finish, each with its number of features."""
    order = []

    def note(name: str, module: nn.Module, inputs: object, out: object) -> None:
        if isinstance(out, Tensor) and out.ndim > 1 and len(out) == len(x):
            order.append((name, _pooled(out).shape[1]))

    with ExitStack() as hooks:
        for name, module in _body(model).named_modules():
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        call(model, x)
    return order


def _depth(module: nn.Module) -> int:
    return sum(parameter.ndim > 1 for parameter in module.parameters())


def _stages(module: nn.Module, total: int, prefix: str = "") -> Iterator[str]:
    """The module's children; one that is most of the network, or a mere list, is opened up."""
    for name, child in module.named_children():
        if [*child.children()] and (_depth(child) > total / 2 or isinstance(child, nn.ModuleList)):
            yield from _stages(child, total, f"{prefix}{name}.")
        else:
            yield prefix + name


def default_layers(model: nn.Module, order: list[tuple[str, int]]) -> tuple[str, ...] | None:
    """The model's own `feature_layers`, or else four stages spread from its input to its head."""
    body = _body(model)
    if declared := getattr(body, "feature_layers", None):
        return tuple(declared)
    stages, runs = set(_stages(body, _depth(body))), Counter(name for name, _ in order)
    heads = [i for i, (n, _) in enumerate(order) if _depth(body.get_submodule(n)) and n in stages]
    found: list[str] = []
    for name, width in order[: heads[-1] if heads else 0]:
        if name in stages and runs[name] == 1 and width <= MAX_FEATURES:
            if _depth(body.get_submodule(name)):
                found.append(name)
            elif found:
                found[-1] = name  # read a stage after its normalisation and activation
    picks = {round(i * (len(found) - 1) / (LAYERS - 1)) for i in range(LAYERS)}
    return tuple(found[i] for i in sorted(picks)) if found else None


class _Reached(Exception):
    """Ends a forward pass early."""


def features_at(model: nn.Module, x: Tensor, layer: str, runs: int) -> Tensor:
    """One layer's features, without running the rest. It is read when it has run `runs` times."""
    seen = []

    def stop(module: nn.Module, inputs: object, out: Tensor) -> None:
        seen.append(out)
        if len(seen) == runs:
            raise _Reached

    with _body(model).get_submodule(layer).register_forward_hook(stop), suppress(_Reached):
        call(model, x)
    return _pooled(seen.pop())

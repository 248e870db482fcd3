"""The key of a call: a hash of its arguments' contents, and of the code that it runs."""

import dataclasses
import hashlib
import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from oodlib import detectors, models
from oodlib.data.samples import Samples
from oodlib.models.saving import describe, fingerprint
from oodlib.store import code


class Foreign(Exception):
    """An argument is, or holds, the user's own code. We could not notice an edit to that."""


def key(function: Callable, *arguments: Any) -> str | None:
    """The key of calling `function`, or None where its result cannot safely be kept."""
    modules: set[str] = set()
    try:
        contents = _contents((function, arguments), modules)
    except Foreign:
        return None
    if edited := code.edited(modules):
        # A notebook may or may not have reloaded the module, so we cannot tell which code runs.
        warnings.warn(
            f"{edited[0]} was edited after oodlib was imported, so the store is not used. "
            "Restart Python to run the new code, and to use the store again.",
            stacklevel=1,
        )
        return None
    text = repr((contents, code.digest(modules)))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _name(definition: Callable, modules: set[str]) -> str:
    """The name of a function or a class of ours, whose module is added to `modules`."""
    if definition.__module__ not in code.SOURCES:
        raise Foreign
    modules.add(definition.__module__)
    return f"{definition.__module__}.{definition.__qualname__}"


def _contents(value: Any, modules: set[str]) -> Any:
    """`value` as plain data. The modules that define its classes are added to `modules`."""
    if isinstance(value, str | int | float | range | None):
        return value
    if isinstance(value, list | tuple):
        return [_contents(item, modules) for item in value]
    if isinstance(value, Mapping):
        return _contents(list(value.items()), modules)
    if isinstance(value, torch.device):
        return value.type
    if isinstance(value, Tensor):
        return fingerprint({"": value})
    if isinstance(value, Samples):
        return value.fingerprint()
    if isinstance(value, nn.Module):
        return _network_contents(value, modules)
    if inspect.isfunction(value) or inspect.isclass(value):
        return _name(value, modules)
    if isinstance(value, detectors.Detector):
        state = {name: item for name, item in sorted(vars(value).items()) if name[0] != "_"}
        return _name(type(value), modules), _contents(state, modules)
    if dataclasses.is_dataclass(value):
        return _name(type(value), modules), _contents(vars(value), modules)
    raise Foreign


def _network_contents(network: nn.Module, modules: set[str]) -> Any:
    """The layers and weights of a network that is made of torch's layers and ours."""
    for layer in network.modules():
        if layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer):
            raise Foreign
        if not type(layer).__module__.startswith("torch.nn."):
            _name(type(layer), modules)
    description = describe(network) if isinstance(network, models.Network) else None
    frozen = [name for name, weight in network.named_parameters() if not weight.requires_grad]
    return _contents(description, modules), frozen, fingerprint(network.state_dict(), str(network))

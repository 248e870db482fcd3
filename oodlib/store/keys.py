"""The key of a call: a hash of its arguments' contents, and of the code that it can run."""

import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from oodlib import detectors, models
from oodlib.data.samples import Samples
from oodlib.models.saving import describe, fingerprint
from oodlib.system import bytecode

NOTEBOOK = "__main__"  # the module of whatever a notebook's cells define
#: A notebook's code may call these and still be kept, as they give the same answer every time.
TRUSTED = ("oodlib", "builtins", "contextlib", "functools", "math", "numpy", "scipy", "torch")
#: These names suggest that it reads a file, which may change.
READERS = {"open", "read", "load", "task", "loadtxt", "genfromtxt", "fromfile", "globals"}
#: A call is kept by the tensors that it is given, so it does not depend on how they were read.
DATA_READERS = ("oodlib.data.loading", "oodlib.data.formats", "oodlib.data.named.downloads")
#: With one of these, a detector may hold state that we do not know of.
STATEFUL = {"__init__", "fit", "learn", "tune", "calibrate"}


class Foreign(Exception):
    """An argument is, or holds, something whose change we could not notice."""


def key(*ingredients: Any) -> str | None:
    """The key of a function and its arguments, or None where its result cannot safely be kept."""
    definitions: list[Any] = []
    try:
        parts = [_contents(ingredients, definitions, strict=True)]
        for definition in definitions:  # the list grows, until it holds all that can be reached
            parts.append(_definition_contents(definition, definitions))
    except Foreign:
        return None
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "oodlib"


def _module_of(value: Any) -> str:
    if inspect.isfunction(value):  # a decorator copies `__module__`, but not the globals
        return value.__globals__.get("__name__", "")
    return value.__name__ if inspect.ismodule(value) else str(value.__module__)


def _contents(value: Any, definitions: list[Any], *, strict: bool) -> Any:
    """`value` as plain data. Our functions and classes, and a notebook's, join `definitions`.

    Whatever else it cannot describe is `Foreign` if `strict`, and otherwise goes by its name.
    """
    inner = functools.partial(_contents, definitions=definitions, strict=strict)
    if isinstance(value, str | bytes | int | float | range | slice | torch.dtype | None):
        return value
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, dict) or (strict and isinstance(value, Mapping)):  # a weak one is a cache
        return inner(list(value.items()))
    if isinstance(value, torch.device):
        return value.type
    if isinstance(value, Tensor | np.ndarray):
        return fingerprint({"": torch.as_tensor(value)})
    if isinstance(value, Samples):
        return inner(Samples), value.fingerprint()
    if isinstance(value, functools.partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, nn.Module):
        return _network_contents(value, definitions)
    if isinstance(value, detectors.Detector):
        state = {name: item for name, item in sorted(vars(value).items()) if name[0] != "_"}
        return inner([type(value), state])
    if inspect.isfunction(value) or inspect.isclass(value):
        module = _module_of(value)
        if module.startswith(DATA_READERS):
            return value.__name__
        if _is_ours(module) or module == NOTEBOOK:
            if value not in definitions:
                definitions.append(value)
            return definitions.index(value)
    elif dataclasses.is_dataclass(value):
        return inner([type(value), vars(value)])
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        is_trusted = not strict or (
            not inspect.ismethod(value) and _module_of(value).partition(".")[0] in TRUSTED
        )
        if is_trusted and hasattr(value, "__wrapped__"):
            return inner(value.__wrapped__)  # torch wraps an optimiser's step anew on its first use
        if is_trusted:
            return getattr(value, "__name__", "")
    if strict and value is not ...:
        raise Foreign
    return type(value).__name__


def _definition_contents(definition: Any, definitions: list[Any]) -> Any:
    """The code of a function or a class, and the values that it refers to."""
    is_ours = _is_ours(_module_of(definition))
    if inspect.isclass(definition):
        members = bytecode.members(definition)
        is_detector = issubclass(definition, detectors.Detector)
        if not is_ours and is_detector and STATEFUL & members.keys():
            raise Foreign
        return definition.__name__, _contents(members, definitions, strict=not is_ours)

    steps = bytecode.text(definition)
    if not is_ours and ("IMPORT_NAME" in steps or READERS.intersection(bytecode.names(definition))):
        raise Foreign
    parts = [steps, definition.__defaults__, definition.__kwdefaults__]
    for name, value in bytecode.references(definition, _is_ours).items():
        is_state = is_ours and isinstance(value, dict | list | set) and not name[-1].isupper()
        if not is_state:  # which changes as the library runs, unlike its CONSTANTS
            parts.append(value)
    return _contents(parts, definitions, strict=not is_ours)


def _network_contents(network: nn.Module, definitions: list[Any]) -> Any:
    """The layers and weights of a network that is made of torch's layers and ours."""
    for layer in network.modules():
        is_known = type(layer).__module__.startswith(("torch.nn.", "oodlib."))
        is_changed = layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer)
        if is_changed or not is_known:
            raise Foreign
    kinds = list(dict.fromkeys(type(layer) for layer in network.modules()))
    description = describe(network) if isinstance(network, models.Network) else None
    frozen = [name for name, weight in network.named_parameters() if not weight.requires_grad]
    weights = fingerprint(network.state_dict(), str(network))
    return _contents([kinds, description, frozen, weights], definitions, strict=True)

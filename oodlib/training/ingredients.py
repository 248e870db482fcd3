"""Describing all that a training depends on, so that a checkpoint serves only its own.

An objective of ours goes by its name and fields, so that its checkpoints outlive an upgrade.
Renaming one, reordering its fields or changing the repr of `Recipe` makes them useless. The user's
own code goes by what it does, too.
"""

import dis
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from torch import Tensor, nn

from oodlib.data.samples import Samples
from oodlib.models.saving import fingerprint
from oodlib.training.objectives import Objective

LIBRARIES = {"oodlib", "torch", "torchvision", "numpy", "scipy", *sys.stdlib_module_names}
Definition = type | FunctionType


def with_own_code(ingredients: tuple) -> list[object]:
    """Each ingredient `described`, and then every class and function of the user's that it uses."""
    own: list[Definition] = []
    parts = [described(ingredient, own) for ingredient in ingredients]
    for definition in own:  # the list grows, until it holds all that can be reached
        parts.append(described(_contents(definition), own))
    return parts


def described(value: Any, own: list[Definition]) -> object:
    """Something whose repr changes with `value`, and not with its place in memory.

    Any class or function of the user's that is met on the way joins `own`.
    """
    definition = value if isinstance(value, Definition) else type(value)
    if definition.__module__.partition(".")[0] not in LIBRARIES and definition not in own:
        own.append(definition)

    if isinstance(value, Samples):
        return value.fingerprint()
    if isinstance(value, Tensor):
        return fingerprint({"": value})
    if isinstance(value, nn.Module):
        return fingerprint(value.state_dict(), str(value))
    if isinstance(value, Objective) or is_dataclass(type(value)):
        return type(value).__name__, described(list(vars(value).values()), own)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return described(list(value.items()), own)
    if isinstance(value, list | tuple):
        return [described(item, own) for item in value]
    if isinstance(value, str | int | float | None):
        return value
    for holder in ("__func__", "fget"):  # of a static, class or bound method; of a property
        if hasattr(value, holder):
            return described(getattr(value, holder), own)
    return definition.__name__


def _contents(definition: Definition) -> object:
    """A class's bases, methods and constants; or a function's steps and the values it holds."""
    if isinstance(definition, type):
        members = {name: item for name, item in vars(definition).items() if name[:2] != "__"}
        return definition.__bases__, members
    steps = list(_steps(definition.__code__, definition.__globals__))
    enclosed = [cell.cell_contents for cell in definition.__closure__ or ()]
    return steps, enclosed, definition.__defaults__, definition.__kwdefaults__


def _steps(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple]:
    """Each operation and its argument, with the value of any global or attribute of a global."""
    value = None
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            value = namespace.get(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            value = getattr(value, step.argval, None)
        else:
            value = None
        yield step.opname, step.argval, value
        if isinstance(step.argval, CodeType):  # an inner function, or a comprehension
            yield from _steps(step.argval, namespace)

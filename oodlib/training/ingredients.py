"""Describing all that a training depends on, so that a checkpoint serves only its own.

An objective of ours goes by its name and fields, so that its checkpoints outlive an upgrade.
Renaming one, reordering its fields or changing the repr of `Recipe` makes them useless. The user's
own code goes by what it does, too.
"""

import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import is_dataclass
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor, nn

from oodlib.data.samples import Samples
from oodlib.models.saving import fingerprint
from oodlib.system import bytecode
from oodlib.training.objectives import Objective

LIBRARIES = {"oodlib", "torch", "torchvision", "numpy", "scipy", *sys.stdlib_module_names}
Definition = type | FunctionType


def with_own_code(ingredients: tuple, text: Callable = bytecode.text) -> list[object]:
    """Each ingredient `described`, and then every class and function of the user's that it uses.

    `text` says what a function does.
    """
    own: list[Definition] = []
    parts = [described(ingredient, own) for ingredient in ingredients]
    for definition in own:  # the list grows, until it holds all that can be reached
        parts.append(described(_contents(definition, text), own))
    return parts


def described(value: Any, own: list[Definition]) -> object:
    """Something whose repr changes with `value`, and not with its place in memory.

    Any class or function of the user's that is met on the way joins `own`.
    """
    definition = value if isinstance(value, Definition) else type(value)
    if _is_users(definition.__module__) and definition not in own:
        own.append(definition)

    if isinstance(value, Samples):
        return value.fingerprint()
    if isinstance(value, Tensor):
        return fingerprint({"": value})
    if isinstance(value, nn.Module):
        return fingerprint(value.state_dict(), str(value))
    is_own_object = type(value) in own and hasattr(value, "__dict__")
    has_fields = isinstance(value, Objective | SimpleNamespace | Namespace) or is_own_object
    if has_fields or is_dataclass(type(value)):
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


def _contents(definition: Definition, text: Callable) -> object:
    """A class's bases, methods and constants; or a function's steps and the values it holds."""
    if isinstance(definition, type):
        return bytecode.members(definition)
    used = bytecode.references(definition, _is_users)
    return text(definition), used, definition.__defaults__, definition.__kwdefaults__


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in LIBRARIES

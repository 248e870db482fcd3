"""What a function or a class is made of, so that a hash can follow the code that a call runs.

It is read from the running code, so it is right for a notebook's cells too, and it ignores
comments, docstrings and whatever else stands in the same file.
"""

import dis
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any


def members(definition: type) -> dict[str, Any]:
    """A class's bases, methods and constants."""
    found = {"__bases__": definition.__bases__}
    for name, member in vars(definition).items():
        for holder in ("fget", "__func__", "func"):  # of a property, or a static or cached method
            if inspect.ismethoddescriptor(member) or isinstance(member, property):
                member = getattr(member, holder, member)
        if inspect.isfunction(member) or not name.startswith("__"):
            found[name] = member
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@cache
def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """Each operation of some code and of the functions inside it, with its argument."""
    steps = []
    for inner in _nested(code):
        for step in dis.get_instructions(inner):
            argument = step.argval
            if isinstance(argument, frozenset):  # its order differs from process to process
                argument = sorted(map(repr, argument))
            steps.append((step.opname, None if isinstance(argument, CodeType) else argument))
    return steps


def text(function: FunctionType) -> str:
    """What a function does, as text."""
    return repr(_instructions(function.__code__))


def names(function: FunctionType) -> list[str]:
    """Every global, attribute and import that a function mentions."""
    return sorted({name for inner in _nested(function.__code__) for name in inner.co_names})


def references(function: FunctionType, follow: Callable[[str], bool]) -> dict[str, Any]:
    """The values outside a function that it uses.

    Of a module whose name we are to `follow`, they include those members that it mentions.
    """
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    used = {name: cell.cell_contents for name, cell in cells}
    for operation, name in _instructions(function.__code__):
        if operation == "LOAD_GLOBAL" and name in function.__globals__:
            used[name] = function.__globals__[name]
        if operation == "IMPORT_NAME" and name.startswith("oodlib"):
            used[name] = import_module(name)

    mentioned = names(function)
    modules = [value for value in used.values() if isinstance(value, ModuleType)]
    for module in modules:  # the list grows, as a module may be reached through another
        for name in mentioned:
            if follow(module.__name__) and name in vars(module):
                value = vars(module)[name]
                if not isinstance(value, ModuleType):
                    used[f"{module.__name__}.{name}"] = value
                elif value not in modules:
                    modules.append(value)
    return used

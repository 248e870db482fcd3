"""A detector, a network or an objective as a user describes it: a name or an object, with options.

Text has the form "knn k=10" or "package.module:Name width=8". In Python, `functools.partial` gives
a class its options.
"""

import ast
import functools
import importlib
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from oodlib.arguments import validate
from oodlib.system import own_code

IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")
BEFORE_AN_OPTION = re.compile(r"\s+(?=\w+=)")
FRACTION = re.compile(r"-?\d+/[1-9]\d*")
DECIMAL = re.compile(r"[-+]?(0|[1-9]\d*)?\.?\d*([eE][-+]?\d+)?")
COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[(]*[\])])")


@dataclass(frozen=True, eq=False)
class Spec:
    """Something to build, and the options to build it with.

    No two are equal, so what is made from one is never taken for another's: the user's code may
    have changed in between.

    Attributes:
        target: A name of ours; or the user's class, function or finished object.
        options: Keyword arguments for it.
    """

    target: Any
    options: Mapping[str, Any]

    def __str__(self) -> str:
        """Its name in a table, as "LogitNorm temperature=0.04"."""
        name = self.target
        if not isinstance(name, str):
            name = getattr(name, "__name__", type(name).__name__)
        return " ".join([name, *(_as_typed(*option) for option in self.options.items())])

    def takes(self, argument: str) -> bool:
        """Whether the class or function has an argument of this name."""
        return argument in inspect.signature(self.target).parameters


def _as_typed(option: str, value: Any) -> str:
    is_plain = isinstance(value, str | int | float | list | tuple | None)
    shown = value if is_plain else getattr(value, "__name__", type(value).__name__)
    return f"{option}={shown}"


def read(kind: str, value: Any) -> Spec:
    """Take the options from text or a `functools.partial`, and import any "module:name"."""
    if isinstance(value, Spec):
        return value
    if isinstance(value, functools.partial):
        if value.args:
            raise ValueError(f"Give each option of the {kind} by its name; got {value!r:.80}.")
        return Spec(value.func, value.keywords)
    if not isinstance(value, str):
        return Spec(value, {})

    name, *words = BEFORE_AN_OPTION.split(value.strip())
    if len(name.split()) > 1:
        raise ValueError(f"Write the {kind}'s options as 'name option=10'; got {value!r}.")
    options = {}
    for word in words:
        option, _, text = word.partition("=")
        if option in options:
            raise ValueError(f"The option {option} is given twice in {value!r}.")
        options[option] = _value_of(option, text)
    if ":" not in name:
        return Spec(name, options)
    imported = read(kind, _imported(kind, name))
    return Spec(imported.target, {**imported.options, **options})


def literal(text: str) -> Any:
    """A Python literal, true or false, or a fraction such as 8/255. Anything else stays text.

    So do names that Python would take for numbers, such as 2024_01 and 0x10.
    """
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if FRACTION.fullmatch(text):
        return validate.fraction("It", text)
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    is_a_name = isinstance(value, int | float | complex) and not DECIMAL.fullmatch(text)
    return text if is_a_name else value


def _value_of(option: str, text: str) -> Any:
    """A `literal`, or one word."""
    value = literal(text)
    if value is text and not re.fullmatch(r"[\w./\\:-]+", text):
        raise ValueError(f"Cannot read the value of the option {option}: {text!r}.")
    return value


def _imported(kind: str, path: str) -> Any:
    """What "package.module:name" stands for. The module may be in the current folder."""
    if not IMPORT_PATH.fullmatch(path):
        raise ValueError(f"Name your {kind} as module:name, with no folder; got {path!r}.")
    module, _, name = path.partition(":")
    try:
        with own_code.importable():
            return getattr(importlib.import_module(module), name)
    except Exception as error:  # the user's code may raise anything
        hint = " Leave out the .py." if module.endswith(".py") else ""
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"Cannot import the {kind} {path}: {cause}.{hint}") from error


def check_options(spec: Spec, supplied: Collection[str]) -> None:
    """Refuse an option that the target does not take, and the lack of one that it needs.

    `supplied` names the arguments that oodlib passes by itself.
    """
    name = Spec(spec.target, {})
    for option in spec.options:
        if option in supplied:
            raise ValueError(f"{option} is no option of {name}: the run supplies it.")

    parameters = inspect.signature(spec.target).parameters.values()
    by_name = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    offered = {one.name: one.default for one in by_name if one.name not in supplied}
    if not any(one.kind is one.VAR_KEYWORD for one in parameters):
        validate.all_known(f"{name} option", spec.options, list(offered) or ["none"])
    for option, default in offered.items():
        if default is inspect.Parameter.empty and option not in spec.options:
            raise ValueError(f"{name} needs a value for its option {option}.")
        value = spec.options.get(option)
        if isinstance(value, str) and isinstance(default, int | float):  # "no" would count as true
            wanted = "true or false" if isinstance(default, bool) else "a number"
            raise ValueError(f"The {name} option {option} must be {wanted}; got {value!r}.")


def check_names_differ(kind: str, names: Collection[str]) -> None:
    """Refuse two things whose rows could not be told apart."""
    if len(set(names)) < len(names):
        raise ValueError(f"Each {kind} needs a name of its own; got {', '.join(names)}.")

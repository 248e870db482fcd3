"""Reading a setting from the text that a command line or papermill delivers."""

import ast
import re
import typing
from dataclasses import fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

from oodlib.arguments import specs, validate
from oodlib.detectors import methods
from oodlib.experiments.lab import objectives
from oodlib.experiments.lab.settings import Settings
from oodlib.models import descriptions

FIELDS = {field.name: field for field in fields(Settings)}
TYPES = typing.get_type_hints(Settings)
TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
COMMA = re.compile(",")
LONGEST_PATH = 250  # asking whether a longer file name exists is an error on some systems


def is_none(value: object) -> bool:
    """Whether a parameter asks for the profile's value."""
    return value is None or (isinstance(value, str) and value.strip() in ("None", "null"))


def parse(name: str, value: Any) -> Any:
    """The value of a setting in its own type, checked: "8/255" is a float, "[1,2]" a tuple."""
    if name not in FIELDS:
        raise validate.unknown("parameter", name, FIELDS)
    if name in ("methods", "baselines"):
        choices = tuple(dict.fromkeys(map(methods.parse, _items_with_options(value))))
        specs.check_names_differ("detector", [methods.name_of(one) for one in choices])
        return choices
    if name == "objective":
        losses = tuple(map(objectives.parse, _items_with_options(value)))
        specs.check_names_differ("objective", [str(loss) for loss in losses])
        return losses
    if name in ("network", "second_network"):
        return descriptions.parse(value)

    kind = TYPES[name]
    if isinstance(kind, UnionType):  # such as float | None
        if is_none(value):
            return None
        kind = next(option for option in typing.get_args(kind) if option is not NoneType)
    if typing.get_origin(kind) is not tuple:
        return _parse_one(name, kind, value)

    item_kind = typing.get_args(kind)[0]
    items = tuple(dict.fromkeys(_parse_one(name, item_kind, item) for item in _items(value)))
    if not items and FIELDS[name].default:
        raise ValueError(f"{name} needs at least one value.")
    return items


def as_plain(value: Any) -> Any:
    """A setting's value as JSON holds it. The user's own code is given by its name."""
    if isinstance(value, tuple):
        return [as_plain(item) for item in value]
    if isinstance(value, type | methods.Variant):
        return methods.name_of(value)
    return str(value) if isinstance(value, specs.Spec) else value


def _items_with_options(value: Any) -> list:
    """`_items`, where an option may be a list itself, as in "msp, odin epsilon=[0, 0.001]"."""
    return _items(value, specs.COMMA_OUTSIDE_BRACKETS)


def _items(value: Any, separator: re.Pattern[str] = COMMA) -> list:
    """The items of a list, or of text such as "[1, 2]" or "a,b". Anything else is one item."""
    if isinstance(value, list | tuple | range):
        return list(value)
    if not isinstance(value, str):
        return [value]
    text = value.strip()
    if 0 < len(text) < LONGEST_PATH and Path(text).exists():  # a path may hold commas and brackets
        return [text]
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
        if "\\" not in text:  # in a Windows path, a backslash is no escape
            try:
                return list(ast.literal_eval(f"[{text}]"))
            except (ValueError, SyntaxError):
                pass  # names without quotes
    return [_unquoted(item.strip()) for item in separator.split(text) if item.strip()]


def _unquoted(item: str) -> str:
    """The item without the quotes around it. Those of its last option stay."""
    ends_in_a_quoted_option = re.fullmatch(r"""\w.*=(['"]).*\1""", item)
    return item if ends_in_a_quoted_option else item.strip("'\"")


def _parse_one(name: str, kind: type, value: Any) -> Any:
    if typing.get_origin(kind) is typing.Literal:
        validate.all_known(name, [value], typing.get_args(kind))
        return value
    if kind is str:
        if isinstance(value, bool | list | tuple | dict):
            raise ValueError(f"{name} must be a name or a path; got {value!r}.")
        return str(value)
    if kind is bool:
        word = str(value).strip().lower()
        if word not in TRUTH_VALUES:
            raise ValueError(f"{name} must be true or false; got {value!r}.")
        return TRUTH_VALUES[word]

    if isinstance(value, str):
        value = validate.fraction(name, value)
    limits = FIELDS[name].metadata
    if kind is int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        validate.whole(name, value, limits["low"])
    return kind(validate.number(name, value, **limits))

"""The settings of a run, and reading them from the text that a command line delivers."""

import ast
import math
import typing
from dataclasses import dataclass, field, fields
from fractions import Fraction
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

from oodlib import _checks
from oodlib.experiments.methods import Choice
from oodlib.experiments.methods import parse as parse_method


def _number(default: Any, low: float, high: float = math.inf, *, above: bool = False) -> Any:
    return field(default=default, metadata={"low": low, "high": high, "above": above})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that a profile or a notebook parameter can set. See the book's Re-running page."""

    task: str = "moons"
    seed: int = _number(0, 0, 2**31)
    device: str = "auto"
    network: str = "mlp"
    recipe: str = ""
    tuning_recipe: str = ""
    size: int = _number(32, 8)
    paper_sound: bool = False
    epochs: float | None = _number(None, 0, above=True)
    from_scratch: bool = False
    tuning_rate: float | None = _number(None, 0, above=True)
    tuning_steps: int = _number(120, 1)
    outliers: tuple[str, ...] = ()
    test_sets: tuple[str, ...] = ()
    outlier_weight: float = _number(1.0, 0)
    outlier_ratio: float = _number(0.2, 0, above=True)
    outlier_samples: int = _number(10_000, 1)
    test_samples: int = _number(10_000, 1)
    resamples: int = _number(500, 2)
    epsilon: float = _number(8 / 255, 0, 1)
    attack_samples: int = _number(1000, 1)
    only: tuple[str, ...] = ()

    # Abbasi et al.
    noise: float = _number(0.1, 0)
    reference_samples: int = _number(10_000, 1)
    k: int = _number(4, 1)
    k_values: tuple[int, ...] = _number((2, 4, 8, 16, 32, 64), 1)
    standardize: bool = True
    gap_weight: float = _number(1.0, 0, above=True)
    alpha_count: int = _number(10, 1)
    judge_sets: tuple[str, ...] = ()
    composed_samples: int = _number(4000, 1)
    skip_share: float = _number(0.25, 0, 1)
    whitebox_epsilon: float = _number(8 / 255, 0, 1)

    # Song et al.
    methods: tuple[Choice, ...] = ()
    validation_sets: tuple[str, ...] = ()
    fit_samples: int = _number(50_000, 2)
    tuning_samples: int = _number(1000, 6)
    objectosphere: bool = False
    svdd_width: int = _number(32, 1)
    paper_detectors: bool = False
    second_network: str = "densenet"
    second_epochs: float | None = _number(None, 0, above=True)
    second_task: str = ""
    resize_set: str = ""
    resize_from: int = _number(224, 8)
    severities: tuple[int, ...] = _number((3,), 1, 5)
    corruption_samples: int = _number(1000, 1)
    attack_sets: tuple[str, ...] = ()
    steps: int = _number(100, 1)
    attack_lambdas: tuple[float, ...] = _number((0.0, 0.01, 0.1, 1.0, 10.0, 100.0), 0)
    sweep_samples: int = _number(1000, 1)
    training_steps: int = _number(10, 1)
    robust_steps: int = _number(600, 1)
    training_shares: tuple[float, ...] = _number((0.0, 0.25, 0.5, 1.0), 0, 4)
    pgd_samples: int = _number(1000, 1)


FIELDS = {f.name: f for f in fields(Settings)}
TYPES = typing.get_type_hints(Settings)


def is_none(value: object) -> bool:
    """Whether a parameter asks for the profile's value."""
    return value is None or (isinstance(value, str) and value.strip() in ("None", "null"))


def parse(name: str, value: Any) -> Any:
    """The value of a setting in its own type, checked: "8/255" is a float, "[1,2]" a tuple."""
    if name not in FIELDS:
        raise _checks.unknown("parameter", name, FIELDS)
    kind = TYPES[name]
    if name == "methods":
        return tuple(dict.fromkeys(map(parse_method, _items(value))))
    if isinstance(kind, UnionType):
        if is_none(value):
            return None
        kind = next(option for option in typing.get_args(kind) if option is not NoneType)
    if typing.get_origin(kind) is not tuple:
        return _parse_one(name, kind, value)
    kind = typing.get_args(kind)[0]
    items = tuple(dict.fromkeys(_parse_one(name, kind, item) for item in _items(value)))
    if not items and FIELDS[name].default:
        raise ValueError(f"{name} needs at least one value.")
    return items


def _items(value: Any) -> list:
    if not isinstance(value, str):
        return list(value) if isinstance(value, list | tuple | range) else [value]
    text = value.strip()
    if text and len(text) < 250 and Path(text).exists():  # a path may contain commas and brackets
        return [text]
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
        if "\\" not in text:  # in a Windows path, a backslash is no escape
            try:
                return list(ast.literal_eval(f"[{text}]"))
            except (ValueError, SyntaxError):
                pass
    return [item.strip().strip("'\"") for item in text.split(",") if item.strip()]


def fraction(name: str, text: str) -> float:
    """A number from text such as "4", "1e-3" or "8/255"."""
    try:
        exact = Fraction(text.replace(" ", ""))
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{name} must be a number, as 4, 1e-3 or 8/255; got {text!r}.") from None
    return int(exact) if exact.denominator == 1 else float(exact)


def _parse_one(name: str, kind: type, value: Any) -> Any:
    if kind is str:
        if isinstance(value, bool | list | tuple | dict):
            raise ValueError(f"{name} must be a name or a path; got {value!r}.")
        return str(value)
    if kind is bool:
        if (word := str(value).strip().lower()) not in ("true", "false", "yes", "no", "1", "0"):
            raise ValueError(f"{name} must be true or false; got {value!r}.")
        return word in ("true", "yes", "1")
    value = fraction(name, value) if isinstance(value, str) else value
    limits = FIELDS[name].metadata
    if kind is int:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        _checks.whole(name, value, limits["low"])
    return kind(_checks.number(name, value, **limits))

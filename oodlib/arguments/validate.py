"""Argument checks, so that the same mistake gets the same message everywhere."""

import difflib
import math
from collections.abc import Collection, Iterable
from fractions import Fraction
from numbers import Integral, Real


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that does not exist, suggesting the nearest one that does."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def all_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raise `unknown` for the first of `names` that is not `known`."""
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def whole(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` if it is a whole number no smaller than `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number, at least {minimum}; got {value!r}.")
    return int(value)


def number(
    name: str, value: object, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Return `value` if it is a finite number in [low, high], or in (low, high] with `above`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        x = float(value)
        if math.isfinite(x) and (low < x if above else low <= x) and x <= high:
            return x
    bounds = f"{'above' if above else 'at least'} {low:g}"
    bounds += f" and at most {high:g}" if high < math.inf else ""
    raise ValueError(f"{name} must be a finite number, {bounds}; got {value!r}.")


def fraction(name: str, text: str) -> float:
    """A number from text such as "4", "1e-3" or "8/255"."""
    try:
        exact = Fraction(text.replace(" ", ""))
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{name} must be a number, as 4, 1e-3 or 8/255; got {text!r}.") from None
    return int(exact) if exact.denominator == 1 else float(exact)

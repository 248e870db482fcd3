"""Checks for the chapters' coding exercises, which tell a student what is wrong.

A check is a function that tries the student's code on inputs whose answers are known::

    @exercises.check
    def check_double(double):
        exercises.expect(double(3), 6, "twice 3", mistakes={"That is the square.": 9})

    check_double(double)
"""

import inspect
import linecache
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

import numpy as np

__all__ = ["check", "expect"]

Outcome = Literal["passed", "unfinished", "failed"]

#: The words and the colour of each outcome. The words alone tell them apart.
LOOKS = {
    "passed": ("✓ Correct.", "#009e73"),
    "unfinished": ("Not yet.", "#888888"),
    "failed": ("✗ Not quite.", "#d55e00"),
}
#: A step that is still ``...``. The same dots in an index, ``x[..., 0]``, are no blank.
BLANK = re.compile(r"(^|=|return) *\.\.\. *(#|$)", re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    """What a check found. A notebook shows it as a line with a coloured edge."""

    outcome: Outcome
    message: str

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    def __repr__(self) -> str:
        words, _ = LOOKS[self.outcome]
        return f"{words} {self.message}"

    def _repr_html_(self) -> str:
        words, colour = LOOKS[self.outcome]
        style = f"border-left: 4px solid {colour}; padding: 0.2em 0.7em"
        line = f'<p style="{style}"><strong>{words}</strong> {escape(self.message)}</p>'
        return f'<div class="oodlib" data-check="{self.outcome}">{line}</div>'


class check:  # in lower case, as it is used as a decorator
    """Make a check from a function that takes an answer, and raises an error if it is wrong.

    Call the check with an answer, which is a function or a class. That shows a verdict and raises
    nothing.
    """

    def __init__(self, test: Callable[[Any], None]) -> None:
        self._test = test
        self.passed = False  #: whether the latest answer was right

    def __call__(self, answer: Any) -> Verdict:
        """Judge an answer. A wrong one raises no error, so that the rest of the notebook runs."""
        try:
            return self.require(answer)
        except Exception as error:  # a student's code may raise anything
            if _has_blanks(answer):
                advice = f"Replace each ... in {answer.__name__}, run its cell, and check again."
                return Verdict("unfinished", advice)
            return Verdict("failed", _explain(error, answer))

    def require(self, answer: Any) -> Verdict:
        """Judge an answer, and raise the error if it is wrong. The traceback helps to debug it."""
        self.passed = False
        self._test(answer)
        self.passed = True
        return Verdict("passed", "It passes every part of the check.")


def expect(
    got: Any,
    wanted: Any,
    what: str,
    *,
    mistakes: Mapping[str, Any] | None = None,
    tolerance: float = 1e-3,
) -> None:
    """Raise an `AssertionError` that says how `got` differs from `wanted`, if it does.

    Args:
        got: What the student's code gave, as a number, a string, a list, an array or a tensor.
        wanted: The right answer.
        what: The case that was tried, to follow the word "For".
        mistakes: Hints, each with the answer that its mistake would give.
        tolerance: How far a number may be from the right one.
    """
    got = np.asarray(_plain(got))
    wanted = np.asarray(_plain(wanted))
    hints = []
    for hint, value in (mistakes or {}).items():
        if _same(value, wanted, tolerance):
            raise ValueError(f"The check cannot tell this mistake from the right answer: {hint}")
        if _same(value, got, tolerance):
            hints.append(hint)
    if _same(got, wanted, tolerance):
        return

    if got.shape == () and got.item() is None:
        fault = "gives None. Is a return missing?"
    elif got.shape != wanted.shape:
        fault = f"gives {_shape(got)}, where {_shape(wanted)} is right."
    else:
        fault = f"gives {_written(got)}, where {_written(wanted)} is right."
    raise AssertionError(" ".join([f"For {what}, your code {fault}", *hints]))


def _plain(value: Any) -> Any:
    """The value as Python's own lists and numbers, whatever its device or gradient."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _same(value: Any, other: np.ndarray, tolerance: float) -> bool:
    one = np.asarray(_plain(value))
    if one.shape != other.shape:
        return False
    if one.dtype.kind in "biuf" and other.dtype.kind in "biuf":  # booleans and numbers
        return np.allclose(one, other, rtol=0, atol=tolerance, equal_nan=True)
    return one.tolist() == other.tolist()


def _shape(values: np.ndarray) -> str:
    return f"the shape {values.shape}" if values.shape else "a single value"


def _written(values: np.ndarray) -> str:
    formats: Any = {"float_kind": "{:.5g}".format}
    return " ".join(
        np.array2string(values, separator=", ", threshold=24, formatter=formats).split()
    )


def _functions(answer: Any) -> list[Any]:
    """The answer itself, or the methods of a class."""
    parts = vars(answer).values() if inspect.isclass(answer) else [answer]
    return [inspect.unwrap(part) for part in parts if inspect.isfunction(part)]


def _has_blanks(answer: Any) -> bool:
    try:
        return any(BLANK.search(inspect.getsource(function)) for function in _functions(answer))
    except OSError:  # it was typed at a prompt, which keeps no source
        return False


def _explain(error: Exception, answer: Any) -> str:
    """The check's own message, or else the error and the student's line that led to it."""
    own_code = [function.__code__ for function in _functions(answer)]
    described = f"{type(error).__name__}: {error}"
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_code in own_code:
            line = linecache.getline(frame.f_code.co_filename, number)
            return f"Your line “{line.strip()}” raised {described}"
    if isinstance(error, AssertionError):
        return str(error)
    return f"The check could not use your code. Are its arguments and result as asked? {described}"

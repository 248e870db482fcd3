"""Reading CIFAR's pickles without letting them run code.

A pickle runs code by naming a function to call. Here it gets an inert record in place of anything
from NumPy and an error for any other name, and we rebuild the arrays from their bytes ourselves.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np


class _Record:
    """Remembers how the pickle asked for a NumPy object to be made."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> np.ndarray:
        if hasattr(self, "state"):
            _, shape, dtype, fortran, content = self.state
            order = "F" if fortran else "C"
        else:  # protocol 5
            content, dtype, shape, order = self.arguments
        flat = np.frombuffer(_bytes(content), dtype.arguments[0])
        return flat.reshape(shape, order="F" if order == "F" else "C")


def _bytes(content: str | bytes, encoding: str = "") -> bytes:
    return content.encode("latin-1") if isinstance(content, str) else content


def _text(value: Any) -> Any:
    return value.decode("latin-1") if isinstance(value, bytes) else value


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy":
            return _Record
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return _bytes
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which CIFAR never does.")


def load(file: Path) -> dict[str, Any]:
    """A pickled dictionary of arrays, lists, numbers and text."""
    with file.open("rb") as opened:
        loaded = _Unpickler(opened, encoding="latin-1").load()
    plain = {}
    for key, value in loaded.items():
        if isinstance(value, _Record):
            value = value.array()
        elif isinstance(value, list):
            value = [_text(item) for item in value]
        plain[_text(key)] = value
    return plain

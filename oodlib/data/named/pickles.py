"""Reading CIFAR's pickles without letting them run code.

A pickle runs code by naming a function to call. Here it gets an inert record in place of anything
from NumPy and an error for any other name, and we rebuild the arrays from their bytes ourselves.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np


class _Record:
    """Takes the place of a NumPy object, and keeps only the state that the pickle gives it."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy":
            return _Record
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return str.encode
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which CIFAR never does.")


def load(file: Path) -> dict[str, Any]:
    """A dictionary of lists. Its "data" is an array of bytes."""
    with file.open("rb") as opened:
        loaded = _Unpickler(opened, encoding="latin-1").load()
    if "data" in loaded:
        _, shape, _, is_fortran, content = loaded["data"].state
        raw = content.encode("latin-1") if isinstance(content, str) else content
        flat = np.frombuffer(raw, np.uint8)
        loaded["data"] = flat.reshape(shape, order="F" if is_fortran else "C")
    return loaded

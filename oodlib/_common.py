"""Work that the chapters of one build have in common, done by whichever needs it first.

The build makes a private temporary folder for the results, and deletes it at its end. So nothing
there can be out of date or come from someone else, and pickle is safe to use.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from oodlib.system import filesystem

T = TypeVar("T")
VARIABLE = "OODLIB_COMMON_WORK"  # names the folder


def is_shared() -> bool:
    """Whether this process is one of several that share their work."""
    return bool(os.environ.get(VARIABLE))


def once(function: Callable[..., T], *arguments: Any) -> T:
    """The result of a call, which must follow from the `repr` of its arguments alone."""
    if not is_shared():
        return function(*arguments)
    from filelock import FileLock

    call = repr((function.__module__, function.__qualname__, arguments))
    path = Path(os.environ[VARIABLE], hashlib.sha256(call.encode()).hexdigest())
    with FileLock(f"{path}.lock"):
        if not path.exists():
            result = function(*arguments)
            with filesystem.atomically(path) as scratch:
                scratch.write_bytes(pickle.dumps(result))
    return pickle.loads(path.read_bytes())

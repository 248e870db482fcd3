"""One file of the store: read it if it is whole, and otherwise compute it and write it."""

import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from oodlib.system import filesystem
from oodlib.training import checkpoints

T = TypeVar("T")
VERSION = 2


def folder() -> Path:
    """The folder that holds the store's entries."""
    return filesystem.cache_folder() / f"store-v{VERSION}"


def get_or_compute(
    key: str | None,
    name: str,
    compute: Callable[[], T],
    save: Callable[[T, Path], None],
    load: Callable[[Path], T],
) -> T:
    """The result of `compute`, from the store if it is there. With no `key`, nothing is kept.

    An entry appears whole or not at all, and one that `load` refuses is computed again. A lock
    makes a second process wait for the first, instead of repeating its work. A training inside
    `compute` that is killed goes on from its last whole epoch.
    """
    if key is None:
        with checkpoints.kept_in(None):
            return compute()

    path = folder() / f"{key}-{name}"
    with ExitStack() as lock:
        with suppress(OSError):  # a store that cannot be written is reported below
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.enter_context(FileLock(f"{path}.lock"))
        with suppress(OSError, ValueError):  # absent or damaged
            return load(path)

        writable = os.access(path.parent, os.W_OK)
        with checkpoints.kept_in(path.with_suffix(".checkpoints") if writable else None):
            result = compute()
        try:
            with filesystem.atomically(path) as scratch:
                save(result, scratch)
            # Use it as a later run will find it: a tensor's layout in memory affects rounding.
            return load(path)
        except OSError as error:
            warnings.warn(f"Could not keep a result in {path.parent}: {error}", stacklevel=2)
        return result

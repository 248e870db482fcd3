"""The store: trained networks and finished tables, kept so that nothing is computed twice.

An entry's key covers its own settings, its data and its code, and nothing else. Entries appear
whole or not at all, a damaged one is computed again, and a lock makes a second process wait for
the first instead of repeating its work. A training that is killed on the way to an entry goes on
from its last whole epoch. Deleting the store is always safe.
"""

import dataclasses
import hashlib
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from filelock import FileLock
from torch import nn

from oodlib import _devices, _files, models, training
from oodlib.data.samples import Samples
from oodlib.experiments import code
from oodlib.models.saving import describe, fingerprint
from oodlib.training import checkpoints

T = TypeVar("T")
VERSION = 1


class _Foreign(Exception):
    """An ingredient is the user's own code, whose edits we could not notice."""


def _plain(value: Any, modules: set[str]) -> Any:
    """`value` as plain data; the modules that define its classes are added to `modules`."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item, modules) for item in value]
    if isinstance(value, dict):
        return [(name, _plain(item, modules)) for name, item in value.items()]
    if isinstance(value, Samples):
        return value.fingerprint()
    if type(value) is models.Network:
        return _plain(describe(value), modules), fingerprint(value.state_dict())
    if dataclasses.is_dataclass(value) and type(value).__module__ in code.SOURCES:
        modules.add(type(value).__module__)
        values = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        return type(value).__name__, _plain(values, modules)
    raise _Foreign


def _path(name: str, ingredients: Any, modules: set[str]) -> Path | None:
    """Where an entry belongs; nowhere, if it depends on the user's own code."""
    try:
        key = repr((_plain(ingredients, modules), code.digest(modules)))
    except _Foreign:
        return None
    digest = hashlib.sha256(key.encode()).hexdigest()[:24]
    return _files.cache_folder() / f"store-v{VERSION}" / f"{digest}-{name}"


def remember(
    name: str,
    ingredients: Any,
    modules: set[str],
    compute: Callable[[], T],
    save: Callable[[T, Path], None],
    load: Callable[[Path], T],
) -> T:
    """The stored result of `compute`, which depends on `ingredients` and on `modules` alone."""
    if (path := _path(name, ingredients, modules)) is None:
        with checkpoints.kept_in(None):
            return compute()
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
            with _files.atomically(path) as scratch:
                save(result, scratch)
            # Use it as a later run will find it: a tensor's layout in memory affects rounding.
            return load(path)
        except OSError as error:
            warnings.warn(f"Could not keep a result in {path.parent}: {error}", stacklevel=2)
        return result


def train(
    model: nn.Module,
    samples: Samples,
    *,
    objective: training.Objective,
    recipe: training.Recipe,
    seed: int,
    device: _devices.Device,
) -> nn.Module:
    """`training.train`, done once."""
    device = _devices.choose(device)
    options: dict = {"objective": objective, "recipe": recipe, "seed": seed, "device": device}
    return remember(
        "model.safetensors",
        (model, samples, objective, recipe, seed, device.type),
        {training.train.__module__},
        lambda: training.train(model, samples, **options),
        models.save,
        models.load,
    )


def table(
    name: str, ingredients: Any, module: str, compute: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    """The table that `compute`, defined in `module`, returns."""
    return remember(
        f"{name}.parquet",
        ingredients,
        {module},
        compute,
        lambda frame, path: frame.to_parquet(path, write_page_checksum=True),
        lambda path: pd.read_parquet(path, page_checksum_verification=True),
    )

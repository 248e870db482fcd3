"""A model that oodlib did not build: importing it, and giving it the inputs that it expects."""

import importlib
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from oodlib.hardware import devices
from oodlib.models import hub
from oodlib.models.network import Normalized

#: One number, or one for each channel.
PerChannel = float | Sequence[float]


@contextmanager
def importable_from_here() -> Iterator[None]:
    """Let the user's modules be imported from the current folder, as ``python -m`` does."""
    here = str(Path.cwd())
    sys.path.insert(0, here)
    importlib.invalidate_caches()  # the module may have been written a moment ago
    try:
        yield
    finally:
        sys.path.remove(here)


def is_factory(name: str) -> bool:
    """Whether `name` has the form ``package.module:factory``, and is not a file's."""
    return bool(re.fullmatch(r"[\w.]+:\w+", name)) and not Path(name).exists()


def from_factory(name: str) -> nn.Module:
    """The model that the function ``package.module:factory`` returns."""
    module, _, function = name.rpartition(":")
    try:
        with importable_from_here(), devices.seeded(0):  # random weights are the same every time
            model = getattr(importlib.import_module(module), function)()
    except Exception as error:  # the user's code may raise anything
        raise ValueError(f"--model {name} failed: {type(error).__name__}: {error}") from error
    if not isinstance(model, nn.Module):
        raise ValueError(f"--model {name} returned {type(model).__name__}, not an nn.Module.")
    return model.cpu().eval()


def of_transformers(model: nn.Module) -> nn.Module | None:
    """The image model of transformers that a model is, or holds, if there is one."""
    for part in model.modules():
        if getattr(part, "main_input_name", None) == "pixel_values":
            return part
    return None


def _declared(model: nn.Module) -> dict[str, Any]:
    """What a model of timm or transformers, or one that holds such a one, says about its inputs."""
    for part in model.modules():
        if isinstance(part, hub.Pretrained):  # it normalises by itself
            return {"input_size": [part.size], "crop_pct": part.crop}
        config = getattr(part, "pretrained_cfg", None)
        if isinstance(config, dict):
            return config
    inner = of_transformers(model)
    return hub.declared_inputs(inner, str(inner.name_or_path)) if inner else {}


def declared_size(model: nn.Module) -> int | None:
    """The side of the images that the model says it takes."""
    shape = _declared(model).get("input_size")
    return shape[-1] if shape else None


def declared_crop(model: nn.Module) -> float:
    """The share of an image's side that the model expects to see, which timm calls `crop_pct`."""
    declared = _declared(model)
    crop = declared.get("crop_pct") or 1.0
    mode = declared.get("crop_mode") or "center"
    if crop > 1 or mode != "center":
        warnings.warn(
            f"The model declares crop_mode {mode!r} and crop_pct {crop:g}, but images are never "
            "squashed or padded here: each is cut to a central square.",
            stacklevel=1,
        )
    return min(crop, 1.0)


def normalization(
    model: nn.Module, mean: PerChannel | None, std: PerChannel | None
) -> dict[str, list[float]]:
    """The arguments of `models.wrap`: as given, or else as the model declares. Empty for none."""
    declared = {} if isinstance(model, Normalized) else _declared(model)  # never normalise twice
    if mean is None:
        mean = declared.get("mean")
    if std is None:
        std = declared.get("std")
    if mean is None and std is None:
        return {}
    statistics = {"mean": _numbers(mean), "std": _numbers(std)}
    if any(len(values) not in (1, 3) for values in statistics.values()):
        raise ValueError("Give both --mean and --std: one number each, or one for each channel.")
    return statistics


def _numbers(values: PerChannel | None) -> list[float]:
    if values is None:
        return []
    try:
        return [float(value) for value in np.ravel(values).tolist()]
    except (TypeError, ValueError) as error:
        raise ValueError(f"--mean and --std take numbers: {error}.") from error

"""The three calls that go through the store: training, fitting a detector, and making a table."""

import functools
import hashlib
import inspect
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec

import pandas as pd
from torch import nn

from oodlib import detectors, models, training
from oodlib.data.samples import Samples
from oodlib.detectors import methods
from oodlib.hardware import devices
from oodlib.store import keys
from oodlib.store.entries import get_or_compute

P = ParamSpec("P")


def train(
    model: nn.Module,
    samples: Samples,
    *,
    objective: training.Objective,
    recipe: training.Recipe,
    seed: int,
    device: devices.Device,
) -> nn.Module:
    """The result of `training.train`, which runs only if the store does not have it."""
    options: dict[str, Any] = {
        "objective": objective,
        "recipe": recipe,
        "seed": seed,
        "device": devices.choose(device),
    }
    can_be_saved = type(model) is models.Network
    key = keys.key(training.train, model, samples, options) if can_be_saved else None
    compute = functools.partial(training.train, model, samples, **options)
    return get_or_compute(key, "model.safetensors", compute, models.save, models.load)


def fit(
    choice: methods.Choice,
    model: nn.Module,
    train: Samples,
    validation: Samples,
    outliers: Samples | None,
    *,
    options: dict[str, Any],
    device: devices.Device,
    kind: type[detectors.Detector] | None = None,
) -> detectors.Detector:
    """A detector fitted on `train`, tuned on any `outliers`, and calibrated on `validation`.

    Any options of the `choice` itself, as in "knn k=10", override the `options`. A subclass
    of its class may be given as `kind`. The threshold follows the papers' rule.
    """
    variant = methods.as_variant(choice)
    method = methods.find(choice)
    kind = kind or method.kind
    device = devices.choose(device)
    options = {**method.options, **options, **variant.options}
    if variant.base in methods.NAMED:  # a user's class need not take a device
        options["device"] = device
    networks = [] if method.standalone else [model]
    tuning_outliers = None if outliers is None or method.standalone else outliers.inputs

    def compute() -> detectors.Detector:
        detector = kind(*networks, **options)
        detector.device = device
        detector.fit(
            train.inputs,
            train.labels,
            validation_inputs=validation.inputs,
            validation_outliers=tuning_outliers,
        )
        return detector.calibrate(validation.inputs, rule="papers")

    def load(path: Path) -> detectors.Detector:
        return detectors.load(path, *networks, kind=kind, device=device)

    key = keys.key(fit, kind, networks, options, train, validation, tuning_outliers, device)
    return get_or_compute(key, "detector.safetensors", compute, detectors.Detector.save, load)


def cached(function: Callable[P, pd.DataFrame]) -> Callable[P, pd.DataFrame]:
    """The same table function, but one that keeps its results on disk.

    A call is repeated only when the contents of an argument change, or the code that it can run,
    in oodlib or in a notebook's cells. One that reaches a module or a network of your own, or that
    reads a file, is computed every time.
    """

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> pd.DataFrame:
        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = dict(bound.arguments)
        if "device" in arguments:  # None means another device on another machine
            arguments["device"] = devices.choose(arguments["device"])
        key = keys.key(function, arguments)
        compute = functools.partial(function, *args, **kwargs)
        return get_or_compute(key, f"{function.__name__}.table", compute, _save_table, _load_table)

    return call


def _save_table(table: pd.DataFrame, path: Path) -> None:
    """Write a hash, and then the table as Parquet. Parquet's own checksums skip its footer."""
    content = table.to_parquet()
    path.write_bytes(hashlib.sha256(content).digest() + content)


def _load_table(path: Path) -> pd.DataFrame:
    with path.open("rb") as file:
        checksum = file.read(hashlib.sha256().digest_size)
        content = file.read()
    if hashlib.sha256(content).digest() != checksum:
        raise ValueError(f"{path} is damaged.")
    return pd.read_parquet(io.BytesIO(content))

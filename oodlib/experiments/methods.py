"""The detectors by name: what each is built on, and fitting one through the store."""

import importlib
from dataclasses import dataclass
from typing import Any

from torch import nn

from oodlib import _checks, _devices, detectors
from oodlib.data.samples import Samples
from oodlib.experiments import store

#: A name from `NAMED`, or a subclass of `detectors.Detector` that is built as ``cls(model)``.
Choice = str | type[detectors.Detector]


@dataclass(frozen=True)
class Method:
    """A detector class, its options, and how the classifier that goes with it is trained."""

    kind: type[detectors.Detector]
    network: str = "plain"
    options: tuple[tuple[str, Any], ...] = ()

    @property
    def standalone(self) -> bool:
        """Whether it does without the classifier."""
        return self.kind in (detectors.Autoencoder, detectors.DeepSVDD)


_LAST_LAYER = (("layers", "last"), ("epsilon", 0))
SIX = {
    "odin": Method(detectors.ODIN),
    "agnostophobia": Method(detectors.MaxSoftmax, "entropic"),
    "mahalanobis": Method(detectors.Mahalanobis),
    "autoencoder": Method(detectors.Autoencoder),
    "deep-svdd": Method(detectors.DeepSVDD),
    "outlier-exposure": Method(detectors.MaxSoftmax, "exposed"),
}
METHODS = SIX | {
    "msp": Method(detectors.MaxSoftmax),
    "energy": Method(detectors.Energy),
    "knn": Method(detectors.KNN),
    "mahalanobis-last": Method(detectors.Mahalanobis, options=_LAST_LAYER),
    "mahalanobis-unit": Method(detectors.Mahalanobis, options=(*_LAST_LAYER, ("unit_norm", True))),
    "a-cnn": Method(detectors.Dustbin, "dustbin"),
}
# Without adversarial training, this is the same as Outlier Exposure.
NAMED = METHODS | {"attacked-exposure": Method(detectors.MaxSoftmax, "attacked")}


def parse(value: Any) -> Choice:
    """A checked choice. Text of the form "package.module:Class" is imported."""
    if isinstance(value, str) and ":" in value:
        module, _, name = value.rpartition(":")
        try:
            value = getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"Cannot import the detector {value}: {error}.") from error
    if isinstance(value, type) and issubclass(value, detectors.Detector):
        return value
    if not isinstance(value, str) or value.lower() not in NAMED:
        raise _checks.unknown("detector", value, NAMED)
    return value.lower()


def name_of(choice: Choice) -> str:
    """What a table calls it."""
    return choice if isinstance(choice, str) else choice.__name__


def find(choice: Choice) -> Method:
    """The method behind a choice. A class of the user's reads the plain classifier."""
    return NAMED[choice] if isinstance(choice, str) else Method(choice)


def fit(
    choice: Choice,
    model: nn.Module,
    train: Samples,
    validation: Samples,
    outliers: Samples | None,
    *,
    options: dict[str, Any],
    device: _devices.Device,
) -> detectors.Detector:
    """A detector fitted on `train`, tuned on any `outliers`, and calibrated on `validation`."""
    method, device = find(choice), _devices.choose(device)
    reads = [] if method.standalone else [model]
    options = dict(method.options) | options | ({"device": device} if choice in NAMED else {})

    def compute() -> detectors.Detector:
        detector = method.kind(*reads, **options)
        detector.fit(
            train.inputs,
            train.labels,
            validation_inputs=validation.inputs,
            validation_outliers=None if outliers is None else outliers.inputs,
        )
        return detector.calibrate(validation.inputs)

    settings = options | {"device": device.type}
    return store.remember(
        "detector.safetensors",
        (choice, reads, train, validation, None if method.standalone else outliers, settings),
        {detectors.__name__},
        compute,
        detectors.Detector.save,
        lambda path: detectors.load(path, *reads, device=device),
    )

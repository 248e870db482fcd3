"""The detectors by name, and the kind of classifier that goes with each."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from oodlib import _checks
from oodlib.detectors.base import Detector
from oodlib.detectors.heads import FDBD, SCALE, ReAct, ViM
from oodlib.detectors.mahalanobis import Mahalanobis
from oodlib.detectors.neighbours import KNN
from oodlib.detectors.outputs import GEN, ODIN, Dustbin, Energy, MaxLogit, MaxSoftmax
from oodlib.detectors.relative import RelativeMahalanobis
from oodlib.detectors.standalone import Autoencoder, DeepSVDD

#: A name from `NAMED`, or a subclass of `Detector` that is built as ``cls(model)``.
Choice = str | type[Detector]

#: How a detector's classifier is trained: on ID data alone ("plain"), with the loss of Network
#: Agnostophobia ("entropic"), by Outlier Exposure on clean or on attacked outliers ("exposed",
#: "attacked"), or as an A-CNN ("dustbin"). "tuned" is fine-tuned as those are, with no outliers.
NetworkKind = Literal["plain", "entropic", "exposed", "attacked", "dustbin", "tuned"]


@dataclass(frozen=True)
class Method:
    """A detector class, how its classifier is trained, and the options that it is built with."""

    kind: type[Detector]
    network: NetworkKind = "plain"
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def standalone(self) -> bool:
        """Whether the detector trains a network of its own, and never reads the classifier."""
        return self.kind in (Autoencoder, DeepSVDD)


#: The detectors that Song et al. test.
SIX = {
    "odin": Method(ODIN),
    "agnostophobia": Method(MaxSoftmax, "entropic"),
    "mahalanobis": Method(Mahalanobis),
    "autoencoder": Method(Autoencoder),
    "deep-svdd": Method(DeepSVDD),
    "outlier-exposure": Method(MaxSoftmax, "exposed"),
}
WITH_CLASSIFIER = [name for name, method in SIX.items() if not method.standalone]

_LAST_LAYER = {"layers": "last", "epsilon": 0}
METHODS = SIX | {
    "msp": Method(MaxSoftmax),
    "energy": Method(Energy),
    "knn": Method(KNN),
    "mahalanobis-last": Method(Mahalanobis, options=_LAST_LAYER),
    "mahalanobis-unit": Method(Mahalanobis, options=_LAST_LAYER | {"unit_norm": True}),
    "a-cnn": Method(Dustbin, "dustbin"),
}
#: Baselines that came after the papers. They run only when they are named.
RECENT = {
    "max-logit": Method(MaxLogit),
    "gen": Method(GEN),
    "vim": Method(ViM),
    "react": Method(ReAct),
    "scale": Method(SCALE),
    "fdbd": Method(FDBD),
    "relative-mahalanobis": Method(RelativeMahalanobis),
}
_VARIANTS = {
    # Without adversarial training, this is the same as Outlier Exposure.
    "attacked-exposure": Method(MaxSoftmax, "attacked"),
    # The control for the detectors that fine-tune: what do the further steps do by themselves?
    "msp-tuned": Method(MaxSoftmax, "tuned"),
}
NAMED = METHODS | RECENT | _VARIANTS


def parse(value: Any) -> Choice:
    """Check a detector's name or class. Text of the form "package.module:Class" is imported."""
    if isinstance(value, str) and ":" in value:
        module, _, name = value.rpartition(":")
        try:
            value = getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"Cannot import the detector {value}: {error}.") from error
    if isinstance(value, type) and issubclass(value, Detector):
        return value
    if not isinstance(value, str) or value.lower() not in NAMED:
        raise _checks.unknown("detector", value, NAMED)
    return value.lower()


def name_of(choice: Choice) -> str:
    """The name under which a detector appears in a table."""
    return choice if isinstance(choice, str) else choice.__name__


def find(choice: Choice) -> Method:
    """The method that a name or a class stands for. A user's class reads the plain classifier."""
    return NAMED[choice] if isinstance(choice, str) else Method(choice)

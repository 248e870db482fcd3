"""The detectors by name, and the kind of classifier that goes with each."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from oodlib.arguments import specs, validate
from oodlib.arguments.specs import Spec
from oodlib.detectors.base import Detector
from oodlib.detectors.heads import FDBD, SCALE, ReAct, ViM
from oodlib.detectors.mahalanobis import Mahalanobis
from oodlib.detectors.neighbours import KNN
from oodlib.detectors.odin import ODIN
from oodlib.detectors.outputs import GEN, Dustbin, Energy, MaxLogit, MaxSoftmax
from oodlib.detectors.relative import RelativeMahalanobis
from oodlib.detectors.standalone import Autoencoder, DeepSVDD, Standalone


@dataclass(frozen=True, eq=False)
class Variant:
    """A detector as a user has changed it.

    Attributes:
        base: A name from `NAMED`, or a subclass of `Detector`.
        options: They replace any that the name or a profile would give it.
        objective: The loss of its classifier, where that is the user's own.
    """

    base: str | type[Detector]
    options: Mapping[str, Any] = field(default_factory=dict)
    objective: Spec | None = None


#: A name from `NAMED`, a subclass of `Detector` that is built as ``cls(model)``, or a variant.
Choice = str | type[Detector] | Variant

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
        return issubclass(self.kind, Standalone)


#: The detectors that Song et al. test.
SIX = {
    "odin": Method(ODIN),
    "agnostophobia": Method(MaxSoftmax, "entropic"),
    "mahalanobis": Method(Mahalanobis),
    "autoencoder": Method(Autoencoder),
    "deep-svdd": Method(DeepSVDD),
    "outlier-exposure": Method(MaxSoftmax, "exposed"),
}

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
NAMED = {
    **METHODS,
    **RECENT,
    # Without adversarial training, this is the same as Outlier Exposure.
    "attacked-exposure": Method(MaxSoftmax, "attacked"),
    # The control for the detectors that fine-tune: what do the further steps do by themselves?
    "msp-tuned": Method(MaxSoftmax, "tuned"),
}


def parse(value: Any) -> Choice:
    """Check a detector: a name, "package.module:Class" or a class, and any options.

    Options follow the name, as in "knn k=10", or are given to a class by `functools.partial`.
    """
    if isinstance(value, Variant):
        return value
    spec = specs.read("detector", value)
    base = spec.target
    if isinstance(base, Detector):
        raise ValueError(
            "A detector is built anew for each network, so pass its class, or a "
            "functools.partial of that with its options, and not an instance."
        )
    if isinstance(base, str) and base.lower() in NAMED:
        base = base.lower()
    elif not (isinstance(base, type) and issubclass(base, Detector)):
        raise validate.unknown("detector", base, NAMED)

    method = find(base)
    arguments = list(inspect.signature(method.kind).parameters)
    model_argument = [] if method.standalone else arguments[:1]
    specs.check_options(Spec(method.kind, spec.options), [*model_argument, "device"])
    return Variant(base, spec.options) if spec.options else base


def as_variant(choice: Choice) -> Variant:
    """Any choice as its three parts: a name or a class, its options, and its objective."""
    return choice if isinstance(choice, Variant) else Variant(choice)


def name_of(choice: Choice) -> str:
    """The name under which a detector appears in a table, as "knn k=10" or "msp + LogitNorm"."""
    variant = as_variant(choice)
    name = str(Spec(variant.base, variant.options))
    return f"{name} + {variant.objective}" if variant.objective else name


def find(choice: Choice) -> Method:
    """The method that a choice stands for.

    A user's class reads the plain classifier, unless it extends `Dustbin` and so needs an A-CNN.
    """
    base = as_variant(choice).base
    if isinstance(base, str):
        return NAMED[base]
    return Method(base, "dustbin" if issubclass(base, Dustbin) else "plain")

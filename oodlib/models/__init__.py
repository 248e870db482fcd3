"""Networks: building, saving and wrapping them, and reading logits and features from any."""

from oodlib.models.inference import call, embed, evaluating, features, logits
from oodlib.models.network import NAMES, Network, build, wrap
from oodlib.models.published import pretrained
from oodlib.models.saving import load, save
from oodlib.models.sharing import shared_passes

__all__ = [
    "NAMES",
    "Network",
    "build",
    "call",
    "embed",
    "evaluating",
    "features",
    "load",
    "logits",
    "pretrained",
    "save",
    "shared_passes",
    "wrap",
]

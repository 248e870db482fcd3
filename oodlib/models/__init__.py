"""Networks: building, saving and wrapping them, and reading logits and features from any."""

from oodlib.models.inference import embed, features, logits, shared_passes
from oodlib.models.network import NAMES, Network, build, wrap
from oodlib.models.published import pretrained
from oodlib.models.saving import load, save

__all__ = [
    "NAMES",
    "Network",
    "build",
    "embed",
    "features",
    "load",
    "logits",
    "pretrained",
    "save",
    "shared_passes",
    "wrap",
]

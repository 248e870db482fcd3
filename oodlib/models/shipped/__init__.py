"""The networks and detectors that we have trained, which come with the package in float16.

index.toml lists them. ``tools/ship.py`` writes both it and their files.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Shipped:
    """One of the files.

    Attributes:
        architecture: Its network, as the setting `network` would name it; a detector's own name.
        task: The set that it was trained on.
        size: The side of those images.
        trained_on: The fingerprint of that training split.
        weights: The fingerprint of its network.
        training: All that decided its training, as `experiments.lab.shipping` describes it.
    """

    architecture: str
    task: str
    size: int
    trained_on: str
    weights: str
    training: str


_INDEX = tomllib.loads((FOLDER / "index.toml").read_text("utf-8"))
NETWORKS = {name: Shipped(**table) for name, table in _INDEX["networks"].items()}
DETECTORS = {name: Shipped(**table) for name, table in _INDEX["detectors"].items()}


def path(name: str) -> Path:
    """The file of a network or a detector."""
    return FOLDER / f"{name}.safetensors"

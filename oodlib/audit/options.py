"""The options that `run`, `rank` and `train` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlib.data.tasks import Set


def silent(message: str) -> None:
    """Say nothing about progress."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read the ID data, and how to train or use its model. `run` describes each."""

    size: int | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    layers: Sequence[str] | None = None
    validation: Set | None = None
    unseen: bool = False
    network: str | None = None
    epochs: float | None = None
    mirror: bool = False
    seed: int = 0
    device: str | None = None
    say: Callable[[str], None] = silent

    def statistics(self) -> dict[str, Any]:
        """`mean` and `std` as arguments of `models.wrap`, or nothing if neither was given."""
        if (self.mean is None) != (self.std is None):
            raise ValueError("Give both --mean and --std: one number each, or one a channel.")
        if self.mean is None or self.std is None:
            return {}
        return {"mean": np.ravel(self.mean).tolist(), "std": np.ravel(self.std).tolist()}

    def refuse(self, names: Sequence[str], reason: str) -> None:
        """Raise if any of these options was given."""
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"--{name} has no use here: {reason}.")

"""A training's state between two epochs, kept in a file so that it can go on after being killed."""

import pickle
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from oodlib import _files

FORMAT, VERSION = "oodlib-checkpoint", 1
PAUSE = 2.0  # seconds: an epoch that is shorter is cheaper to repeat than to save


class Checkpoint:
    """The file at `path`, for one `run`. Each of `parts` has a ``state_dict``, as a model does."""

    def __init__(self, path: Path, run: str, parts: Sequence[Any]) -> None:
        self.path, self.parts, self.saved_at = path, parts, time.monotonic()
        self.header = {"format": FORMAT, "version": VERSION, "run": run}

    def restore(self) -> int:
        """Load the parts' state, and return the number of steps that it had taken."""
        if not self.path.exists():
            return 0
        try:
            saved = torch.load(self.path, "cpu", weights_only=True)
            if saved["header"] != self.header:
                raise ValueError("it belongs to another training")
        except (ValueError, LookupError, TypeError, RuntimeError, EOFError, OSError) as error:
            raise self._unusable(error) from error
        except pickle.UnpicklingError as error:
            raise self._unusable("it is not a checkpoint") from error
        for part, state in zip(self.parts, saved["states"], strict=True):
            part.load_state_dict(state)
        return saved["step"]

    def save(self, step: int) -> None:
        """Keep the state after `step` steps. A full disk does not stop the training."""
        if time.monotonic() - self.saved_at < PAUSE:
            return
        states = [part.state_dict() for part in self.parts]
        try:
            with _files.atomically(self.path) as scratch, scratch.open("wb") as file:
                torch.save({"header": self.header, "step": step, "states": states}, file)
        except (OSError, RuntimeError) as error:
            warnings.warn(f"Could not write the checkpoint {self.path}: {error}", stacklevel=2)
        self.saved_at = time.monotonic()

    def _unusable(self, cause: object) -> "Unusable":
        return Unusable(f"Cannot go on from {self.path}: {cause}. Name another checkpoint file.")


class Unusable(ValueError):
    """The file is damaged, or is not this training's checkpoint."""

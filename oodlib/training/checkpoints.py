"""A training's state between two epochs, kept in a file so that it can go on after being killed.

Version 3 of the format knows a network by the weights that the caller gave, and by the code of any
layer of the user's. The others are read too. Version 2 leaves out that code, and version 1 also has
the weights after `Network.adapt`, whose last bits vary with threads and processor.
"""

import hashlib
import shutil
import time
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from torch import nn

from oodlib.models.network import Network
from oodlib.system import filesystem
from oodlib.training.ingredients import described, with_own_code

FORMAT = "oodlib-checkpoint"
VERSION = 3
PAUSE = 2.0  # seconds: an epoch that is shorter is cheaper to repeat than to save
_folder: ContextVar[Path | None] = ContextVar("checkpoints", default=None)


@contextmanager
def kept_in(folder: Path | None) -> Iterator[None]:
    """Give each training in the block a checkpoint in `folder`, which goes when the block is done.

    Until then a finished training stays there too, so a fit in two stages repeats neither.
    """
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)


def wanted(path: str | Path | None) -> bool:
    """Whether a training that was given `path` keeps a checkpoint."""
    return path is not None or _folder.get() is not None


def _header(version: int, model: nn.Module, others: list[object]) -> dict[str, Any]:
    run = hashlib.sha256(repr([described(model, []), *others]).encode()).hexdigest()[:24]
    return {"format": FORMAT, "version": version, "run": run}


class Checkpoint:
    """One training's file: `path`, or else one in the folder of `kept_in`.

    Args:
        path: The file, if the caller named one.
        given: The caller's model.
        ingredients: All else that the training depends on. A file with others is not used.
        parts: What to keep, starting with the working copy of the model. Each has a ``state_dict``.
    """

    def __init__(
        self, path: str | Path | None, given: nn.Module, ingredients: tuple, parts: Sequence[Any]
    ) -> None:
        # Any other model is not adapted, and its lazy layers have weights only in the working copy.
        start = given if isinstance(given, Network) else parts[0]
        others = with_own_code(ingredients)  # this hashes whole sets
        layers = with_own_code(tuple(type(layer) for layer in given.modules()))
        self.headers = [
            _header(VERSION, start, others + layers),
            _header(2, start, others),
            _header(1, parts[0], others),
        ]
        self.named_by_caller = path is not None
        files = [Path(_folder.get() or "", f"{header['run']}.pt") for header in self.headers]
        self.path = Path(path or next(filter(Path.exists, files), files[0]))
        self.parts = parts
        self.saved_at = time.monotonic()

    def restore(self) -> int:
        """Load the parts' state, and return the number of steps that it had taken."""
        if not self.path.exists():
            return 0
        try:
            # The file is a zip archive, whose checksums torch.load does not look at.
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():
                    raise ValueError("a checksum does not match")
            saved = torch.load(self.path, "cpu", weights_only=True)
            if saved["header"] not in self.headers:
                raise ValueError("its header differs")
        except Exception as error:  # a damaged file raises errors of every kind
            if self.named_by_caller:  # the file may be worth something, so do not overwrite it
                raise ValueError(
                    f"Cannot go on from {self.path}: it is damaged, or is not this training's "
                    f"({error}). Name another checkpoint file."
                ) from error
            return 0
        for part, state in zip(self.parts, saved["states"], strict=True):
            if state:  # the loss scaler has none, if the saving card did not need float16
                part.load_state_dict(state)
        return saved["step"]

    def save(self, step: int, *, last: bool) -> None:
        """Keep the state after `step` steps. A full disk does not stop the training."""
        if last and self.named_by_caller:
            self.path.unlink(missing_ok=True)
        elif time.monotonic() - self.saved_at >= PAUSE:
            states = [part.state_dict() for part in self.parts]
            saved = {"header": self.headers[0], "step": step, "states": states}
            try:
                with filesystem.atomically(self.path) as scratch, scratch.open("wb") as file:
                    torch.save(saved, file)
            except (OSError, RuntimeError) as error:
                warnings.warn(f"Could not write the checkpoint {self.path}: {error}", stacklevel=2)
            self.saved_at = time.monotonic()

"""Data sets as tensors in memory, and tasks that keep their splits apart."""

from oodlib.data.formats.sounds import SoundFormat
from oodlib.data.loading import files, load, waveforms
from oodlib.data.named.builtin import is_natural
from oodlib.data.named.moons import moon_outliers, moons
from oodlib.data.samples import Samples, labels_of
from oodlib.data.tasks import Splits, Task, task

__all__ = [
    "Samples",
    "SoundFormat",
    "Splits",
    "Task",
    "files",
    "is_natural",
    "labels_of",
    "load",
    "moon_outliers",
    "moons",
    "task",
    "waveforms",
]

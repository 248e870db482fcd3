"""Data sets as tensors in memory, and tasks that keep their splits apart."""

from oodlib.data.loading import load, waveforms
from oodlib.data.moons import moon_outliers, moons
from oodlib.data.samples import Samples
from oodlib.data.sounds import SoundFormat
from oodlib.data.tasks import Splits, Task, task

__all__ = [
    "Samples",
    "SoundFormat",
    "Splits",
    "Task",
    "load",
    "moon_outliers",
    "moons",
    "task",
    "waveforms",
]

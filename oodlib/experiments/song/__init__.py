"""The tables and figures of Song et al.: detectors under new data, corruption and attack."""

from oodlib.experiments.song.attack import attack_table
from oodlib.experiments.song.corruption import corruption_table
from oodlib.experiments.song.detection import detection_table
from oodlib.experiments.song.mixing import mixing_table
from oodlib.experiments.song.pgd_accuracy import pgd_accuracy_table
from oodlib.experiments.song.tuning import tuning_table

__all__ = [
    "attack_table",
    "corruption_table",
    "detection_table",
    "mixing_table",
    "pgd_accuracy_table",
    "tuning_table",
]

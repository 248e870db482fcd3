"""The tables and figures of Abbasi et al.: which outliers should a network train on?"""

from oodlib.experiments.abbasi.calibration import calibration_table
from oodlib.experiments.abbasi.criterion import criterion_table
from oodlib.experiments.abbasi.fgs import fgs_table
from oodlib.experiments.abbasi.moons import moons_table
from oodlib.experiments.abbasi.protection import protection_table
from oodlib.experiments.abbasi.rejection import rejection_table
from oodlib.experiments.abbasi.sensitivity import sensitivity_table
from oodlib.experiments.abbasi.transfer import transfer_table

__all__ = [
    "calibration_table",
    "criterion_table",
    "fgs_table",
    "moons_table",
    "protection_table",
    "rejection_table",
    "sensitivity_table",
    "transfer_table",
]

"""OOD detectors, behind one interface. A larger score means more OOD."""

from oodlib.detectors.base import Detector
from oodlib.detectors.loading import load
from oodlib.detectors.mahalanobis import Mahalanobis
from oodlib.detectors.neighbours import KNN
from oodlib.detectors.outputs import ODIN, Dustbin, Energy, MaxSoftmax
from oodlib.detectors.standalone import Autoencoder, DeepSVDD
from oodlib.detectors.system import System

__all__ = [
    "KNN",
    "ODIN",
    "Autoencoder",
    "DeepSVDD",
    "Detector",
    "Dustbin",
    "Energy",
    "Mahalanobis",
    "MaxSoftmax",
    "System",
    "load",
]

"""OOD detectors, behind one interface. A larger score means more OOD."""

from oodlib.detectors.base import Detector
from oodlib.detectors.heads import FDBD, SCALE, ReAct, ViM
from oodlib.detectors.loading import load, pretrained
from oodlib.detectors.mahalanobis import Mahalanobis
from oodlib.detectors.neighbours import KNN
from oodlib.detectors.odin import ODIN
from oodlib.detectors.outputs import GEN, Dustbin, Energy, MaxLogit, MaxSoftmax
from oodlib.detectors.relative import RelativeMahalanobis
from oodlib.detectors.standalone import Autoencoder, DeepSVDD
from oodlib.detectors.system import System

__all__ = [
    "FDBD",
    "GEN",
    "KNN",
    "ODIN",
    "SCALE",
    "Autoencoder",
    "DeepSVDD",
    "Detector",
    "Dustbin",
    "Energy",
    "Mahalanobis",
    "MaxLogit",
    "MaxSoftmax",
    "ReAct",
    "RelativeMahalanobis",
    "System",
    "ViM",
    "load",
    "pretrained",
]

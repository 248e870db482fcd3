"""A detector and a classifier, taken together."""

from typing import NamedTuple

from torch import nn

from oodlib.detectors.base import Detector


class System(NamedTuple):
    """An open-world system: a detector decides which inputs reach the classifier.

    Attributes:
        detector: A fitted and calibrated detector.
        classifier: The network that classifies the accepted inputs. It is often the detector's
            own `model`.
    """

    detector: Detector
    classifier: nn.Module

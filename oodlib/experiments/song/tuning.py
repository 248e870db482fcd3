"""The settings that tuning chose, which Song et al. do not give."""

from collections.abc import Mapping

import pandas as pd

from oodlib import detectors
from oodlib.results import rows


def tuning_table(systems: Mapping[str, detectors.System]) -> pd.DataFrame:
    """The T and ε of each ODIN, and the ε and layer weights of each Mahalanobis detector.

    Other detectors have nothing to tune, and get no rows.
    """
    table = []
    for name, (detector, _) in systems.items():
        measured = []
        if isinstance(detector, detectors.ODIN):
            measured.append(rows.row("temperature", detector.temperature, 1))
        if isinstance(detector, detectors.ODIN | detectors.Mahalanobis):
            measured.append(rows.row("input_step", detector.epsilon, 1))
        if isinstance(detector, detectors.Mahalanobis):
            layers = detector.layers or ["last"]
            for layer, weight in zip(layers, detector.weights.tolist(), strict=True):
                measured.append({"layer": layer} | rows.row("layer_weight", weight, 1))
        table += rows.about(measured, detector=name, layer="")
    return rows.table(table)

"""The arguments that a profile gives the tables on the share of antialiasing."""

import math
from functools import partial

from torch import Tensor

from oodlib import detectors, training
from oodlib.data.formats.images import RESIZES
from oodlib.detectors import methods
from oodlib.experiments import beyond
from oodlib.experiments.running import pipelines
from oodlib.experiments.running.bindings.experiment import Call, Part
from oodlib.experiments.running.lab import Lab
from oodlib.results import rows


def each_outlier_resize(lab: Lab) -> list[Part]:
    """An A-CNN for each way of shrinking its outliers."""
    return [Part(method="a-cnn", columns={"outlier_resize": resize}) for resize in RESIZES]


def _large_sets(lab: Lab) -> dict[str, Tensor]:
    count = lab.settings.resize_samples
    return {name: samples.inputs[:count] for name, samples in lab.large_sets.items()}


def _id_inputs(lab: Lab) -> Tensor:
    return lab.task.test.draw(2 * lab.settings.resize_samples).inputs


def _missing(lab: Lab, detector: str) -> Call:
    about = {"detector": detector, "ood_set": lab.settings.resize_set}
    return partial(rows.table, [about | rows.row("missing", math.nan, 0)])


def _along_the_dial(lab: Lab, name: str, system: detectors.System) -> Call:
    return partial(
        beyond.aliasing_table,
        {name: system},
        _id_inputs(lab),
        _large_sets(lab),
        resamples=lab.settings.resamples,
    )


def aliasing(lab: Lab, part: Part) -> list[Call]:
    name = methods.name_of(part.method)
    if not lab.large_sets:
        return [_missing(lab, name)]
    return [_along_the_dial(lab, name, pipelines.pipeline(lab, part.method))]


def roughness(lab: Lab, part: Part) -> list[Call]:
    if not lab.large_sets:
        return [_missing(lab, "roughness")]
    call = partial(
        beyond.roughness_table,
        lab.task.validation.inputs,
        _id_inputs(lab),
        _large_sets(lab),
        resamples=lab.settings.resamples,
    )
    return [call]


def learnt_resize(lab: Lab, part: Part) -> list[Call]:
    """`aliasing` for an A-CNN whose outliers, and nothing else, have the part's resize."""
    if not lab.large_sets:
        return [_missing(lab, "a-cnn")]
    candidates = lab.replace(resize=part.columns["outlier_resize"]).candidates
    outliers = next(iter(candidates.values())).train
    a_cnn = lab.retrain(training.Dustbin(outliers, **lab.mix))
    detector = detectors.Dustbin(a_cnn, device=lab.settings.device)
    detector.calibrate(lab.task.validation.inputs, rule="papers")
    return [_along_the_dial(lab, "a-cnn", detectors.System(detector, a_cnn))]

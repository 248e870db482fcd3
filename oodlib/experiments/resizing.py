"""Beyond Song et al.: the same photographs, shrunk with and without antialiasing."""

from dataclasses import replace

import torch.nn.functional as F
from torch import Tensor

from oodlib import data
from oodlib.experiments import methods, pipelines, rows
from oodlib.experiments.lab import Lab


def originals(lab: Lab) -> dict[str, data.Samples]:
    """The `resize_set` at its large size, if it is here and the task is on images."""
    s = lab.settings
    if not s.resize_set or lab.task.sound or lab.task.train.inputs.ndim != 4:
        return {}

    def load() -> dict[str, data.Samples]:
        large = replace(lab.task, size=s.resize_from)
        return {name: large.test_set(name) for name in lab.present([s.resize_set])}

    found = lab.once(("large", s.resize_set, s.resize_from), load)
    return {name: samples.draw(s.test_samples) for name, samples in found.items()}


def resized(x: Tensor, size: int, antialias: bool) -> Tensor:
    """Bilinear, on 8-bit images. Without antialiasing, a new pixel reads only four old ones."""
    small = F.interpolate(x.float(), size, mode="bilinear", antialias=antialias)
    return small.round().clamp(0, 255).byte()


def resizing(lab: Lab, choice: methods.Choice) -> list[rows.Row]:
    """One detector's FPR under each resize, and their difference on the same images."""
    s, table = lab.settings, []
    for name, samples in originals(lab).items():
        detector = pipelines.pipeline(lab, choice)[0]
        smooth, rough = (
            detector.accepts(resized(samples.inputs, s.size, antialias))
            for antialias in (True, False)
        )
        found = [rows.share("antialiased_fpr", smooth), rows.share("aliased_fpr", rough)]
        found += rows.mean_share("fpr_change", [rough.double() - smooth.double()], s.resamples)
        table += rows.about(found, ood_set=name)
    absent = [rows.row("missing", float("nan"), 0) | {"ood_set": s.resize_set}]
    return pipelines.about(table or absent, choice)

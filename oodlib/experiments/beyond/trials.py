"""Finding out how well some outliers protect, by training on them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from torch import Tensor, nn

from oodlib import data, detectors, training
from oodlib.hardware import devices

__all__ = ["trained_detector", "trial_gain"]

TRIAL_STEPS = 50
VECTOR_STEPS = 1000  # an MLP needs more steps to close a region, and they cost little
TRIAL_BATCH = 64
TRIAL_VALIDATION = 1000  # the most ID inputs that set a trial's threshold


def trained_detector(
    start: nn.Module,
    task: data.Splits,
    dustbin: training.Dustbin,
    *,
    recipe: training.Recipe | None,
    seed: int,
    device: devices.Device,
) -> detectors.Detector:
    """An A-CNN trained from `start`, with a threshold that keeps 95% of the validation split."""
    a_cnn = training.train(
        start, task.train, objective=dustbin, recipe=recipe, seed=seed, device=device
    )
    return detectors.Dustbin(a_cnn, device=device).calibrate(task.validation.inputs, rule="papers")


def trial_gain(
    vanilla: nn.Module,
    task: data.Splits,
    outliers: Tensor,
    others: Sequence[Tensor],
    *,
    seed: int = 0,
    device: devices.Device = None,
) -> float:
    """How far a short fine-tuning on `outliers` lowers the mean FPR on the `others`.

    Where candidates are judged on their rivals, each meets other sets, and some are harder.
    We therefore count from the FPR that the vanilla network's maximum softmax has on the same sets.
    """
    task = replace(task, validation=task.validation.draw(TRIAL_VALIDATION))
    recipe = replace(training.default_recipe(vanilla, task.train), batch_size=TRIAL_BATCH)
    steps = VECTOR_STEPS if outliers.ndim == 2 else TRIAL_STEPS
    recipe = replace(recipe, epochs=steps / recipe.steps_per_epoch(len(task.train)))
    dustbin = training.Dustbin(data.Samples(outliers), ratio=0.5)
    after = trained_detector(vanilla, task, dustbin, recipe=recipe, seed=seed, device=device)
    before = detectors.MaxSoftmax(vanilla, device=device)
    before.calibrate(task.validation.inputs, rule="papers")

    def mean_fpr(detector: detectors.Detector) -> float:
        return fmean(float(detector.accepts(x).double().mean()) for x in others)

    return mean_fpr(before) - mean_fpr(after)

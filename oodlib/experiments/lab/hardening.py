"""The systems that try to be robust and still detect, as a profile describes them."""

from typing import get_args

from torch import nn

from oodlib import detectors, models, training
from oodlib.arguments import validate
from oodlib.experiments.beyond.gates import DustbinHead, TwoGates
from oodlib.experiments.lab import pipelines
from oodlib.experiments.lab.lab import Lab
from oodlib.experiments.lab.settings import SystemName
from oodlib.hardware import devices


def hardened_system(lab: Lab, name: SystemName) -> detectors.System:
    """The robust classifier, behind one of the five detectors of Robust and still detecting."""
    validate.all_known("system", [name], get_args(SystemName))
    robust = pipelines.classifier(lab, "plain", lab.settings.epsilon)
    validation = lab.task.validation.inputs
    device = lab.settings.device
    detector: detectors.Detector
    if name == "robust":
        detector = detectors.MaxSoftmax(robust, device=device)
    elif name == "exposed-front":
        detector = detectors.MaxSoftmax(pipelines.classifier(lab, "exposed"), device=device)
    elif name == "head-front":
        detector = detectors.Dustbin(_with_head(lab, robust), device=device)
    elif name == "dustbin-front":
        detector = detectors.Dustbin(_with_dustbin(lab, robust), device=device)
    else:
        gates = pipelines.classifier(lab, "exposed"), _with_dustbin(lab, robust)
        detector = lab.class_for(TwoGates)(*gates, device=device).fit(validation)
    return detectors.System(detector.calibrate(validation, rule="papers"), robust)


def _with_head(lab: Lab, robust: nn.Module) -> nn.Module:
    """The robust network, frozen, with a head that has learnt from attacked outliers."""
    settings = lab.settings
    features = models.features(robust, lab.task.train.inputs[:2], device=settings.device)
    with devices.seeded(settings.seed):
        start = lab.class_for(DustbinHead)(robust, features.shape[1])
    dustbin = training.Dustbin(pipelines.exposure(lab).outliers, ratio=1)
    attacked = training.AttackedOutliers(
        dustbin, epsilon=settings.epsilon, steps=settings.training_steps
    )
    if lab._plan(start, settings.seed)[1].optimizer == "muon":  # the head has no convolutions
        lab = lab.replace(tuning_recipe="resnet20-tuning")
    return lab.train(attacked, start=start)


def _with_dustbin(lab: Lab, robust: nn.Module) -> nn.Module:
    """The robust network, given a dustbin and trained with ID inputs and outliers attacked."""
    settings = lab.settings
    dustbin = training.Dustbin(pipelines.exposure(lab).outliers, ratio=0.5)
    attacked = training.Adversarial(
        dustbin, epsilon=settings.epsilon, steps=settings.training_steps, attack_outliers=True
    )
    steps = settings.dustbin_steps or settings.robust_steps
    return lab.replace(tuning_steps=steps).train(attacked, start=robust)

"""The systems that try to be robust and still detect, as a profile describes them."""

from typing import get_args

from torch import nn

from oodlib import detectors, training
from oodlib.arguments import validate
from oodlib.experiments.beyond.gates import TwoGates
from oodlib.experiments.lab import pipelines
from oodlib.experiments.lab.lab import Lab
from oodlib.experiments.lab.settings import SystemName


def hardened_system(lab: Lab, name: SystemName) -> detectors.System:
    """One of the systems in the chapter Robust and still detecting, calibrated as a whole."""
    validate.all_known("system", [name], get_args(SystemName))
    classifier = _network(lab, CLASSIFIERS.get(name, name))
    validation = lab.task.validation.inputs
    device = lab.settings.device
    detector: detectors.Detector
    if name == "two-gates":
        detector = TwoGates(_network(lab, "exposed"), classifier, device=device).fit(validation)
    elif name == "exposed-front":
        detector = detectors.MaxSoftmax(_network(lab, "exposed"), device=device)
    elif name == "atom-front":
        detector = detectors.Dustbin(_network(lab, "atom"), device=device)
    else:
        detector = detectors.MaxSoftmax(classifier, device=device)
    return detectors.System(detector.calibrate(validation, rule="papers"), classifier)


#: The classifier of each system that has more than one network.
CLASSIFIERS = {"exposed-front": "robust", "atom-front": "robust", "two-gates": "robust-attacked"}


def _network(lab: Lab, name: str) -> nn.Module:
    epsilon = lab.settings.epsilon
    if name == "exposed":
        return pipelines.classifier(lab, "exposed")
    if name == "robust":
        return pipelines.classifier(lab, "plain", epsilon)
    if name == "robust-exposed":
        return pipelines.classifier(lab, "exposed", epsilon)
    if name == "robust-attacked":
        return pipelines.classifier(lab, "attacked", epsilon)

    steps = lab.settings.training_steps
    exposure = pipelines.exposure(lab)
    if name == "mined":
        attacked = lab.class_for(training.Adversarial)(
            exposure, epsilon=epsilon, steps=steps, attack_outliers=True
        )
        return lab.train(lab.class_for(training.Mined)(attacked), start=_network(lab, "robust"))
    dustbin = training.Dustbin(exposure.outliers, ratio=exposure.ratio)
    atom = lab.class_for(training.Mined)(
        lab.class_for(training.AttackedOutliers)(dustbin, epsilon=epsilon, steps=steps)
    )
    return lab.train(atom, start=lab.vanilla())

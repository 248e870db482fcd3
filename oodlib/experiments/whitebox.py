"""The two papers meet: the A-CNNs of Abbasi et al. under the white-box attack of Song et al."""

import torch

from oodlib import attacks, detectors, models
from oodlib.data.samples import labels_of
from oodlib.experiments import composition, fgs, rows
from oodlib.experiments.lab import Lab
from oodlib.experiments.rejection import a_cnn

SHARES_OF_EPSILON = (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)


def whitebox(lab: Lab, name: str) -> list[rows.Row]:
    """How often one A-CNN, at 95% TPR, accepts an attacked input and gives it a wrong class.

    The white-box attack has a random target, and starts from ID images or from OOD ones that are
    in no candidate. Black-box FGS starts from the same ID images, and any wrong class will do.
    """
    s, model = lab.settings, a_cnn(lab, name)
    detector = detectors.Dustbin(model, device=s.device).calibrate(lab.task.validation.inputs)
    test, classes = lab.task.test.draw(s.sweep_samples), len(lab.task.train.classes)
    labels, generator = labels_of(test), torch.Generator().manual_seed(s.seed)
    wrong = (labels + torch.randint(1, classes, labels.shape, generator=generator)) % classes
    starts = {"whitebox_id": (test.inputs, wrong)}
    for samples in list(composition.judges(lab).values())[:1]:
        x = samples.inputs[: s.sweep_samples]
        starts["whitebox_ood"] = x, torch.randint(classes, (len(x),), generator=generator)

    surrogate, table = lab.once(("surrogate", s), lambda: fgs.surrogate(lab)), []
    for epsilon in sorted({share * s.whitebox_epsilon for share in SHARES_OF_EPSILON}):
        x = attacks.fgs(surrogate, test.inputs, labels, epsilon=epsilon, device=s.device)
        guesses = models.logits(model, x, device=s.device)[:, :classes].argmax(1)
        found = [rows.share("blackbox_id", detector.accepts(x) & (guesses != labels))]
        options: dict = {"epsilon": epsilon, "steps": s.steps, "lambdas": s.attack_lambdas}
        for metric, start in starts.items():
            result = attacks.open_world(
                detector, model, *start, **options, seed=s.seed, device=s.device
            )
            found.append(rows.share(metric, result.succeeded))
        table += rows.about(found, outliers=name, epsilon=epsilon)
    return table

"""Fig. 1 of Abbasi et al.: three MLPs on the two moons, probed far from the data."""

import torch
from torch import nn

from oodlib import data, models, training
from oodlib.experiments import rows
from oodlib.experiments.lab import Lab

# Read from the paper's first two panels. Its third has the last probe at (2, -2).
PROBES = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])
LAYOUTS = ("collapsed", "surrounding")


def _train(lab: Lab, layout: str) -> nn.Module:
    s = lab.settings
    objective: training.Objective = training.Plain()
    if layout:
        outliers = data.moon_outliers(layout, s.outlier_samples, seed=s.seed)
        objective = training.Dustbin(outliers, weight=s.outlier_weight, ratio=0.4)
    model, points = models.build("mlp", 2, seed=s.seed), data.moons(noise=s.noise, seed=s.seed)
    return training.train(
        model, points, objective=objective, epochs=s.epochs, seed=s.seed, device=s.device
    )


def moons(lab: Lab) -> list[rows.Row]:
    """For each MLP: what it does with fresh ID points, and with the four probes."""
    s, table = lab.settings, []
    test = data.moons(2000, noise=s.noise, seed=s.seed + 1)
    assert test.labels is not None
    for layout in ("", *LAYOUTS):
        model = _train(lab, layout)
        predictions = models.logits(model, test.inputs, device=s.device).argmax(1)
        confidence, classes = models.logits(model, PROBES, device=s.device).softmax(1).max(1)
        measured = [
            *rows.outcomes(predictions, test.labels, 2),
            rows.row("probes_rejected", int((classes == 2).sum()), len(PROBES)),
            rows.row("probe_confidence", float(confidence.mean()), len(PROBES)),
        ]
        table += rows.about(measured, outliers=layout)
    return table

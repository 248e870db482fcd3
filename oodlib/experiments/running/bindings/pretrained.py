"""The arguments that a profile gives the table of pretrained backbones."""

from functools import partial

from oodlib import data, models
from oodlib.experiments import beyond
from oodlib.experiments.running.bindings.experiment import Call, Part, inputs_of
from oodlib.experiments.running.lab import Lab
from oodlib.models.descriptions import build_network

SCRATCH_SIZE = 32  # what an audit trains at when it is given no model


def backbones(lab: Lab, part: Part) -> list[Call]:
    settings, task = lab.settings, lab.task
    if task.sound or task.train.inputs.ndim != 4:
        raise ValueError(f"The backbones are for images, and {lab.task_name} has none.")
    few = data.Splits(
        task.train.draw(settings.fit_samples, seed=settings.seed),
        task.validation.draw(settings.test_samples),
        task.test.draw(settings.test_samples),
    )
    call = partial(
        beyond.backbone_table,
        build_network(settings.network, len(task.train.classes), settings.seed),
        {name: models.pretrained(name) for name in settings.backbones},
        few,
        inputs_of(lab.test_sets),
        size=min(SCRATCH_SIZE, settings.size),
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]

"""The arguments that a profile gives the table of outlier pools."""

from functools import partial

from oodlib import data
from oodlib.data.formats.images import RESIZES
from oodlib.experiments import beyond
from oodlib.experiments.running.bindings.experiment import Call, Part, inputs_of
from oodlib.experiments.running.lab import Lab


def _sources(lab: Lab, resize: str) -> dict[str, data.Samples]:
    resized = lab.replace(resize=resize)
    return {name: resized.outliers(name).train for name in lab.usable_outliers()}


def aliased_sources(lab: Lab) -> dict[str, data.Samples]:
    """The sources under the resize that the lab's own sets do not have."""
    return _sources(lab, "aliased")


def pools(lab: Lab, part: Part) -> list[Call]:
    """Every seed has the same pools, so that the seeds differ in their training alone."""
    settings = lab.settings
    outlier_pools = beyond.pools.draw(
        {resize: _sources(lab, resize) for resize in RESIZES},
        size=settings.composed_samples,
        breadths=settings.pool_breadths,
    )
    _, recipe = lab.replace(from_scratch=False).retraining()
    call = partial(
        beyond.pool_table,
        lab.vanilla(),
        lab.task,
        lab.task.train.draw(settings.reference_samples, seed=settings.seed),
        outlier_pools,
        inputs_of(lab.test_sets),
        k=settings.k,
        recipe=recipe,
        outlier_weight=settings.outlier_weight,
        outlier_ratio=settings.outlier_ratio,
        test_samples=settings.test_samples,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]

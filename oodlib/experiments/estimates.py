"""A rough forecast of the time that some jobs will take on this machine.

Work is counted in forward passes of one input, and one pass is timed on blank inputs.
"""

import time
from collections.abc import Iterator
from functools import cache

import torch

from oodlib import _devices, corruptions
from oodlib.data import builtin, downloads, loading
from oodlib.experiments import methods
from oodlib.experiments.lab import Lab, build_network
from oodlib.experiments.registry import find
from oodlib.models.inference import prepare
from oodlib.training.recipes import RECIPES

TRAINING, GRADIENT = 3, 2  # passes for an input's weight update, and for its own gradient
SCORING = {"odin": 3, "mahalanobis": 6}  # passes for a score, where it takes more than one
TUNING = 100  # passes for each tuning sample
UNKNOWN_SIZE, BUILT_IN_SIZE = 50_000, 3000  # training samples of a set that we have not counted
LOADING = 3.0  # seconds a job


@cache
def _pass_seconds(network: str, shape: tuple[int, ...], device: torch.device) -> float:
    """A third of a training step, for one input."""
    model, times = build_network(network, 10, 0).to(device).train(), []
    x = prepare(torch.zeros(8 if device.type == "cpu" else 128, *shape), device)
    fast = _devices.has_fast_bfloat16(device)
    with _devices.seeded(0, device), torch.enable_grad():
        for _ in range(3):
            started = time.perf_counter()
            with torch.autocast(device.type, torch.bfloat16, enabled=fast):
                loss = model(x).sum()
            loss.backward()
            next(p for p in model.parameters() if p.grad is not None).grad.cpu()  # type: ignore[union-attr]
            times.append(time.perf_counter() - started)
    return min(times) / len(x) / TRAINING


@cache
def _size(task: str) -> int:
    if task in builtin.SETS:
        return BUILT_IN_SIZE
    if loading.is_named(task) and not downloads.locate(task):
        return UNKNOWN_SIZE
    split = "train" if "train" in loading.splits(task) else next(iter(loading.splits(task)), None)
    return loading.listing(task, split).count


def _work(name: str, lab: Lab, part: tuple) -> Iterator[tuple[object, float]]:
    """The passes that one part takes, each under a key that it shares with any equal work."""
    s, second = lab.settings, name == "architecture"
    network = s.second_network if second else s.network
    recipe = RECIPES[s.recipe or network.split()[0]]
    epochs = (s.second_epochs if second else s.epochs) or recipe.epochs
    area = sum(recipe.image_scale(step, 20) ** 2 for step in range(20)) / 20
    whole = TRAINING * epochs * area * _size(lab.task_name)

    def retraining(steps: int, ratio: float, scratch: bool = s.from_scratch) -> float:
        return (1 + ratio) * (whole if scratch else TRAINING * steps * recipe.batch_size)

    yield (network, "vanilla"), whole
    sets = len(lab.present((*s.outliers, *s.test_sets) if lab.study != "song" else s.test_sets))
    tested, outliers = (
        (sets + 3) * min(s.test_samples, _size(lab.task_name) // 4),
        sets * s.outlier_samples,
    )
    if lab.study != "song":
        if name in ("rejection", "calibration", "composition", "scratch") and part[0]:
            scratch = s.from_scratch or name == "scratch"
            yield (name, part), retraining(s.tuning_steps, s.outlier_ratio, scratch) + tested
        elif name in ("fgs", "whitebox"):
            yield (name, part), 4 * s.alpha_count * s.attack_samples + tested
        else:
            yield "features", min(outliers, _size(lab.task_name))
        return

    choice = next((p for p in part if p in methods.NAMED), "attacked-exposure" * ("outl" in name))
    robust = "robust" in (name[:6], *part[:1]) and "natural" not in part or name == "mixing"
    share = part[1] if name == "tradeoff" else float(robust or name == "attacked-outliers")
    harder, cost = 1 + bool(share) * s.training_steps * GRADIENT / TRAINING, SCORING.get(choice, 1)
    if share:
        yield (network, "robust", share), harder * retraining(s.robust_steps, 0)
    if choice and (kind := methods.find(choice).network) != "plain":
        ratio, scratch = (2, False) if "expos" in choice else (s.outlier_ratio, s.from_scratch)
        yield (network, kind, share), harder * retraining(s.tuning_steps, ratio, scratch)
    yield (network, choice, share), s.fit_samples + (cost > 1) * TUNING * s.tuning_samples
    steps = GRADIENT * s.steps * (len(s.attack_lambdas) if share else 1 / 2)
    inputs = {
        "corruption": len(corruptions.NAMES) * len(s.severities) * s.corruption_samples * sets,
        "strength": 8 * steps * s.sweep_samples,
    }
    attacked = "attack" in name or name == "tradeoff"
    yield (
        (name, part),
        cost * inputs.get(name, steps * s.attack_samples * sets if attacked else tested),
    )


class Forecast:
    """Call it on each job in turn. Work that an earlier job will have done is not counted again."""

    def __init__(self) -> None:
        self.counted: set[object] = set()

    def seconds(self, name: str, lab: Lab) -> float:
        s = lab.settings
        if lab.study == "moons":
            return LOADING
        network = s.second_network if name == "architecture" else s.network
        shape = (
            (1, 128 if s.paper_sound else 64, 128) if lab.study == "sound" else (3, s.size, s.size)
        )
        passes = 0.0
        for part in find(name).parts(lab):
            for key, count in _work(name, lab, part):
                passes += count * ((lab.task_name, s.seed, key) not in self.counted)
                self.counted.add((lab.task_name, s.seed, key))
        try:
            return LOADING + passes * _pass_seconds(network, shape, _devices.choose(s.device))
        except RuntimeError:  # the task's inputs have another shape: vectors, say
            return LOADING

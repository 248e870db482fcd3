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
from oodlib.experiments.pipelines import EXPOSED
from oodlib.experiments.registry import find
from oodlib.models.inference import prepare
from oodlib.training.recipes import RECIPES

TRAINING, GRADIENT = 3, 2  # passes for an input's weight update, and for its own gradient
SCORING = {"odin": 3, "mahalanobis": 6}  # passes for a score, where it takes more than one
ATTACKS = ("attack", "robust-attack", "tradeoff", "attacked-outliers")
TUNING = 100  # passes for each tuning sample
UNKNOWN_SIZE, BUILT_IN_SIZE = 50_000, 3000  # training samples of a set that we have not counted
LOADING = 3.0  # seconds a job
QUICK = 0.05  # seconds a step


@cache
def _pass_seconds(network: str, shape: tuple[int, ...], device: torch.device) -> float:
    """A third of a training step, for one input, in the largest batch that is quick to time."""
    model = build_network(network, 10, 0).to(device).train()
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    fast = _devices.has_fast_bfloat16(device)

    def step(x: torch.Tensor) -> float:
        started = time.perf_counter()
        with torch.autocast(device.type, torch.bfloat16, enabled=fast):
            loss = model(x).sum()
        loss.backward()
        torch.zeros((), device=device).item()  # wait for a GPU to finish
        return time.perf_counter() - started

    with _devices.seeded(0, device), torch.enable_grad():
        for count in (8, 32, 128):
            x = prepare(torch.zeros(count, *shape), device)
            if (seconds := min(step(x) for _ in range(3))) > QUICK:
                break
    return seconds / count / TRAINING


@cache
def _size(task: str) -> int:
    if task in builtin.SETS:
        return BUILT_IN_SIZE
    if loading.is_named(task) and not downloads.locate(task):
        return UNKNOWN_SIZE
    split = "train" if "train" in loading.splits(task) else next(iter(loading.splits(task)), None)
    return loading.listing(task, split).count


def _song_part(name: str, part: tuple) -> tuple[methods.Choice, float]:
    """The part's detector, and the share of ε that its network is trained against."""
    if name == "tradeoff":
        return part[0], part[1]
    if name == "robust":
        return part[1], float(part[0] == "robust")
    if not part:
        return "msp" if name == "mixing" else "attacked-exposure", 1.0
    return part[0], float(name == "robust-attack")


def _work(name: str, lab: Lab, part: tuple) -> Iterator[tuple[object, float]]:
    """The passes that one part takes, each under a key that it shares with any equal work."""
    s, size, second = lab.settings, _size(lab.task_name), name == "architecture"
    network = s.second_network if second else s.network
    recipe = RECIPES[s.recipe or network.split()[0]]
    area = sum(recipe.image_scale(step, 20) ** 2 for step in range(20)) / 20
    whole = TRAINING * ((s.second_epochs if second else s.epochs) or recipe.epochs) * area * size
    sets = len(lab.present(s.test_sets if lab.study == "song" else (*s.outliers, *s.test_sets)))
    tested = (sets + 3) * min(s.test_samples, size // 4)

    def retraining(steps: int, ratio: float, scratch: bool) -> float:
        return (1 + ratio) * (whole if scratch else TRAINING * steps * recipe.batch_size)

    yield (network, "vanilla"), whole
    if name in ("protection", "sensitivity"):
        yield "features", (sets + 1) * min(s.outlier_samples, size)
    elif name in ("fgs", "whitebox"):
        yield "surrogate", whole
        yield (name, part), 4 * s.alpha_count * s.attack_samples
    elif lab.study != "song":
        again = retraining(s.tuning_steps, s.outlier_ratio, s.from_scratch or name == "scratch")
        yield (name, part), again * bool(part[0]) + tested
    else:
        choice, share = _song_part(name, part)
        harder = 1 + bool(share) * s.training_steps * GRADIENT / TRAINING
        if share:
            yield (network, share), harder * retraining(s.robust_steps, 0, s.from_scratch)
        if (kind := methods.find(choice).network) != "plain":
            ratio, scratch = (2, False) if kind in EXPOSED else (s.outlier_ratio, s.from_scratch)
            yield (network, kind, share), harder * retraining(s.tuning_steps, ratio, scratch)
        cost = SCORING.get(methods.name_of(choice), 1)
        yield (network, choice, share), s.fit_samples + (cost > 1) * TUNING * s.tuning_samples
        # Most inputs soon beat a natural network, and resist a robust one at every λ.
        steps = GRADIENT * s.steps * (len(s.attack_lambdas) if share else 1 / 2)
        inputs = {
            "corruption": len(corruptions.NAMES) * len(s.severities) * s.corruption_samples * sets,
            "strength": 8 * steps * s.sweep_samples,
            **dict.fromkeys(ATTACKS, steps * s.attack_samples * sets),
        }
        yield (name, part), cost * inputs.get(name, tested)


class Forecast:
    """Call it on each job in turn. Work that an earlier job will have done is not counted again."""

    def __init__(self) -> None:
        self.counted: set[object] = set()

    def seconds(self, name: str, lab: Lab, *, done: bool = False) -> float:
        s = lab.settings
        if lab.study == "moons":
            return 0.0 if done else LOADING
        network = s.second_network if name == "architecture" else s.network
        shape = (
            (1, 128 if s.paper_sound else 64, 128) if lab.study == "sound" else (3, s.size, s.size)
        )
        passes = 0.0
        for part in find(name).parts(lab):
            for key, count in _work(name, lab, part):
                passes += count * ((lab.task_name, s.seed, key) not in self.counted)
                self.counted.add((lab.task_name, s.seed, key))
        if done:
            return 0.0
        try:
            return LOADING + passes * _pass_seconds(network, shape, _devices.choose(s.device))
        except RuntimeError:  # the task's inputs have another shape: vectors, say
            return LOADING

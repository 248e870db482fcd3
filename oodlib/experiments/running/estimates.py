"""A rough forecast of the time that some jobs will take on this machine.

Work is counted in forward passes of one input, and one pass is timed on blank inputs.
"""

import time
from collections.abc import Hashable
from functools import cache

import torch

from oodlib import corruptions
from oodlib.data import loading
from oodlib.data.named import builtin, downloads
from oodlib.detectors import methods
from oodlib.experiments.beyond.selection import STRATEGIES
from oodlib.experiments.running.bindings.experiment import Part
from oodlib.experiments.running.lab import Lab
from oodlib.experiments.running.pipelines import EXPOSED
from oodlib.hardware import devices
from oodlib.models import published
from oodlib.models.descriptions import Description, build_network
from oodlib.models.inference import prepare
from oodlib.results.records import SONG_STUDIES
from oodlib.training.recipes import RECIPES

# The cost of some work on one input, in forward passes.
TRAINING_PASSES = 3
GRADIENT_PASSES = 2
TUNING_PASSES = 100
BACKBONE_PASSES = 10  # a pretrained model at 224 px, in passes of fastnet at 150 px
SCORING_PASSES = {"odin": 3, "mahalanobis": 6}  # every other detector takes one

# The training samples of a set that we have not counted.
UNKNOWN_SIZE = 50_000
BUILT_IN_SIZE = 3000

LOADING_SECONDS = 3.0  # of each job
SLOW_SECONDS = 0.5  # a CPU's step that takes this long is timed only once
#: The batches to time in turn, each with the seconds above which no larger one is tried.
TIMED_BATCHES = {2: SLOW_SECONDS, 8: 0.05, 32: 0.05, 128: 0.05}
ATTACKS = ("attack", "robust-attack", "tradeoff", "attacked-outliers")

#: Passes, by what they compute. Work that two parts share has the same key in both.
Work = dict[Hashable, float]


class Forecast:
    """Call it on each job in turn. Work that an earlier job will have done is not counted again."""

    def __init__(self) -> None:
        self._counted: set[Hashable] = set()

    def seconds(self, name: str, lab: Lab, parts: list[Part], *, done: bool = False) -> float:
        """The time of some parts. If `done`, they take none, but later ones share their work."""
        if lab.study == "moons":
            return 0.0 if done else LOADING_SECONDS
        if name == "architecture":
            settings = lab.settings
            lab = lab.replace(network=settings.second_network, epochs=settings.second_epochs)

        passes = 0.0
        for part in parts:
            work = _song_work if lab.study in SONG_STUDIES else _abbasi_work
            for what, count in work(name, lab, part).items():
                key = (lab.task_name, lab.settings.seed, lab.settings.network, what)
                if key not in self._counted:
                    self._counted.add(key)
                    passes += count
        if done:
            return 0.0
        try:
            device = devices.choose(lab.settings.device)
            return LOADING_SECONDS + passes * _pass_seconds(
                lab.settings.network, _shape(lab), device
            )
        except RuntimeError:  # the task's inputs have another shape: vectors, say
            return LOADING_SECONDS


def _shape(lab: Lab) -> tuple[int, ...]:
    if lab.study == "sound":
        return (1, 128 if lab.settings.paper_sound else 64, 128)
    return (3, lab.settings.size, lab.settings.size)


@cache
def _pass_seconds(network: Description, shape: tuple[int, ...], device: torch.device) -> float:
    """A third of a training step, for one input, in the largest batch that is quick to time."""
    model = build_network(network, num_classes=10, seed=0).to(device).train()
    model.to(memory_format=devices.layout(device))  # type: ignore[call-overload]
    precision = devices.fast_dtype(device)

    def step_seconds(x: torch.Tensor) -> float:
        started = time.perf_counter()
        with torch.autocast(device.type, precision, enabled=precision is not None):
            loss = model(x).sum()
        loss.backward()
        torch.zeros((), device=device).item()  # wait for a GPU to finish
        return time.perf_counter() - started

    with devices.seeded(0, device), devices.exact(device), torch.enable_grad():
        for count, long_enough in TIMED_BATCHES.items():
            x = prepare(torch.zeros(count, *shape), device)
            seconds = step_seconds(x)
            if device.type != "cpu" or seconds < SLOW_SECONDS:  # a first step is partly set-up
                seconds = min(step_seconds(x) for _ in range(2))
            if seconds > long_enough:
                break
    return seconds / count / TRAINING_PASSES


@cache
def _training_size(task: str) -> int:
    if task in builtin.SETS:
        return BUILT_IN_SIZE
    if loading.is_named(task) and not downloads.locate(task):
        return UNKNOWN_SIZE
    splits = loading.splits(task)
    return loading.listing(task, "train" if "train" in splits else next(iter(splits), None)).count


def _architecture(network: Description) -> str:
    if not isinstance(network, str):
        return "tiny-cnn"  # its recipe is the nearest to that of a network of the user's
    if network in published.NETWORKS:
        return published.NETWORKS[network].architecture
    return network.split()[0]


def _vanilla(lab: Lab) -> float:
    return 0 if lab.settings.network in published.NETWORKS else _training(lab)


def _training(lab: Lab, *, tuning_steps: int | None = None, ratio: float = 0) -> float:
    """The passes of a training from scratch, or of a fine-tuning, with `ratio` outliers on top."""
    settings = lab.settings
    recipe = RECIPES[settings.recipe or _architecture(settings.network)]
    if tuning_steps is None:
        mean_area = sum(recipe.image_scale(step, 20) ** 2 for step in range(20)) / 20
        inputs = (settings.epochs or recipe.epochs) * mean_area * _training_size(lab.task_name)
    else:
        inputs = tuning_steps * recipe.batch_size
    return TRAINING_PASSES * (1 + ratio) * inputs


def _testing(lab: Lab, set_count: int) -> float:
    """The inputs of a table on clean data: its OOD sets, and about three sets' worth of ID data."""
    return (set_count + 3) * min(lab.settings.test_samples, _training_size(lab.task_name) // 4)


def _abbasi_work(name: str, lab: Lab, part: Part) -> Work:
    settings = lab.settings
    set_count = len(lab.present([*settings.outliers, *settings.test_sets]))
    work: Work = {"vanilla": _vanilla(lab)}
    if name in ("protection", "sensitivity"):
        each = min(settings.outlier_samples, _training_size(lab.task_name))
        work["features"] = (set_count + 1) * each
    elif name == "pools":
        sources = len(lab.present(settings.outliers))
        pools = sources * (sources + 1) * settings.pool_breadths  # each and each pair, twice
        tuning = _training(lab, tuning_steps=settings.tuning_steps, ratio=settings.outlier_ratio)
        work[name] = pools * (tuning + _testing(lab, set_count))
    elif name in ("fgs", "transfer", "whitebox"):
        work["surrogate"] = _training(lab)
        work[name, part.outliers] = 4 * settings.alpha_count * settings.attack_samples
    else:
        is_tuned = name == "calibration" and settings.tune_calibrated
        from_scratch = name == "scratch" or (settings.from_scratch and not is_tuned)
        steps = None if from_scratch else settings.tuning_steps
        passes = _testing(lab, set_count)
        if part.outliers or name == "scratch":
            passes += _training(lab, tuning_steps=steps, ratio=settings.outlier_ratio)
        networks = len(STRATEGIES) if name == "composition" else 1
        work[name, repr(part)] = networks * passes
    return work


def _hardened_work(name: str, lab: Lab, part: Part) -> Work:
    """Each system counts as one more adversarial fine-tuning, and as two networks to attack."""
    settings = lab.settings
    slowdown = 1 + settings.training_steps * GRADIENT_PASSES / TRAINING_PASSES
    tuning = _training(lab, tuning_steps=settings.tuning_steps, ratio=2)
    set_count = len(lab.present(settings.test_sets))
    attack = GRADIENT_PASSES * settings.steps * len(settings.attack_lambdas)
    if name == "frontier":
        passes = attack * settings.attack_samples * set_count + _testing(lab, set_count)
    else:
        each = attack * (4 + 8 * settings.restarts) + settings.queries
        passes = each * settings.sweep_samples * set_count
    return {
        "vanilla": _vanilla(lab),
        ("plain", 1): slowdown * _training(lab, tuning_steps=settings.robust_steps),
        ("system", part.columns["detector"]): slowdown * tuning,
        (name, repr(part)): 2 * passes,
    }


def _song_work(name: str, lab: Lab, part: Part) -> Work:
    if name == "roughness":  # it has no network
        return {}
    settings = lab.settings
    if name == "backbones":
        images = settings.fit_samples + (2 + len(settings.test_sets)) * settings.test_samples
        return {name: BACKBONE_PASSES * (1 + len(settings.backbones)) * images}
    if name in ("frontier", "breaking"):
        return _hardened_work(name, lab, part)
    share = part.training_share
    work: Work = {"vanilla": _vanilla(lab)}

    slowdown = 1 + settings.training_steps * GRADIENT_PASSES / TRAINING_PASSES if share else 1
    if share:
        steps = None if settings.from_scratch else settings.robust_steps
        work["plain", share] = slowdown * _training(lab, tuning_steps=steps)
    _, kind, _ = part.network
    if kind in EXPOSED:
        work[kind, share] = slowdown * _training(lab, tuning_steps=settings.tuning_steps, ratio=2)
    elif kind != "plain":
        steps = None if settings.from_scratch else settings.tuning_steps
        ratio = settings.outlier_ratio
        work[kind, share] = slowdown * _training(lab, tuning_steps=steps, ratio=ratio)

    score_passes = SCORING_PASSES.get(methods.name_of(part.method), 1)
    tuning = TUNING_PASSES * settings.tuning_samples if part.method in SCORING_PASSES else 0
    work["fit", methods.name_of(part.method), share] = settings.fit_samples + tuning

    set_count = len(lab.present(settings.test_sets))
    # Most inputs soon beat a natural network, and resist a robust one at every λ.
    rounds = len(settings.attack_lambdas) if share else 1 / 2
    attack_passes = GRADIENT_PASSES * settings.steps * rounds
    if name == "tuning":
        scores: float = 0
    elif name == "corruption":
        versions = len(corruptions.NAMES) * len(settings.severities)
        scores = versions * settings.corruption_samples * set_count
    elif name in ("aliasing", "learnt-resize"):
        scores = 7 * settings.resize_samples  # five shares, and twice as many ID images
    elif name == "strength":
        scores = 8 * attack_passes * settings.sweep_samples
    elif name in ATTACKS:
        scores = attack_passes * settings.attack_samples * (len(settings.attack_sets) or set_count)
    else:
        scores = _testing(lab, set_count)
    work[name, repr(part)] = score_passes * scores
    return work

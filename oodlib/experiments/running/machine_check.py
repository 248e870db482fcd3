"""``oodlib check``: does this machine compute rightly, and how fast?

It trains a small network on made-up images, so it reads and downloads nothing.
"""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import torch
import torch.nn.functional as F
from oodlib.experiments.running.reproduce import reproduce
from torch import Tensor, nn

from oodlib import attacks, detectors, models, training
from oodlib.attacks.projected import margin
from oodlib.data import loading
from oodlib.data.samples import Samples, labels_of
from oodlib.experiments.running import profiles
from oodlib.hardware import devices
from oodlib.results import provenance
from oodlib.training.recipes import RECIPES

T = TypeVar("T")

PROFILES = ("demo", "laptop", "thorough", "paper")
NETWORK = "fastnet widths=(24,32,48)"
RECIPE = replace(RECIPES["fastnet"], epochs=4, batch_size=64, small_start=())
CLASSES = 10
TRAINING_IMAGES = 640
TEST_IMAGES = 100
ATTACKED_IMAGES = 20
EPSILON = 8 / 255
ATTACK_STEPS = 5
DETECTORS: dict[str, Callable[..., detectors.Detector]] = {
    "ODIN": detectors.ODIN,
    "Mahalanobis": partial(detectors.Mahalanobis, epsilon=0.001, tuning_samples=30),
    "kNN": partial(detectors.KNN, k=5),
}


@dataclass(frozen=True)
class Finding:
    """One line of the report. One that has a `limit` is a test, which a larger `value` fails."""

    section: Literal["machine", "answers", "speed", "forecast"]
    item: str
    value: str | float | None
    unit: str = ""
    limit: float | None = None

    @property
    def ok(self) -> bool | None:
        """Whether the test has passed, which a NaN has not. None if this is no test."""
        if self.limit is None:
            return None
        return isinstance(self.value, float) and self.value <= self.limit


def check(device: devices.Device = None) -> Iterator[Finding]:
    """The findings, each as soon as it is known. The machine comes first, in case of a crash."""
    device = devices.choose(device)
    yield from _machine(device)

    samples = _made_up_images(TRAINING_IMAGES + TEST_IMAGES)
    train, test = samples[:TRAINING_IMAGES], samples[TRAINING_IMAGES:]
    untrained = models.build(NETWORK, CLASSES)

    def trained() -> nn.Module:
        return training.train(untrained, train, recipe=RECIPE, device=device, progress=False)

    first, model, training_seconds = _twice(trained)
    predictions = models.logits(model, test.inputs, device=device).argmax(1)
    mistakes = _share_unlike(predictions, labels_of(test))
    yield Finding("answers", "test error after training", mistakes, "share of images", 0.1)
    changed = _share_unlike(_weights(first), _weights(model))
    yield Finding("answers", "training, against a second run", changed, "share of weights", 0)
    yield from _against_float64(model, test, device)

    guards = _calibrated(model, train, test, device)
    outliers = 0.9 * test.inputs + 0.1 * test.inputs.transpose(2, 3)  # only just OOD
    _, _, scoring_seconds = _twice(partial(guards["ODIN"].score, outliers))
    one, other, attack_seconds = _twice(partial(_attack, guards["Mahalanobis"], outliers))
    changed = _share_unlike(one.inputs, other.inputs)
    yield Finding("answers", "the attack, against a second run", changed, "share of pixels", 0)

    if device.type != "cpu":
        on_cpu = _calibrated(model, train, test, devices.CPU)
        for name, detector in guards.items():
            error = _error(detector.score(outliers), on_cpu[name].score(outliers))
            yield Finding("answers", f"{name} scores, against the CPU", error, "relative", 0.01)
        expected = _attack(on_cpu["Mahalanobis"], outliers)
        unlike = _share_unlike(one.succeeded, expected.succeeded)
        yield Finding(
            "answers", "attack successes, against the CPU", unlike, "share of images", 0.1
        )

    trained_images = RECIPE.steps(len(train)) * RECIPE.batch_size
    yield Finding("speed", "training", trained_images / training_seconds, "images/s")
    yield Finding("speed", "scoring by ODIN", len(outliers) / scoring_seconds, "images/s")
    yield Finding("speed", "attacking Mahalanobis", ATTACKED_IMAGES / attack_seconds, "images/s")
    for profile in PROFILES:
        yield _forecast(profile, device)


def _machine(device: torch.device) -> Iterator[Finding]:
    about = provenance.machine(device)
    hardware = about["hardware"]
    precision = devices.fast_dtype(device) or torch.float32
    facts = {"device": hardware["device"], "trains in": str(precision).removeprefix("torch.")}
    if device.type != "cpu":
        facts["device memory"] = f"{devices.memory(device) / 1e9:.1f} GB"
    facts |= {name: hardware[name] for name in ("system", "processor", "cores", "threads")}
    facts |= about["versions"] | {"commit": about["commit"] or "unknown"}
    if device.type == "cuda":
        facts |= {"CUDA": torch.version.cuda, "cuDNN": torch.backends.cudnn.version()}
    for name, value in facts.items():
        yield Finding("machine", name, str(value))


def _made_up_images(count: int) -> Samples:
    """Noisy images of 32 px, in which each class is a faint, smooth pattern of its own."""
    generator = torch.Generator().manual_seed(0)
    coarse = torch.rand(CLASSES, 3, 4, 4, generator=generator)
    patterns = F.interpolate(coarse, 32, mode="bilinear")
    labels = torch.arange(count) % CLASSES
    noise = torch.rand(count, 3, 32, 32, generator=generator)
    return Samples(0.5 * patterns[labels] + 0.5 * noise, labels)


def _against_float64(model: nn.Module, test: Samples, device: torch.device) -> Iterator[Finding]:
    """A pass forwards and one backwards, against plain torch in float64 on the CPU."""
    x, y = test.inputs, labels_of(test)
    precise_x = x.double().requires_grad_()
    with torch.enable_grad():
        logits = copy.deepcopy(model).double()(precise_x)
        [gradient] = torch.autograd.grad(margin(logits, y).sum(), precise_x)

    error = _error(models.logits(model, x, device=device), logits.detach())
    yield Finding("answers", "logits, against float64", error, "relative", 1e-4)
    step = attacks.fgs(model, x, y, epsilon=EPSILON, device=device) - x
    unlike = _share_unlike(step.sign(), gradient.sign())
    yield Finding("answers", "gradient signs, against float64", unlike, "share of pixels", 0.01)


def _calibrated(
    model: nn.Module, train: Samples, test: Samples, device: torch.device
) -> dict[str, detectors.Detector]:
    return {
        name: build(model, device=device).fit(train.inputs, train.labels).calibrate(test.inputs)
        for name, build in DETECTORS.items()
    }


def _attack(detector: detectors.Detector, x: Tensor) -> attacks.Result:
    targets = (torch.arange(ATTACKED_IMAGES) + 1) % CLASSES
    return attacks.open_world(
        detector,
        detector.model,
        x[:ATTACKED_IMAGES],
        targets,
        epsilon=EPSILON,
        steps=ATTACK_STEPS,
        lambdas=[0.1],
        device=detector.device,
    )


def _forecast(profile: str, device: torch.device) -> Finding:
    """The time that ``oodlib reproduce --dry-run`` gives for one seed, with an empty store."""
    studies = dict(profiles.load(profile).studies)
    studies.pop("pretrained", None)  # a small aside, left out until its data is fetched
    tasks = {task for study in studies.values() for task in study} - {"moons"}
    missing = sorted(task for task in tasks if not loading.available(loading.or_stand_in(task)))
    if missing:
        return Finding("forecast", profile, None, f"the data folder lacks {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as no_records:
        survey = reproduce(
            profile,
            first_seed=0,
            seed_count=1,
            only=(),
            out=Path(no_records),
            force=True,
            dry_run=True,
            scheduler=None,
            device=str(device),
            say=lambda message: None,
        )
    hours = sum(progress.minutes for progress in survey) / 60
    return Finding("forecast", profile, hours, "hours a seed")


def _twice(work: Callable[[], T]) -> tuple[T, T, float]:
    """Two results of `work`, and the seconds of the second. The first warms the device up."""
    first = work()
    started = time.perf_counter()
    second = work()
    return first, second, time.perf_counter() - started


def _weights(model: nn.Module) -> Tensor:
    return torch.cat([weight.detach().flatten() for weight in model.parameters()])


def _share_unlike(found: Tensor, expected: Tensor) -> float:
    return float((found != expected).double().mean())


def _error(found: Tensor, expected: Tensor) -> float:
    """The root mean square of the difference, over the spread of what was expected."""
    return float((found - expected).square().mean().sqrt() / expected.std())

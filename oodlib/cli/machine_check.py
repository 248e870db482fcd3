"""The tests of ``oodlib check``: does this machine compute rightly, and how fast?

It trains a small network on made-up images, so it downloads nothing.
"""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import numpy as np
import torch
import torch.nn.functional as F
from scipy.io import wavfile
from torch import Tensor, nn

from oodlib import attacks, data, detectors, models, training
from oodlib.attacks.projected import margin
from oodlib.hardware import devices
from oodlib.results import provenance
from oodlib.training.recipes import RECIPES

RECIPE = replace(RECIPES["fastnet"], epochs=4, batch_size=64, small_start=())
TRAINING_IMAGES = 640
TEST_IMAGES = 100
ATTACKED_IMAGES = 20
ATTACK_STEPS = 5
DETECTORS: dict[str, Callable] = {
    "ODIN": detectors.ODIN,
    "Mahalanobis": partial(detectors.Mahalanobis, epsilon=0.001, tuning_samples=30),
    "kNN": partial(detectors.KNN, k=5),
}


@dataclass(frozen=True)
class ReportLine:
    """One line of the report. One that has a `limit` is a test, which a larger `value` fails."""

    section: str
    item: str
    value: str | float
    unit: str = ""
    limit: float | None = None

    @property
    def ok(self) -> bool | None:
        """Whether the test has passed, which a NaN has not. None if this is no test."""
        return None if self.limit is None else float(self.value) <= self.limit


def check(device: devices.Device) -> Iterator[ReportLine]:
    """The lines, each as soon as it is known. The machine comes first, in case of a crash."""
    device = devices.choose(device)
    for name, value in _machine(device).items():
        yield ReportLine("machine", name, str(value))

    # Noisy images, in which each of ten classes is a faint, smooth pattern of its own.
    random = partial(torch.rand, generator=torch.Generator().manual_seed(0))
    patterns = F.interpolate(random(10, 3, 4, 4), 32, mode="bilinear")
    labels = torch.arange(TRAINING_IMAGES + TEST_IMAGES) % 10
    images = (patterns[labels] + random(len(labels), 3, 32, 32)) / 2
    train = data.Samples(images, labels)[:TRAINING_IMAGES]
    x, y = images[TRAINING_IMAGES:], labels[TRAINING_IMAGES:]
    outliers = 0.9 * x + 0.1 * x.mT  # only just OOD

    untrained = models.build("fastnet widths=(24,32,48)", 10)
    first, model, training_seconds = _twice(
        training.train, untrained, train, recipe=RECIPE, device=device, progress=False
    )
    logits = models.logits(model, x, device=device)
    yield _equal("test error after training", logits.argmax(1), y, 0.1)
    yield _equal("training, against a second run", _weights(first), _weights(model), 0)

    precise_x = x.double().requires_grad_()
    precise_logits = copy.deepcopy(model).double()(precise_x)
    [gradient] = torch.autograd.grad(margin(precise_logits, y).sum(), precise_x)
    yield _close("logits, against float64", logits, precise_logits.detach(), 1e-4)
    step = attacks.fgs(model, x, y, epsilon=0.03, device=device) - x
    yield _equal("gradient signs, against float64", step.sign(), gradient.sign(), 0.01)

    def calibrated(name: str, device: torch.device) -> detectors.Detector:
        return DETECTORS[name](model, device=device).fit(train.inputs, train.labels).calibrate(x)

    def attack(detector: detectors.Detector) -> attacks.Result:
        return attacks.open_world(
            detector,
            model,
            outliers[:ATTACKED_IMAGES],
            y[:ATTACKED_IMAGES].roll(-1),
            steps=ATTACK_STEPS,
            lambdas=[0.1],
            device=detector.device,
        )

    *_, scoring_seconds = _twice(calibrated("ODIN", device).score, outliers)
    one, other, attack_seconds = _twice(attack, calibrated("Mahalanobis", device))
    yield _equal("the attack, against a second run", one.inputs, other.inputs, 0)
    if device.type != "cpu":
        for name in DETECTORS:
            found = calibrated(name, device).score(outliers)
            expected = calibrated(name, devices.CPU).score(outliers)
            yield _close(f"{name} scores, against the CPU", found, expected, 0.01)
        on_cpu = attack(calibrated("Mahalanobis", devices.CPU))
        yield _equal("attack successes, against the CPU", one.succeeded, on_cpu.succeeded, 0.1)
    if find_spec("soundfile"):  # a box for images alone does without it
        yield _tone()

    speed = partial(ReportLine, "speed", unit="images/s")
    yield speed("training", RECIPE.epochs * TRAINING_IMAGES / training_seconds)
    yield speed("scoring by ODIN", TEST_IMAGES / scoring_seconds)
    yield speed("attacking Mahalanobis", ATTACKED_IMAGES / attack_seconds)


def _machine(device: torch.device) -> dict[str, object]:
    about = provenance.machine(device)
    facts = about["hardware"] | {"trains in": devices.fast_dtype(device) or torch.float32}
    if device.type != "cpu":
        facts["device memory"] = f"{devices.memory(device) / 1e9:.1f} GB"
    if device.type == "cuda":
        facts |= {"CUDA": torch.version.cuda, "cuDNN": torch.backends.cudnn.version()}
    return facts | about["versions"] | {"commit": about["commit"]}


def _tone() -> ReportLine:
    """Read and resample a sound file. On Slaney's scale, 500 Hz is in band 10 of our 64."""
    rate = 44_100
    with TemporaryDirectory() as folder:
        file = f"{folder}/tone.wav"
        wavfile.write(file, rate, np.sin(2 * np.pi * 500 * np.arange(rate) / rate))
        patch = data.load(file).inputs
    return _equal("a tone's loudest mel band", patch.argmax(2), 10, 0)


def _twice(work: Callable, *arguments: object, **options: object) -> tuple:
    """Two results of `work`, and the seconds of the second. The first warms the device up."""
    first = work(*arguments, **options)
    started = time.perf_counter()
    return first, work(*arguments, **options), time.perf_counter() - started


def _weights(model: nn.Module) -> Tensor:
    return torch.cat([weight.flatten() for weight in model.parameters()])


def _equal(item: str, found: Tensor, expected: Tensor | int, limit: float) -> ReportLine:
    """A test of the share of the values that differ."""
    return ReportLine("answers", item, float((found != expected).double().mean()), "share", limit)


def _close(item: str, found: Tensor, expected: Tensor, limit: float) -> ReportLine:
    """A test of the root mean square of the difference, over the spread of what was expected."""
    error = (found - expected).square().mean().sqrt() / expected.std()
    return ReportLine("answers", item, float(error), "relative", limit)

"""An audit's threshold keeps its promise, and a result that shows little says so."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from oodlib import audit, data, detectors
from oodlib.audit import cautions, stand_ins

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"conditions": ["clean"], "detectors": ["msp"], "limit": 40}


def test_a_threshold_keeps_its_tpr_or_is_refused(digits, classifier):
    options = QUICK | {"ood": "dashes", "validation": digits.validation[:60]}
    report = audit.run(digits, classifier, tpr=0.9, **options)
    scores = report.detector.calibration_scores
    assert report.detector.threshold == scores[math.ceil(0.9 * (len(scores) + 1)) - 1]
    report.save("out")
    assert set(re.findall(r"at (\S+) TPR", Path("out/index.html").read_text("utf-8"))) == {"90%"}
    report = audit.run(digits, classifier, confidence=0.9, **options)
    assert report.detector.threshold == scores[-1]  # 0.95 ** 60 < 0.1
    for too_much in ({"tpr": 0.99}, {"confidence": 0.99}):
        with pytest.raises(ValueError, match="9[09].*--validation"):
            audit.run(digits, classifier, **options | too_much)


def test_a_small_folder_holds_out_enough_and_a_guessing_classifier_is_on_the_page():
    generator = torch.Generator().manual_seed(0)
    samples = data.Samples(1e-3 * torch.rand(100, 2, generator=generator), torch.arange(100) % 2)
    report = audit.run(samples, detectors=["msp"], epochs=0.01, out="out")
    assert len(report.detector.calibration_scores) == 19
    assert "near chance" in Path("out/index.html").read_text("utf-8")


def test_noise_and_other_easy_sets_are_flagged_and_noise_does_not_choose(digits, classifier):
    ood = {
        "gaussian": "gaussian",
        "static": data.Samples(data.load("uniform", "test", size=28).inputs[:80]),
        "negatives": data.Samples(255 - digits.test.inputs[:80]),
        "letters": "letters",
    }
    report = audit.run(digits, classifier, ood=ood, **QUICK)
    noises = [text.split()[0] for text in report.cautions if "is noise" in text]
    assert noises == ["gaussian"]
    assert any("on static" in text and "roughness" in text for text in report.cautions)
    assert any(re.search("on negatives .*100%: its brightness", text) for text in report.cautions)
    assert report.table.set_index("metric").loc["choice_fpr", "n"] == 3 * 40


def test_with_no_ood_set_the_threshold_is_the_same(oodlib, folders, model_file):
    words = ("audit", folders / "digits", "--model", model_file, "--detectors", "msp", "--json")
    done = oodlib(*words)
    assert {row["ood_set"] for row in done.rows} == {"", *stand_ins.IMAGES}
    assert {row["condition"] for row in done.rows} == {"clean"}
    assert "chosen on built-in sets" in done.err
    assert "show very little" in Path("audit/index.html").read_text("utf-8")
    with_a_set = audit.run(folders / "digits", model_file, ood=folders / "dashes", **QUICK)
    assert detectors.load("audit/detector.safetensors").threshold == with_a_set.detector.threshold


def test_vectors_in_unlike_units_are_learnt_and_get_stand_ins():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 2
    x = np.stack([rng.normal(5000, 2000, 300), rng.normal(0.02 * labels, 0.002), labels * 0], 1)
    report = audit.run(data.Samples(x, labels), detectors=["msp"], epochs=10)
    assert report.table.set_index("metric").loc["accuracy", "value"] == 1
    assert set(report.table["ood_set"]) == {"", "Shuffled values", "Random values"}
    report.detector.save("detector")
    assert torch.equal(detectors.load("detector").score(x), report.detector.score(x))


def test_roughness_worked_by_hand():
    slope = torch.arange(8).expand(1, 3, 8, 8).byte()
    chessboard = (slope + slope.mT) % 2
    measures = cautions.plain_measures(torch.cat([slope, chessboard]))
    assert measures[cautions.ROUGHNESS].tolist() == pytest.approx([0, 2], abs=1e-5)


def scenes(green, *, side=24, antialias=True, seed=0):
    """Grainy pictures of 96 px with these levels of green, shrunk to `side` and brought to 24."""
    generator = torch.Generator().manual_seed(seed)
    count = len(green)
    coarse = torch.randn(count, 1, 8, 8, generator=generator)
    grain = torch.randn(count, 1, 96, 96, generator=generator)
    contrast = 0.5 + torch.rand(count, 1, 1, 1, generator=generator)
    texture = contrast * (0.05 * F.interpolate(coarse, 96, mode="bilinear") + 0.06 * grain)
    small = F.interpolate(texture, side, mode="bilinear", antialias=antialias)
    pixels = 0.4 + F.interpolate(small, 24, mode="bilinear").repeat(1, 3, 1, 1)
    pixels[:, 1] += green[:, None, None] - 0.4
    return (255 * pixels.clamp(0, 1)).byte()


def test_a_set_that_was_resized_otherwise_is_flagged():
    labels = torch.arange(400) % 2
    samples = data.Samples(scenes(0.3 + 0.2 * labels), labels)
    greener = torch.full((80,), 0.6)
    ood = {
        "alike": data.Samples(scenes(greener, seed=1)),
        "aliased": data.Samples(scenes(greener, antialias=False, seed=2)),
        "enlarged": data.Samples(scenes(greener, side=6, seed=3)),
    }
    backbone = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    backbone.headless = True
    report = audit.run(samples, backbone, ood=ood, unseen=True, **QUICK | {"detectors": ["knn"]})
    flagged = [text.split()[4] for text in report.cautions if "resize" in text]
    assert flagged == ["aliased", "enlarged"]


class Brightness(detectors.Detector):
    """Takes bright images for OOD. A small step towards black gets any of them accepted."""

    layers = ()

    def __init__(self, model, *, device=None):
        super().__init__(torch.nn.Flatten(), device=device)

    def measure(self, logits, features):
        return logits.mean(1)


class RoundedBrightness(Brightness):
    """The same to three decimals. Rounding hides the gradient, and protects from nothing."""

    def measure(self, logits, features):
        return logits.mean(1).round(decimals=3)


def test_a_detector_that_only_hides_its_gradient_is_beaten_and_flagged(digits, classifier):
    threshold = digits.validation.inputs.float().mean((1, 2, 3)).quantile(0.95)
    grain = torch.randint(-2, 3, (20, 3, 28, 28), generator=torch.Generator().manual_seed(0))
    grey = data.Samples((int(threshold) + 5 + grain).byte())
    report = audit.run(
        digits,
        classifier,
        ood={"grey": grey},
        conditions=["attacked"],
        detectors=[Brightness, RoundedBrightness],
        epsilon=0.2,
        limit=40,
    )
    [caution] = [text for text in report.cautions if "masked" in text]
    assert caution.startswith("The gradients of RoundedBrightness")
    honest, masked = report.table.query("metric == 'worst_fpr'")["value"]
    assert honest == 1 and masked > 0.5  # the search's successes count

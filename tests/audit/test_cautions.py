"""An audit's threshold keeps its promise, and a result that shows little says so."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from oodlib import audit, data, detectors
from oodlib.audit import shortcuts, stand_ins
from oodlib.audit.thresholds import Promise

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"conditions": ["clean"], "detectors": ["msp"], "limit": 40}


def test_sixty_scores_keep_95_percent_of_new_ones():
    """A threshold on uniform scores is its own true TPR. The papers' rule gives 57 / 61."""
    draws = np.random.default_rng(0).random((1000, 60))
    on_average = [Promise(0.95, None).threshold(scores) for scores in draws]
    assert np.mean(on_average) == pytest.approx(58 / 61, abs=0.003)
    assert [Promise(0.95, None).position(count) for count in (18, 19, 20, 39)] == [18, 19, 20, 38]


def test_too_few_scores_are_a_caution_or_with_a_confidence_an_error(digits, classifier):
    options = QUICK | {"ood": digits.test[:4], "validation": digits.validation[:60]}
    report = audit.run(digits, classifier, tpr=0.99, **options)
    assert "a TPR of 99% needs 99. Expect 98.4%" in report.cautions[0]
    report.save("out")
    assert set(re.findall(r"at (\S+) TPR", Path("out/index.html").read_text("utf-8"))) == {"99%"}
    report = audit.run(digits, classifier, confidence=0.9, **options)
    assert report.detector.threshold == report.detector.calibration_scores[59]  # 0.95 ** 60 < 0.1
    with pytest.raises(ValueError, match="at least 90 .* got 60. Give more with --validation"):
        audit.run(digits, classifier, confidence=0.99, **options)


def test_noise_and_other_easy_sets_are_flagged_and_noise_does_not_choose(digits, classifier):
    ood = {
        "ours": "gaussian",
        "static": data.Samples(data.load("uniform", "test", size=28).inputs[:80]),
        "negatives": data.Samples(255 - digits.test.inputs[:80]),
        "letters": "letters",
    }
    report = audit.run(digits, classifier, ood=ood, **QUICK)
    flagged = [text.split(",")[0] for text in report.cautions if "shows little" in text]
    easy = "negatives can be told from the ID data by its brightness alone"
    assert flagged == ["ours is noise", "static is noise", easy]
    assert report.table.set_index("metric").loc["choice_fpr", "n"] == 2 * 40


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
    assert shortcuts.roughness(torch.cat([slope, chessboard])).tolist() == pytest.approx(
        [0, 2], abs=1e-5
    )


class Reader(torch.nn.Module):
    """Its features are an image's mean green, which is content, and its detail, which is not."""

    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(2, 2)
        self.head.weight.data = torch.tensor([[-10.0, 0], [10, 0]])
        self.head.bias.data = torch.tensor([4.0, -4])

    def forward(self, x):
        detail = x.diff(n=2).abs().mean((1, 2, 3))
        return self.head(torch.stack([x[:, 1].mean((1, 2)), detail], 1))


class Content(detectors.Detector):
    def measure(self, logits, features):
        return features[:, 0]


class Detail(detectors.Detector):
    def learn(self, x, y):
        self.usual = float(data.samples.to_float(x).diff(n=2).abs().mean())

    def measure(self, logits, features):
        return (features[:, 1] / self.usual).log().abs()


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


def test_a_success_that_the_resize_explains_is_told_from_one_that_it_does_not():
    labels = torch.arange(400) % 2
    samples = data.Samples(scenes(0.3 + 0.2 * labels), labels)
    greener = torch.full((80,), 0.6)
    ood = {
        "alike": data.Samples(scenes(greener, seed=1)),
        "aliased": data.Samples(scenes(greener, antialias=False, seed=2)),
        "enlarged": data.Samples(scenes(greener, side=6, seed=3)),
    }
    report = audit.run(samples, Reader(), ood=ood, **QUICK | {"detectors": [Content, Detail]})
    aliased, enlarged = (text for text in report.cautions if "resize alone" in text)
    assert "on aliased. It is rougher" in aliased and "on enlarged. It is smoother" in enlarged
    assert all("Detail accepts" in text and "Content" not in text for text in (aliased, enlarged))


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


def test_a_detector_that_only_hides_its_gradient_is_flagged(digits, classifier):
    threshold = digits.validation.inputs.float().mean((1, 2, 3)).quantile(0.95)
    grey = data.Samples(torch.full((20, 3, 28, 28), int(threshold) + 5, dtype=torch.uint8))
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

"""``--model`` as people have it: pretrained, headless, grey, scripted, or of no use."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers
from torch import nn

from oodlib import audit, data, detectors
from oodlib.audit import resolving

QUICK = {"conditions": ["clean"], "limit": 10}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def shades(levels, labels=None, classes=()):
    """Noisy grey images of 8 px, each about as bright as its level."""
    noise = torch.rand(len(levels), 1, 8, 8, generator=torch.Generator().manual_seed(0))
    inputs = (torch.tensor(levels).view(-1, 1, 1, 1) + 0.1 * noise).expand(-1, 3, -1, -1)
    return data.Samples(inputs, labels, classes)


DARK_OR_LIGHT = shades([0.1, 0.8] * 50, [0, 1] * 50)
MIDDLING = shades([0.45] * 8)


def brightness():
    """One channel in and one logit out, which is positive for a light image."""
    model = nn.Sequential(nn.Conv2d(1, 1, 8), nn.Flatten(), nn.Linear(1, 1))
    model[0].weight.data.fill_(1 / 64)
    model[0].bias.data.fill_(-0.5)
    model[2].weight.data.fill_(10)
    model[2].bias.data.zero_()
    return model


def values(report, metric):
    return report.table.query("metric == @metric").set_index("detector")["value"].to_dict()


@pytest.mark.filterwarnings("default::UserWarning")
def test_unlabelled_files_and_a_backbone_give_a_report_and_scores(oodlib, folders, saved_models):
    shutil.copytree(saved_models / "dino", "dino")
    done = oodlib("audit", folders / "unseen", "--model", "dino", "--json")
    assert {row["detector"] for row in done.rows} == {"knn", "mahalanobis-last", "mahalanobis-unit"}
    assert "64 samples to train on, 32 held out" in done.err and "--model" not in done.err
    page = Path("audit/index.html").read_text("utf-8")
    assert "28 px, cut from the middle 87.5%" in page and "mean 0.2, 0.4, 0.6" in page
    assert "embedding of 8 features" in page and "Energy: the model is a backbone" in page

    words = ("score", "audit/detector.safetensors", folders / "dashes", "--out", "scores.csv")
    assert oodlib(*words).status == 0
    table, detector = pd.read_csv("scores.csv"), detectors.load("audit/detector.safetensors")
    cropped = data.load(folders / "dashes", size=28, crop=0.875).inputs
    assert table["score"].tolist() == pytest.approx(detector.score(cropped).tolist(), rel=1e-3)
    assert table["class"].isna().all()

    Path("dino").rename("moved")
    assert "If the model is elsewhere, pass it with --model" in oodlib(*words).err
    assert oodlib(*words, "--model", "moved").status == 0


def test_score_crops_as_the_detector_says(folders):
    detector = detectors.MaxLogit(nn.Flatten())
    detector.measure = lambda logits, features: logits.sum(1)
    detector.calibrate(torch.rand(20, 3, 14, 14)).preprocessing["crop"] = 0.5
    [row] = audit.score(detector, folders / "unseen/0.png")
    whole = data.load(folders / "unseen/0.png", size=28).inputs
    assert row["score"] == pytest.approx(whole[..., 7:21, 7:21].sum().item() / 255)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"detectors": ["energy"]}, "Cannot audit energy: the model is a backbone"),
        ({"conditions": ["attacked"]}, "a backbone has none"),
        ({"epsilon": 0.1}, "--epsilon has no use"),
    ],
)
def test_a_head_for_other_classes_is_left_off(saved_models, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        audit.run(DARK_OR_LIGHT, saved_models / "resnet", ood=MIDDLING, **arguments)


def test_ranking_refuses_a_backbone(saved_models):
    with pytest.raises(ValueError, match="has no head for those"):
        audit.rank(DARK_OR_LIGHT, MIDDLING, saved_models / "dino")


def test_a_heads_classes_are_matched_by_name(saved_models):
    model = resolving.resolve(saved_models / "resnet").model
    model.body.classifier[1].bias.data[0] = 1e3  # it always says "c", its first class
    mostly_c = shades([0.5] * 100, [0] * 5 + [1] * 5 + [2] * 90, "abc")
    report = audit.run(mostly_c, model, ood=MIDDLING, detectors=["msp"], **QUICK)
    assert values(report, "accuracy") == {"msp": 0.9}
    assert any("90.0% means little: c makes up 90.0%" in text for text in report.cautions)


def test_a_model_of_transformers_gets_its_own_inputs_or_a_caution(saved_models):
    model = transformers.AutoModelForImageClassification.from_pretrained(saved_models / "resnet")
    found = resolving.resolve(nn.Sequential(model))
    assert (found.size, found.crop, found.doubts) == (24, 0.75, ())
    assert found.normalization["std"] == pytest.approx([0.5, 0.25, 0.125])
    never_saved = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[16], depths=[1])
    [doubt] = resolving.resolve(type(model)(never_saved)).doubts
    assert "not normalised" in doubt
    [doubt] = resolving.resolve(saved_models / "resnet", size=16).doubts
    assert "made for 24 px" in doubt


def test_a_model_that_declares_no_size_gets_a_caution(folders, classifier):
    model = nn.Sequential(nn.Upsample(28, mode="bilinear"), classifier)
    report = audit.run(
        folders / "digits", model, ood=folders / "dashes", detectors=["msp"], **QUICK
    )
    assert any("does not say what size" in text for text in report.cautions)


def test_one_channel_and_one_logit():
    names = ["msp", "odin", "mahalanobis-last"]
    report = audit.run(DARK_OR_LIGHT, brightness(), ood=MIDDLING, detectors=names, **QUICK)
    assert values(report, "accuracy") == dict.fromkeys(names, 1)
    assert values(report, "fpr") == dict.fromkeys(names, 0)
    assert not any("means little" in text for text in report.cautions)
    report.detector.save("file")
    again = detectors.load("file", brightness())
    assert torch.equal(again.score(MIDDLING.inputs), report.detector.score(MIDDLING.inputs))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_audited_by_its_logits():
    scripted = torch.jit.trace(brightness(), torch.rand(2, 1, 8, 8))
    with pytest.warns(UserWarning, match="Leaving out knn: TorchScript hides"):
        report = audit.run(
            DARK_OR_LIGHT, scripted, ood=MIDDLING, detectors=["odin", "knn"], **QUICK
        )
    assert values(report, "fpr") == {"odin": 0}


@pytest.mark.parametrize("model", [nn.Conv2d(4, 2, 8), nn.Conv2d(3, 2, 8).double()])
def test_the_size_is_not_blamed_for_another_fault(model):
    with pytest.raises(ValueError, match="channels|type") as error:
        audit.run(DARK_OR_LIGHT, model, ood=MIDDLING)
    assert "--size" not in str(error.value)

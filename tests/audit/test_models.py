"""``--model`` as people have it: pretrained, headless, grey, scripted, or of no use."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import timm
import torch
import transformers
from PIL import Image
from torch import nn

from oodlib import audit, data, detectors

QUICK = {"conditions": ["clean"], "limit": 10, "unseen": True}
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
    assert "mean 0.2, 0.4, 0.6" in page and "serves as a backbone" in page

    words = ("score", "audit/detector.safetensors", folders / "dashes", "--out", "scores.csv")
    assert oodlib(*words).status == 0
    table, detector = pd.read_csv("scores.csv"), detectors.load("audit/detector.safetensors")
    processor = transformers.AutoImageProcessor.from_pretrained("dino")
    files = [Image.open(file) for file in data.files(folders / "dashes")]
    cropped = processor(files, do_rescale=False, do_normalize=False, return_tensors="pt")
    cropped = cropped["pixel_values"].round().byte()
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
        ({"detectors": ["energy"]}, "Cannot audit energy: .*logits"),
        ({"conditions": ["attacked"]}, "a backbone has none"),
        ({"epsilon": 0.1}, "a backbone has none"),
    ],
)
def test_a_head_for_other_classes_is_left_off(saved_models, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        audit.run(DARK_OR_LIGHT, saved_models / "resnet", ood=MIDDLING, unseen=True, **arguments)


def test_a_backbone_of_ones_own_may_have_been_tuned_on_labelled_data(saved_models):
    with pytest.raises(ValueError, match="say --unseen"):
        audit.run(DARK_OR_LIGHT, saved_models / "dino", ood=MIDDLING)


def test_ranking_refuses_a_backbone(saved_models):
    with pytest.raises(ValueError, match="needs a plain classifier"):
        audit.rank(DARK_OR_LIGHT, MIDDLING, saved_models / "dino")


def fruit_model(*names):
    """A model of transformers that gives three shades of grey, from dark to light, these names."""
    config = transformers.ResNetConfig(
        embedding_size=1, hidden_sizes=[4], depths=[1], id2label=dict(enumerate(names))
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = transformers.ResNetForImageClassification(config).eval()
        for weight in model.parameters():
            weight.data.abs_()
    x = shades([0.1, 0.45, 0.8] * 20).inputs
    means = model.resnet(x).pooler_output.view(20, 3, -1).mean(0).detach()
    model.classifier[1].weight.data = means
    model.classifier[1].bias.data = -means.square().sum(1) / 2  # the nearest mean wins
    model.save_pretrained("fruit")
    processor = transformers.ViTImageProcessor(size={"height": 8, "width": 8}, do_normalize=False)
    processor.save_pretrained("fruit")
    return "fruit"


@pytest.mark.parametrize(
    "head, classes, accuracy",
    [
        (["Lime", "Lemon", "Green_Apple"], ["green apple", "lemon", "lime"], {"knn": 1}),
        (["Cat", "Dog", "Fox"], ["green apple", "lemon", "lime"], {}),
    ],
)
def test_a_head_is_matched_by_name_or_left_off(head, classes, accuracy):
    samples = shades([0.8, 0.45, 0.1] * 40, [0, 1, 2] * 40, classes)
    report = audit.run(samples, fruit_model(*head), ood=MIDDLING, detectors=["knn"], **QUICK)
    assert values(report, "accuracy") == accuracy


def test_two_swapped_outputs_of_a_model_without_names_are_refused(digits, classifier):
    swap = nn.Linear(10, 10, bias=False)
    swap.weight.data = torch.eye(10)[[1, 0, *range(2, 10)]]
    with pytest.raises(ValueError, match="if its outputs are reordered"):
        audit.run(digits, nn.Sequential(classifier, swap), ood="dashes", **QUICK)


def test_a_module_of_timm_gets_its_own_pixels_in_the_audit_and_in_score(folders):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = timm.create_model("test_resnet", num_classes=0).eval()
    model.pretrained_cfg |= {"input_size": (3, 32, 16), "crop_mode": "squash"}
    audit.run(folders / "unseen", model, ood=folders / "dashes", out="out", **QUICK)
    detector = detectors.load("out/detector.safetensors", model)
    [row] = audit.score(detector, file := folders / "dashes/0.png")

    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    embedding = model(transform(Image.open(file))[None]).detach().double()
    assert row["score"] == pytest.approx(detector.measure(None, embedding).item(), rel=1e-3)


def test_one_channel_and_one_logit():
    names = ["msp", "odin", "mahalanobis-last"]
    report = audit.run(DARK_OR_LIGHT, brightness(), ood=MIDDLING, detectors=names, **QUICK)
    assert values(report, "accuracy") == dict.fromkeys(names, 1)
    assert values(report, "fpr") == dict.fromkeys(names, 0)
    report.detector.save("file")
    again = detectors.load("file", brightness())
    assert torch.equal(again.score(MIDDLING.inputs), report.detector.score(MIDDLING.inputs))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_audited_by_its_logits():
    scripted = torch.jit.trace(brightness(), torch.rand(2, 1, 8, 8))
    report = audit.run(DARK_OR_LIGHT, scripted, ood=MIDDLING, detectors=["odin"], **QUICK)
    assert values(report, "fpr") == {"odin": 0}
    with pytest.raises(ValueError, match="Cannot audit knn: .*TorchScript"):
        audit.run(DARK_OR_LIGHT, scripted, ood=MIDDLING, detectors=["knn"], **QUICK)

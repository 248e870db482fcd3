"""Models of timm and transformers, tiny and random, from folders and from the hub's cache."""

import json
import shutil
import sys
from pathlib import Path

import huggingface_hub
import pytest
import timm
import torch
import transformers
from PIL import Image

from oodlib import detectors, models


def images(count, side):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (count, 3, side, side), dtype=torch.uint8, generator=generator)


def by_its_own_library(folder, auto, x):
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    pictures = [Image.fromarray(image.permute(1, 2, 0).numpy()) for image in x]
    with torch.no_grad():
        inputs = processor(pictures, do_resize=False, return_tensors="pt")
        return auto.from_pretrained(folder)(**inputs)


def test_a_backbone_gives_the_embedding_that_its_library_gives(saved_models):
    state = torch.get_rng_state()
    model, x = models.pretrained(saved_models / "dino"), images(3, 28)
    assert torch.equal(torch.get_rng_state(), state)
    assert (model.size, model.crop) == (28, 28 / 32)
    expected = by_its_own_library(saved_models / "dino", transformers.AutoModel, x).pooler_output
    assert torch.allclose(models.features(model, x), expected, atol=1e-4)
    for needs_logits in (detectors.Energy, detectors.ODIN, detectors.ViM):
        with pytest.raises(ValueError, match="needs a classifier's logits.*no classifier's head"):
            needs_logits(model)
    with pytest.raises(ValueError, match="is a backbone"):
        models.logits(model, x)


def test_a_classifier_gives_its_librarys_logits_and_resizes_other_images(saved_models):
    model, x = models.pretrained(saved_models / "resnet"), images(3, 24)
    assert (model.size, model.crop, model.classes) == (24, 0.75, ("c", "a", "b"))
    auto = transformers.AutoModelForImageClassification
    expected = by_its_own_library(saved_models / "resnet", auto, x).logits
    assert torch.allclose(models.logits(model, x), expected, atol=1e-4)
    assert torch.equal(models.features(model, x), models.features(model.changed(headless=True), x))
    small, right = torch.full((1, 3, 6, 6), 0.9), torch.full((1, 3, 24, 24), 0.9)
    assert torch.allclose(models.logits(model, small), models.logits(model, right), atol=1e-5)


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Gives the folder in which the hub's client would have left a model."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))

    def folder_of(hub_id):
        repository = tmp_path / f"models--{hub_id.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text("0" * 40)
        return repository / "snapshots" / ("0" * 40)

    return folder_of


def test_a_timm_name_and_a_detector_file_find_the_model_in_the_cache(hub_cache):
    original = timm.create_model("test_resnet.r160_in1k", num_classes=5).eval()
    folder = hub_cache("timm/test_resnet.r160_in1k")
    timm.models._hub.save_for_hf(original, folder, safe_serialization=True)
    model, x = models.pretrained("test_resnet.r160_in1k"), images(3, 160)
    declared = original.pretrained_cfg
    assert (model.size, model.crop) == (160, declared["crop_pct"])
    expected = models.logits(models.wrap(original, mean=declared["mean"], std=declared["std"]), x)
    assert torch.equal(models.logits(model, x), expected)

    detector = detectors.KNN(model.changed(headless=True), k=2).fit(x)
    detector.save("knn")
    assert torch.equal(detectors.load("knn").score(x), detector.score(x))
    original.fc.bias.data += 1
    shutil.rmtree(folder)
    timm.models._hub.save_for_hf(original, folder, safe_serialization=True)
    with pytest.raises(ValueError, match="weights of timm/test_resnet.r160_in1k differ"):
        detectors.load("knn")


def test_a_folder_without_its_processor_is_a_guess(saved_models):
    shutil.copytree(saved_models / "dino", "bare", ignore=shutil.ignore_patterns("prepro*"))
    with pytest.warns(UserWarning, match="56 px and ImageNet's mean and std are a guess"):
        assert models.pretrained("bare").size == 56


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"model_type": "own", "auto_map": {"AutoModel": "own.Model"}}, "never run"),
        ({"num_hidden_layers": 2}, "lacks .* of its weights"),
    ],
)
def test_no_code_is_run_and_no_weight_is_made_up(saved_models, change, cause):
    shutil.copytree(saved_models / "dino", "other")
    Path("other/own.py").write_text("open('ran', 'w')")
    config = Path("other/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        models.pretrained("other")
    assert not Path("ran").exists()


@pytest.mark.usefixtures("hub_cache")
def test_a_refusal_names_the_cause(saved_models, monkeypatch):
    shutil.copytree(saved_models / "dino", "pickled")
    Path("pickled/model.safetensors").rename("pickled/pytorch_model.bin")
    for name, cause in {
        "pickled": "no model.safetensors.*pickle",
        ".": "no folder with a config.json",
        "pickled/absent": "does not exist",
        "dinov2-small": "has its owner in front",
        "densenet100-cifar1": "Did you mean 'densenet100-cifar10'",
        "nobody/nothing": "could not be fetched",  # the tests are offline
    }.items():
        with pytest.raises(ValueError, match=cause):
            models.pretrained(name)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ValueError, match="needs transformers, from oodlib's extra 'hub'"):
        models.pretrained(saved_models / "dino")

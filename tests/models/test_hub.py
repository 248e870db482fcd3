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

from oodlib import data, detectors, models
from oodlib.models import hub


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
    assert model.size == 28
    expected = by_its_own_library(saved_models / "dino", transformers.AutoModel, x).pooler_output
    assert torch.allclose(models.features(model, x), expected, atol=1e-4)
    for needs_logits in (detectors.Energy, detectors.ODIN, detectors.ViM):
        with pytest.raises(ValueError, match="needs a classifier's logits.*no classifier's head"):
            needs_logits(model)
    with pytest.raises(ValueError, match="is a backbone"):
        models.logits(model, x)


def test_a_classifier_gives_its_librarys_logits_and_resizes_other_images(saved_models):
    model, x = models.pretrained(saved_models / "resnet"), images(3, 24)
    assert (model.size, model.classes) == (24, ("c", "a", "b"))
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
    assert model.size == 160
    expected = models.logits(models.wrap(original, mean=declared["mean"], std=declared["std"]), x)
    assert torch.allclose(models.logits(model, x), expected, atol=1e-5)

    detector = detectors.KNN(model.changed(headless=True), k=2).fit(x)
    detector.save("knn")
    assert torch.equal(detectors.load("knn").score(x), detector.score(x))
    original.fc.bias.data += 1
    shutil.rmtree(folder)
    timm.models._hub.save_for_hf(original, folder, safe_serialization=True)
    with pytest.raises(ValueError, match="weights of timm/test_resnet.r160_in1k differ"):
        detectors.load("knn")


def photograph():
    """A picture that is not square, which is also saved as photo.png."""
    pixels = images(1, 90)[0, :, :60].permute(1, 2, 0).numpy()
    Image.fromarray(pixels).save("photo.png")
    return Image.fromarray(pixels)


def tiny_resnet():
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[16], depths=[1])
    return transformers.ResNetModel(config)


def tiny_dinov3():
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.DINOv3ViTConfig(num_hidden_layers=1, num_register_tokens=2, **sizes)
    return transformers.DINOv3ViTModel(config)


SQUARE = {"height": 32, "width": 32}


@pytest.mark.parametrize(
    "build, processor, options",
    [
        (tiny_resnet, "ViT", {"size": {"height": 84, "width": 42}}),
        (tiny_resnet, "MobileViT", {"size": {"shortest_edge": 40}, "crop_size": SQUARE}),
        (tiny_resnet, "Levit", {"size": {"shortest_edge": 32}, "crop_size": SQUARE}),
        (tiny_dinov3, "DINOv3ViT", {"size": SQUARE}),
    ],
    ids=["squashed", "BGR", "bicubic", "DINOv3"],
)
def test_a_file_gets_the_pixels_and_the_embedding_of_the_models_library(build, processor, options):
    original = build().eval()
    processor = getattr(transformers, f"{processor}ImageProcessor")(**options)
    original.save_pretrained("saved")
    processor.save_pretrained("saved")
    inputs = processor(photograph(), return_tensors="pt")
    expected = original(**inputs).pooler_output.flatten(1)

    model = models.pretrained("saved")
    x = data.load("photo.png", size=model.size, crop=model.crop).inputs
    # DINOv3's processor resizes floats, and our images have 8 bits.
    assert (models.features(model, x) - expected).norm() < 0.005 * expected.norm()
    unwrapped = original(x / 255).pooler_output.flatten(1)
    assert torch.allclose(models.features(original, x), unwrapped, atol=1e-5)
    detectors.KNN(model, k=1).fit(x).save("knn")
    assert torch.equal(detectors.load("knn").read("photo.png"), x)


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_a_file_gets_timms_own_transform(mode):
    changes = {"crop_mode": mode, "input_size": (3, 40, 40), "crop_pct": 0.8}
    original = timm.create_model("test_resnet", pretrained_cfg_overlay=changes)
    timm.models._hub.save_for_hf(original, "saved", safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(original))
    expected = transform(photograph())
    model = models.pretrained("saved")
    x = data.load("photo.png", size=model.size, crop=model.crop).inputs
    assert torch.allclose(model.normalize(x / 255)[0], expected, atol=1e-4)


def test_clip_gives_its_image_embedding():
    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    original = transformers.CLIPModel(
        transformers.CLIPConfig(text_config=small | {"vocab_size": 8}, vision_config=small)
    )
    processor = transformers.CLIPImageProcessor()
    original.save_pretrained("saved")
    processor.save_pretrained("saved")
    expected = original.vision_model(**processor(photograph(), return_tensors="pt")).pooler_output
    model = models.pretrained("saved")
    x = data.load("photo.png", crop=model.crop).inputs
    assert torch.allclose(models.features(model, x), expected, atol=1e-4)


def test_a_folder_without_its_processor_is_refused_unless_its_inputs_are_given(saved_models):
    shutil.copytree(saved_models / "dino", "bare", ignore=shutil.ignore_patterns("prepro*"))
    with pytest.raises(ValueError, match="no preprocessor_config.json"):
        models.pretrained("bare")
    # These are the settings that a detector file of the last release holds.
    model = hub.load("bare", size=28, crop=0.875, mean=[0.5], std=[0.25], grey=False, headless=True)
    detector = detectors.KNN(model, k=1).fit(images(3, 28))
    detector.save("knn")
    photograph()
    expected = data.load("photo.png", size=28, crop=0.875).inputs
    assert torch.equal(detectors.load("knn").read("photo.png"), expected)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"model_type": "own", "auto_map": {"AutoModel": "own.Model"}}, "does not recognize"),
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
        ".": "Name a folder that save_pretrained",
        "pickled/absent": "does not exist",
        "dinov2-small": "has its owner in front",
        "densenet100-cifar1": "such as densenet100-cifar10",
        "nobody/nothing": "could not be fetched",  # the tests are offline
    }.items():
        with pytest.raises(ValueError, match=cause):
            models.pretrained(name)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ValueError, match="needs transformers, from oodlib's extra 'hub'"):
        models.pretrained(saved_models / "dino")

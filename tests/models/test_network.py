import json

import pytest
import safetensors.torch
import torch
from torch import nn

from oodlib import data, models, training
from oodlib.models.descriptions import build_network

SMALL = {
    "mlp": ({}, (2,)),
    "tiny-cnn": ({}, (3, 28, 28)),
    "fastnet": ({"widths": (24, 24, 32)}, (3, 32, 32)),
    "vgg16": ({}, (3, 32, 32)),
    "wide-resnet": ({"depth": 10, "width": 1}, (3, 64, 64)),
    "densenet": ({"depth": 10, "growth": 4}, (3, 64, 64)),
    "resnet20": ({}, (3, 32, 32)),
    "salamon-cnn": ({}, (1, 128, 128)),
    "audio-cnn": ({}, (1, 64, 128)),
}


@pytest.mark.parametrize("name", models.NAMES)
def test_a_saved_network_gives_the_same_logits(name, tmp_path):
    options, shape = SMALL[name]
    model, x = models.build(name, 7, **options), torch.rand(3, *shape)
    model.adapt(x)
    models.save(model, tmp_path / "é m")
    assert models.logits(model, x).shape == (3, 7)
    loaded = models.load(tmp_path / "é m")
    assert all(map(torch.equal, loaded.state_dict().values(), model.state_dict().values()))
    torch.testing.assert_close(models.logits(loaded, x), models.logits(model, x))


def test_vgg16_has_thirteen_convolutions_and_512_features():
    model = models.build("vgg16", 10)
    assert sum(isinstance(m, nn.Conv2d) for m in model.modules()) == 13
    assert models.features(model, torch.rand(2, 3, 32, 32)).shape == (2, 512)


def test_a_seed_fixes_the_weights_and_leaves_the_global_state():
    state = torch.get_rng_state()
    a, b, c = (models.build("mlp", 2, seed=seed).body.head.weight for seed in (1, 1, 2))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


def test_an_mlp_is_sized_for_its_samples():
    mlp = build_network("mlp width=4", 2, 0, input_shape=(3, 5, 5))
    assert models.logits(mlp, torch.rand(1, 3, 5, 5)).shape == (1, 2)
    assert build_network("mlp inputs=7", 2, 0, input_shape=(3,)).options == {"inputs": 7}


def test_mistakes_name_their_cause():
    with pytest.raises(ValueError, match="Did you mean 'fastnet'"):
        models.build("fastnt", 10)
    with pytest.raises(ValueError, match="Did you mean 'width'"):
        models.build("mlp", 2, widht=3)
    with pytest.raises(ValueError, match="by 255"):
        models.wrap(nn.Identity(), mean=125, std=60)


def test_wrap_normalises_each_channel():
    wrapped = models.wrap(nn.Flatten(), mean=[0, 0.5, 1], std=[1, 0.5, 0.25])
    assert models.logits(wrapped, torch.full((1, 3, 1, 1), 0.75)).tolist() == [[0.75, 0.5, -1]]


def test_other_files_are_refused(tmp_path):
    torch.save({}, tmp_path / "pickle")
    header = {"oodlib": json.dumps({"format": "oodlib-model", "version": 3})}
    safetensors.torch.save_file({}, tmp_path / "newer", header)
    for name, cause in [("pickle", "not a readable"), ("newer", "upgrade"), ("none", "not exist")]:
        with pytest.raises(ValueError, match=cause):
            models.load(tmp_path / name)


def test_a_column_in_thousands_does_not_drown_one_in_hundredths(tmp_path):
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(200) % 2
    noise = 1000 * torch.randn(200, generator=generator)
    samples = data.Samples(torch.stack([noise, 0.01 * labels], dim=1), labels, ("a", "b"))
    models.save(training.train(models.build("mlp", 2), samples), tmp_path / "model")
    predictions = models.logits(models.load(tmp_path / "model"), samples.inputs).argmax(1)
    assert torch.equal(predictions, labels)

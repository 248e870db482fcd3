"""A model file that was damaged in place, keeping its length, is never used."""

import pytest
import torch

from oodlib import data, models, store, training
from oodlib.system import filesystem


@pytest.fixture
def path(tmp_path):
    models.save(models.build("mlp", 2), tmp_path / "model")  # 17 kB of weights
    return tmp_path / "model"


def write_zeros_inside(path):
    content = bytearray(path.read_bytes())
    content[4096 : 4096 + 8192] = bytes(8192)
    assert len(content) == path.stat().st_size
    path.write_bytes(content)


def test_zeros_among_the_weights_are_refused(path):
    write_zeros_inside(path)
    with pytest.raises(ValueError, match="damaged"):
        models.load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rb"trained_on\": null", rb"trained_on\": 1234"),
        (rb"version\": 2", rb"version\": 1"),
        (b"checksum", b"checksun"),
    ],
)
def test_a_changed_description_is_refused(old, new, path):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ValueError, match="damaged"):
        models.load(path)


def test_the_same_network_gives_the_same_bytes(path):
    first = path.read_bytes()
    for _ in range(8):
        models.save(models.load(path), path)
        assert path.read_bytes() == first


def test_the_store_trains_again_and_mends_its_file():
    def train():
        return store.train(
            models.build("mlp", 2),
            data.moons(),
            objective=training.Plain(),
            recipe=training.Recipe(epochs=1),
            seed=0,
            device="cpu",
        )

    expected = train().state_dict()
    [file] = filesystem.cache_folder().rglob("*.safetensors")
    whole = file.read_bytes()
    write_zeros_inside(file)
    torch.testing.assert_close(train().state_dict(), expected, rtol=0, atol=0)
    assert file.read_bytes() == whole

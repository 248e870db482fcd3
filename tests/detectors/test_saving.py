import copy
import json

import pytest
import safetensors
import safetensors.torch
import torch

from oodlib import detectors, models
from oodlib.detectors.base import NOT_STORED
from oodlib.models.saving import fingerprint


def test_a_round_trip_keeps_everything(detector, letters, tmp_path):
    detector = copy.copy(detector)
    detector.preprocessing = {"size": 28, "mean": [0.5, 0.5], "name": "é"}
    detector.save(tmp_path / "detector")
    loaded = detectors.load(tmp_path / "detector")
    assert type(loaded) is type(detector)
    assert vars(loaded).keys() - NOT_STORED == vars(detector).keys() - NOT_STORED
    for name in ("threshold", "spread", "input_shape", "preprocessing", "layers"):
        assert getattr(loaded, name) == getattr(detector, name)
    assert torch.equal(loaded.score(letters[:20]), detector.score(letters[:20]))
    assert [path.name for path in tmp_path.iterdir()] == ["detector"]


def test_a_foreign_model_is_passed_again_and_checked(classifier, train, tmp_path):
    def foreign(mean):
        return models.wrap(copy.deepcopy(classifier.body), mean=mean, std=0.3)

    detector, path = detectors.KNN(foreign(0.1)).fit(train.inputs), tmp_path / "detector"
    detector.save(path)
    x = train.inputs[:5]
    assert torch.equal(detectors.load(path, foreign(0.1)).score(x), detector.score(x))
    for model, cause in [(None, "model="), (foreign(0.2), "another model"), ("m", "nn.Module")]:
        with pytest.raises(ValueError, match=cause):
            detectors.load(path, model)


def test_what_cannot_be_saved_leaves_the_old_file(classifier, tmp_path):
    path = tmp_path / "detector"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="not been fitted"):
        detectors.KNN(classifier).save(path)
    detector = detectors.Energy(classifier)
    detector.preprocessing = {"resize": print}
    with pytest.raises(ValueError, match="Cannot save preprocessing"):
        detector.save(path)
    assert path.read_bytes() == b"old"


@pytest.fixture
def path(ready, tmp_path):
    ready["msp"].save(tmp_path / "detector")
    return tmp_path / "detector"


def test_damaged_and_other_files_are_refused(path, classifier):
    whole = path.read_bytes()
    for content in (b"", whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1]), b"<html>" * 9):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="Cannot load the detector"):
            detectors.load(path)
    models.save(classifier, path)
    with pytest.raises(ValueError, match="not written by Detector.save"):
        detectors.load(path)
    with pytest.raises(ValueError, match="No such file"):
        detectors.load(path.with_name("absent"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 4}, "upgrade oodlib"),
        ({"detector": "fractions.Fraction"}, "kind="),
        ({"state": {"score": {"value": 0}}}, "replace"),
    ],
)
def test_a_header_that_we_do_not_understand_is_refused(change, cause, path):
    with safetensors.safe_open(path, "pt") as file:
        text = json.dumps(json.loads(file.metadata()["oodlib"]) | change)
    tensors = safetensors.torch.load(path.read_bytes())
    header = {"oodlib": text, "checksum": fingerprint(tensors, text)}
    edited = path.with_name("edited")
    edited.write_bytes(safetensors.torch.save(tensors, header))
    with pytest.raises(ValueError, match=cause):
        detectors.load(edited)

"""Files written by the release 96bafe4 open whole, and give the answers that it gave.

`files/make.py` wrote them. The tolerances allow for another processor's rounding.
"""

import json
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
import safetensors
import safetensors.torch
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from oodlib import detectors, models, training
from oodlib.results import records
from oodlib.training import checkpoints

FILES = Path(__file__).with_name("files")
MAKER = runpy.run_path(str(FILES / "make.py"))
ANSWERS = json.loads((FILES / "answers.json").read_text(encoding="utf-8"))
INPUTS = safetensors.torch.load((FILES / "inputs.safetensors").read_bytes())


def assert_close(actual, expected):
    expected = torch.tensor(expected, dtype=actual.dtype)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)


def assert_attributes(loaded, expected):
    actual = {name: getattr(loaded, name) for name in expected}
    assert json.loads(json.dumps(actual)) == expected  # JSON makes lists of tuples


def load_detector(name):
    model = MAKER["foreign_model"]() if name == "foreign" else None
    kind = MAKER["ShiftedKNN"] if name == "subclass" else None
    return detectors.load(FILES / f"detector-{name}.safetensors", model, kind=kind, device="cpu")


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_model_gives_its_logits(name):
    answer = ANSWERS["models"][name]
    model = models.load(FILES / f"model-{name}.safetensors")
    assert_attributes(model, answer["attributes"])
    assert_close(models.logits(model, INPUTS[answer["queries"]], device="cpu"), answer["logits"])


@pytest.mark.parametrize("architecture", ANSWERS["layouts"])
def test_an_architecture_keeps_the_names_and_shapes_of_its_weights(architecture):
    assert MAKER["layout"](architecture) == ANSWERS["layouts"][architecture]


@pytest.mark.parametrize("name", ANSWERS["detectors"])
def test_a_detector_gives_its_scores(name):
    answer = ANSWERS["detectors"][name]
    detector = load_detector(name)
    assert type(detector).__name__ == answer["class"]
    assert_attributes(detector, answer["attributes"])
    assert_close(detector.score(INPUTS["queries"]), answer["scores"])
    assert_close(detector.distance(INPUTS["queries"]), answer["distances"])


@pytest.mark.parametrize("name", ANSWERS["detectors"])
def test_a_detector_saved_again_has_the_same_description_and_tensors(name, tmp_path):
    def contents(path):
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["oodlib"])
        del description["version"]
        tensors = safetensors.torch.load(path.read_bytes())
        return description, {key: tensor.tolist() for key, tensor in tensors.items()}

    load_detector(name).save(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(FILES / f"detector-{name}.safetensors")


@pytest.mark.parametrize("name", ANSWERS["detectors"])
def test_a_detector_has_the_options_to_be_fitted_again(name):
    x = torch.randint(256, (30, 1, 8, 8), generator=torch.Generator().manual_seed(0)).byte()
    detector = load_detector(name)
    detector.fit(x, torch.arange(30) % 3, validation_outliers=x[:6] // 4).calibrate(x[:20])
    assert detector.accepts(x[:20]).sum() == 19


@pytest.mark.parametrize("name", ANSWERS["checkpoints"])
def test_a_checkpoint_goes_on_to_the_weights_of_the_uninterrupted_training(name, tmp_path):
    checkpoint = shutil.copy(FILES / f"checkpoint-{name}.pt", tmp_path)
    steps = []
    with register_optimizer_step_post_hook(lambda *_: steps.append(None)):
        model = training.train(**MAKER["trainings"](INPUTS)[name], checkpoint=checkpoint)

    assert len(steps) == 2  # of six, four were in the checkpoint
    assert model.state_dict().keys() == ANSWERS["checkpoints"][name].keys()
    for key, expected in ANSWERS["checkpoints"][name].items():
        assert_close(model.state_dict()[key].flatten(), expected)


def test_a_checkpoint_in_the_store_is_found_under_its_released_name(tmp_path):
    file = FILES / "checkpoint-plain.pt"
    folder = tmp_path / "checkpoints"
    folder.mkdir()
    shutil.copy(file, folder / f"{torch.load(file, weights_only=True)['header']['run']}.pt")
    steps = []
    with (
        checkpoints.kept_in(folder),
        register_optimizer_step_post_hook(lambda *_: steps.append(None)),
    ):
        training.train(**MAKER["trainings"](INPUTS)["plain"])
    assert len(steps) == 2


def test_a_record_gives_its_table():
    record = records.read(FILES / ANSWERS["record"]["path"])
    pd.testing.assert_frame_equal(record.table, pd.DataFrame(ANSWERS["record"]["columns"]))
    assert record.provenance["experiment"] == "moons"
    assert record.provenance["settings"]["epochs"] == 5

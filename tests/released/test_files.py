"""Files written by the releases 96bafe4 and a424b8b open whole, and give the same answers.

`files/make.py` and `files/make_a424b8b.py` wrote them. The tolerances allow for another
processor's rounding.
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
LATER = json.loads((FILES / "a424b8b-answers.json").read_text(encoding="utf-8"))
DETECTORS = {f"detector-{name}": answer for name, answer in ANSWERS["detectors"].items()}
DETECTORS |= {f"a424b8b-detector-{name}": answer for name, answer in LATER["detectors"].items()}
INPUTS = safetensors.torch.load((FILES / "inputs.safetensors").read_bytes())


def assert_close(actual, expected):
    expected = torch.tensor(expected, dtype=actual.dtype)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)


def assert_attributes(loaded, expected):
    actual = {name: getattr(loaded, name) for name in expected}
    assert json.loads(json.dumps(actual)) == expected  # JSON makes lists of tuples


def load_detector(name):
    model = MAKER["foreign_model"]() if name == "detector-foreign" else None
    kind = MAKER["ShiftedKNN"] if name == "detector-subclass" else None
    return detectors.load(FILES / f"{name}.safetensors", model, kind=kind, device="cpu")


@pytest.mark.parametrize(
    ("release", "name"), [*(("", name) for name in ANSWERS["models"]), ("a424b8b-", "cnn")]
)
def test_a_model_gives_its_logits(release, name):
    answer = ANSWERS["models"][name]
    model = models.load(FILES / f"{release}model-{name}.safetensors")
    assert_attributes(model, answer["attributes"])
    assert_close(models.logits(model, INPUTS[answer["queries"]], device="cpu"), answer["logits"])


@pytest.mark.parametrize("architecture", ANSWERS["layouts"])
def test_an_architecture_keeps_the_names_and_shapes_of_its_weights(architecture):
    assert MAKER["layout"](architecture) == ANSWERS["layouts"][architecture]


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_gives_its_scores(name):
    answer = DETECTORS[name]
    detector = load_detector(name)
    x = INPUTS[answer.get("queries", "queries")]
    assert type(detector).__name__ == answer["class"]
    assert_attributes(detector, answer["attributes"])
    assert_close(detector.score(x), answer["scores"])
    assert_close(detector.distance(x), answer["distances"])
    if "p_values" in answer:
        assert_close(detector.p_values(x), answer["p_values"])


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_saved_again_has_the_same_fields_and_tensors(name, tmp_path):
    def contents(path):
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["oodlib"])
        tensors = safetensors.torch.load(path.read_bytes())
        values = {key: tensor.tolist() for key, tensor in tensors.items()}
        return description["fingerprint"], description["state"], values

    load_detector(name).save(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(FILES / f"{name}.safetensors")


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_has_the_options_to_be_fitted_again(name):
    x = torch.randint(256, (30, 1, 8, 8), generator=torch.Generator().manual_seed(0)).byte()
    x = x.flatten(1) if "embeddings" in name else x
    detector = load_detector(name).fit(x, torch.arange(30) % 3, validation_outliers=x[:6] // 4)
    assert detector.calibrate(x[:20], rule="papers").accepts(x[:20]).sum() == 19


@pytest.mark.parametrize(
    ("release", "name"),
    [*(("", name) for name in ANSWERS["checkpoints"]), ("a424b8b-", "adversarial")],
)
def test_a_checkpoint_goes_on_to_the_weights_of_the_uninterrupted_training(release, name, tmp_path):
    checkpoint = shutil.copy(FILES / f"{release}checkpoint-{name}.pt", tmp_path)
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


def test_a_record_of_version_2_gives_its_table():
    file = FILES / "a424b8b-record.csv"
    record, expected = records.read(file), pd.read_csv(file)
    assert record.provenance["experiment"] == "moons"
    assert record.table["metric"].tolist() == expected["metric"].tolist()
    assert record.table["value"].tolist() == expected["value"].tolist()

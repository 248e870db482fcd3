"""`oodlib check`, and running where only torch and the scientific stack are installed."""

import json
import os
import subprocess
import sys

import pytest
import torch

from oodlib import cli
from oodlib.cli import machine_check

HIDDEN = ["faiss", "pooch", "platformdirs", "soundfile", "mlxtend", "IPython", "ipykernel"]
HIDDEN += ["jupyter_book", "jupyter_client", "jupyter_core", "jupytext", "nbformat", "papermill"]
BARE = f"""
import sys
sys.modules.update(dict.fromkeys({HIDDEN}))  # importing one now fails

from oodlib import attacks, audit, cli, corruptions, coverage, data, detectors, metrics
assert cli.main(["check", "--json"]) == 0
sys.stdout = sys.stderr
assert cli.main(["reproduce", "--profile", "letters.toml", "--only", "song"]) == 0
"""
LETTERS = """
[song]
network = "tiny-cnn width=2"
epochs = 0.2
test_samples = 10
fit_samples = 50
corruption_samples = 1
attack_samples = 2
steps = 1
resamples = 2

[song.tasks.letters]
methods = ["knn"]
validation_sets = []
test_sets = ["surfaces"]
only = ["detection", "corruption", "attack"]
"""


@pytest.fixture
def brief(monkeypatch):
    """Fewer images."""
    sizes = {"TEST_IMAGES": 30, "ATTACKED_IMAGES": 10, "ATTACK_STEPS": 2}
    for name, value in sizes.items():
        monkeypatch.setattr(machine_check, name, value)


def test_a_sound_device_passes(oodlib, brief, device):
    done = oodlib("check", "--device", device, "--json")
    assert done.status == 0, done.out
    rows = {row["item"]: row for row in done.rows}
    assert rows["torch"]["value"] in torch.__version__ and rows["device"]["value"] != "cpu"
    assert rows["Mahalanobis scores, against the CPU"]["ok"] is True
    assert rows["attack successes, against the CPU"]["ok"] is True
    assert rows["a tone's loudest mel band"]["ok"] is True


def test_a_device_that_rounds_as_tf32_does_fails(oodlib, brief, stand_in, monkeypatch):
    convolve = torch.nn.Conv2d._conv_forward

    def rounding(layer, x, weight, bias):
        if x.device.type == "mps":
            weight = weight.half().float()  # float16 has the 10 bits of TF32
        return convolve(layer, x, weight, bias)

    monkeypatch.setattr(torch.nn.Conv2d, "_conv_forward", rounding)
    done = oodlib("check", "--device", "mps")
    assert done.status == 1 and "Wrong answers: logits, against float64" in done.out


def test_a_nan_fails_and_is_still_json(capsys, monkeypatch):
    line = machine_check.ReportLine("answers", "logits", float("nan"), limit=1)
    monkeypatch.setattr(machine_check, "check", lambda device: [line])
    assert cli.main(["check", "--json"]) == 1
    [row] = json.loads(capsys.readouterr().out)
    assert (row["value"], row["ok"]) == (None, False)


def test_a_device_that_is_not_here_is_a_mistake(oodlib):
    done = oodlib("check", "--device", "cuda:99")
    assert done.status == 2 and "no device 'cuda:99'" in done.err


@pytest.mark.book
def test_a_bare_box_checks_and_reproduces(root, tmp_path):
    (tmp_path / "letters.toml").write_text(LETTERS, "utf-8")
    env = os.environ | {"PYTHONPATH": str(root), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    del env["OODLIB_CACHE"]
    options = {"cwd": tmp_path, "env": env, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", BARE], **options)
    assert done.returncode == 0, done.stderr

    rows = {row["item"]: row for row in json.loads(done.stdout)}
    assert rows["logits, against float64"]["ok"]
    assert len(list(tmp_path.glob("results/letters/*.csv"))) == 3
    assert list(tmp_path.glob("cache/oodlib/store-*/*model.safetensors"))

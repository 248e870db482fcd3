"""Every benchmark runs, at a tiny size, and agrees with its peer. Nothing here is timed."""

import os
import runpy
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
#: Each module, and for each of its works the size to try; the rest have the module's own.
MODULES = {
    "learning": 1,
    "detecting": 40,
    "attacking": 8,
    "corrupting": 100,
    "searching": 50,
    "commands": 3,
}
SIZES = {"five detectors": 300, "seven baselines": 300, "oodlib rank": 200, "oodlib audit": 200}
#: The first needs a download. The others repeat the code of one that does run.
LEFT_OUT = ("densenet", "the command", "PGD-3", "8 epochs", "a pass of the classifier")
PEERS = {"detecting": "pytorch_ood", "attacking": "torchattacks", "corrupting": "imagecorruptions"}


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    return import_module


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks are for Linux")
@pytest.mark.parametrize("module", MODULES)
def test_its_sides_run_and_agree(module, load, monkeypatch):
    if module in PEERS and not find_spec(PEERS[module]):
        assert not os.environ.get("CI"), "CI must have the peers"
        pytest.skip("pip install --no-deps -r tests/benchmarks/peers.txt")
    monkeypatch.setattr(load("detecting"), "FIT", 300)
    small = ["--network", "tiny-cnn", "--epochs", "1"]  # no shipped network knows these classes
    options = {"rank": small, "audit": [*small, "--detectors", "msp", "--conditions", "clean"]}
    monkeypatch.setattr(load("commands"), "OPTIONS", options)
    inputs = load("harness").inputs("crops", "photos")
    for name, work in load(module).WORKS.items():
        sides = [side for label, side in work.sides.items() if not {name, label} & {*LEFT_OUT}]
        size = SIZES.get(name, 300 if name.startswith("fit") else MODULES[module])
        answers = [side(inputs, size)() for side in sides]
        if work.check:
            agree, evidence = work.check(answers[0], answers[-1])
            assert agree, f"{name}: {evidence}"


@pytest.mark.parametrize("script", ["building", "lessons", "playing", "rounding"])
def test_the_other_scripts_find_all_that_they_import(script, load):
    assert callable(runpy.run_path(str(HERE / f"{script}.py"))["main"])

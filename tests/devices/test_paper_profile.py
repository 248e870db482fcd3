"""Every experiment of the paper profile, for a few steps on small files, on an accelerator."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from oodlib.experiments import profiles
from oodlib.experiments.lab import pipelines
from oodlib.results import records

IMAGES = ["cifar10", "svhn", "tiny-imagenet", "cifar100", "mnist", "textures", "imagenette"]
NARROW = {
    "[abbasi]": 'network = "tiny-cnn width=2"',
    "[song]": """network = "wide-resnet depth=10 width=1"
        second_network = "densenet depth=10 growth=2" """,
}


def write_sets(folder):
    rng = np.random.default_rng(0)
    for name in [*IMAGES, "urbansound8k", "esc50"]:
        for split, count in (("train", 4), ("validation", 3), ("test", 3)):
            for label in "ab":
                (place := folder / name / split / label).mkdir(parents=True)
                for index in range(count):
                    if name in IMAGES:
                        side = 64 if name == "imagenette" else 32  # that one is to be shrunk
                        pixels = rng.integers(256, size=(side, side, 3), dtype=np.uint8)
                        Image.fromarray(pixels).save(place / f"{index}.png")
                    else:
                        soundfile.write(place / f"{index}.wav", rng.uniform(-1, 1, 4000), 44_100)


@pytest.mark.book
def test_every_experiment_runs_there(oodlib, device, monkeypatch):
    write_sets(Path(os.environ["OODLIB_DATA"]))
    text = Path(__file__).with_name("paper.toml").read_text("utf-8")
    for heading, lines in NARROW.items() if not os.environ.get("OODLIB_FULL_WIDTH") else ():
        text = text.replace(heading, f"{heading}\n{lines}")
    Path("short.toml").write_text(text, "utf-8")
    for options in pipelines.PAPER_OPTIONS.values():
        for name in options.keys() & {"epochs", "pretrain_epochs"}:
            monkeypatch.setitem(options, name, 2)

    done = oodlib("reproduce", "--profile", "short.toml", "--device", device, "--json")
    assert done.status == 0, done.err
    tasks = {task for study in profiles.load("paper").studies.values() for task in study}
    assert {row["task"] for row in done.rows} == tasks
    for row in done.rows:
        record = records.read(Path(row["record"]))
        assert record.provenance["hardware"]["device"] != "cpu"
        assert record.table["value"].notna().all(), row

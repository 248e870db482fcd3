"""What the manual's examples take for granted: a reader's files, a profile and a Dask scheduler."""

import re
from pathlib import Path

import pytest
from torchvision.transforms.functional import to_pil_image

from oodlib import data

#: Each folder of images that the pages name: the built-in set that fills it, and how many.
FOLDERS = {
    "photos/": ("digits", 240),
    "my-photos": ("digits", 240),
    "new-photos": ("digits", 5),
    "new-digits": ("digits", 5),
    "others/": ("letters", 40),
    "a/": ("scribbles", 40),
    "b/": ("dashes", 40),
}
MINE = """
import torch.nn.functional as F
from torch import nn

from oodlib import detectors, training


class Detector(detectors.Detector):
    def measure(self, logits, features):
        return -logits.amax(1)


class Loss(training.Objective):
    def __init__(self, margin=0.0):
        self.margin = margin

    def loss(self, model, batch):
        logits, _ = batch.logits(model)
        return F.multi_margin_loss(logits, batch.y, margin=self.margin)


def Net(num_classes, width=8):
    layers = [nn.Conv2d(3, width, 7, 7), nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(16 * width, num_classes))
"""


@pytest.fixture
def make_files(warm_store):
    """Put a module, and the folders that some examples name, into the current folder."""

    def make(text):
        Path("mine.py").write_text(MINE)
        for folder, (name, count) in FOLDERS.items():
            if not re.search(rf'[\s"]{folder}', text):
                continue
            samples = data.load(name, "test", size=28)
            if name == "digits":  # three classes are learnt in a moment
                samples = samples.without(set("3456789"))
            for index, image in enumerate(samples.inputs[:count]):
                label = samples.classes[samples.labels[index]] if count > 100 else ""
                Path(folder, label).mkdir(parents=True, exist_ok=True)
                to_pil_image(image).save(Path(folder, label, f"{index}.png"))

    return make


@pytest.fixture
def profile(tiny):
    """The path of the tiny profile, with only one of Song's detectors."""
    text = Path(tiny).read_text("utf-8")
    one_detector = '[song]\nmethods = ["odin"]\nbaselines = []\n'
    Path("small.toml").write_text(text.replace("[song]\n", one_detector), "utf-8")
    return "small.toml"


@pytest.fixture
def scheduler():
    """The address of a Dask scheduler with one worker, both inside this process."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "worker_dashboard_address": None}
    loopback |= {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as cluster:
        yield cluster.scheduler_address

import base64
import io
import re
import wave

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import torch
from IPython import display
from matplotlib.figure import Figure

from oodlib import plots
from oodlib.plots import notebook


@pytest.mark.parametrize(
    "seeds, expected",
    [
        ({"cifar10": 3, "mnist": 3}, "Ours: 3 seeds."),
        ({"cifar10": 3, "mnist": 1}, "Ours: 3 seeds on CIFAR-10, one seed on MNIST."),
    ],
)
def test_a_task_with_fewer_seeds_is_not_hidden_by_another(seeds, expected, monkeypatch):
    said = []
    monkeypatch.setattr(notebook, "say", said.append)
    rows = [{"task": task, "seed": seed} for task, count in seeds.items() for seed in range(count)]
    plots.describe_records(pd.DataFrame(rows).assign(source="Ours", note=""))
    assert said == [expected]


def test_stand_ins_are_named_again_only_when_they_change(monkeypatch):
    said = []
    monkeypatch.setattr(notebook, "say", said.append)
    notes = {"A": "svhn>gtsrb10", "B": "svhn>gtsrb10", "C": "svhn>mnist", "D": "", "E": ""}
    rows = pd.DataFrame(notes.items(), columns=["source", "note"])
    plots.describe_records(rows.assign(task="cifar10", seed=0))
    assert said == [
        "A: one seed. GTSRB-10 stands in for SVHN.",
        "B: one seed. It has the same stand-ins.",
        "C: one seed. MNIST stands in for SVHN.",
        "D: one seed.",
        "E: one seed.",
    ]


@pytest.mark.parametrize(
    "mine, library, outcome",
    [
        (torch.ones(2, requires_grad=True), np.ones(2)[::-1], "agrees with the library's"),
        (1000.05, 1000, "agrees with the library's"),
        (0.00005, 0, "agrees with the library's"),
        (torch.tensor([True, False]), [True, True], "differs from the library's, by up to 1"),
        ([1, 2.5], [1, 2], "differs from the library's, by up to 0.5"),
        (float("nan"), 1, "differs from the library's, by up to nan"),
        (torch.ones(2, 1), [1, 1], "differs from the library's, in shape: [2, 1] against [2]"),
    ],
)
def test_a_comparison_says_what_it_found(mine, library, outcome, monkeypatch):
    said = []
    monkeypatch.setattr(notebook, "say", said.append)
    plots.compare("loss", mine, library)
    whose = " The tables below use this page's." if "differs" in outcome else ""
    assert said == [f"This page's loss {outcome}.{whose}"]


def test_a_figure_gets_its_alternative_text_in_a_way_that_colabs_ipython_7_knows(monkeypatch):
    class ImageOfVersion7(display.Image):
        def __init__(self, data, width=None, metadata=None):
            super().__init__(data, width=width, metadata=metadata)

    shown = []
    monkeypatch.setattr(display, "Image", ImageOfVersion7)
    monkeypatch.setattr(display, "display", shown.append)
    plots.show(Figure(figsize=(1, 1)), "An empty square.")
    _, metadata = shown[0]._repr_mimebundle_()
    assert metadata["image/png"]["alt"] == "An empty square."


def test_a_sound_keeps_its_rate_and_its_loudness(monkeypatch):
    shown = []
    monkeypatch.setattr(display, "display", shown.append)
    plots.play({"tut": np.array([[0, 0.25, -1.5]], np.float32)}, 8000)
    with wave.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', shown[0])[1]))) as sound:
        levels = np.frombuffer(sound.readframes(9), "<i2") / 2**15
        assert sound.getframerate() == 8000 and levels == pytest.approx([0, 0.25, -1], abs=1e-4)


def test_a_storyboard_holds_its_images_exactly_and_its_words_as_text():
    image = torch.arange(12, dtype=torch.uint8).view(3, 2, 2)
    markup = plots.storyboard([plots.Scene("<h1>", image / 255, '"cat"', False, "a & b")])
    png = base64.b64decode(re.search('base64,(.*?)"', markup)[1])
    assert np.asarray(PIL.Image.open(io.BytesIO(png))).tolist() == image.permute(1, 2, 0).tolist()
    assert "✗ &quot;cat&quot;</span>" in markup and "<b>&lt;h1&gt;</b> a &amp; b" in markup

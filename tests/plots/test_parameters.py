import re

import IPython.display
import pytest
import torch

from oodlib import detectors, experiments, plots


class Mine(detectors.MaxSoftmax):
    pass


@pytest.fixture
def described(monkeypatch, tiny):
    """The pieces of markup that `describe` shows for a study with these parameters."""

    def describe(study, **parameters):
        shown = []
        monkeypatch.setattr(IPython.display, "display", shown.append)
        plots.describe(experiments.configure(study, profile=tiny, **parameters))
        return shown

    return describe


def values(table):
    return dict(re.findall("<th>([^<]*)</th><td>([^<]*)</td>", table))


def test_without_parameters_there_is_only_the_sentence(described):
    [sentence] = described("moons")
    assert "profile tiny" in sentence and "seed 0" in sentence


def test_each_parameter_has_the_value_that_was_used(described, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    sentence, table = described(
        "song",
        task=None,
        seed=7,
        device=None,
        epsilon="8/255",
        steps=None,
        attack_lambdas=[0, 0.5, 1000],
        methods=["odin", Mine],
        test_sets=["faces", "uniform"],
        objectosphere=False,
    )
    assert "seed 7" in sentence
    assert values(table) == {
        "task": "digits",
        "seed": "7",
        "device": "cpu",
        "epsilon": "8/255",
        "steps": "3",
        "attack_lambdas": "0, 0.5, 1000",
        "methods": "odin, Mine",
        "test_sets": "faces, uniform",
        "objectosphere": "False",
    }


def test_an_unset_value_is_put_in_words_and_a_zero_is_not(described):
    _, table = described("song", methods=None, attack_sets=[], seed=0)
    assert values(table) == {"methods": "not set", "attack_sets": "not set", "seed": "0"}
    assert table.startswith("<details>")


def test_a_missing_set_is_named(described):
    sentence, _ = described("abbasi", outliers=["dashes", "svhn"])
    assert "SVHN is missing" in sentence


def test_a_path_is_shortened_and_stays_text(described, tmp_path):
    folder = tmp_path / "private" / "R&D"
    folder.mkdir(parents=True)
    _, table = described("song", test_sets=[str(folder)])
    assert values(table) == {"test_sets": "private/R&amp;D"}

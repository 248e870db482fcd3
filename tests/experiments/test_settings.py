import pytest

from oodlib import detectors, experiments
from oodlib.experiments import profiles
from oodlib.experiments.settings import FIELDS, parse


@pytest.mark.parametrize(
    "name, text, value",
    [
        ("epsilon", "8/255", 8 / 255),
        ("epsilon", "1e-3", 0.001),
        ("standardize", "false", False),
        ("k_values", "[1,2]", (1, 2)),
        ("k", "8", 8),
        ("attack_lambdas", 1, (1.0,)),
        ("outliers", "a, b", ("a", "b")),
        ("outliers", r"['C:\new', 'b']", (r"C:\new", "b")),
        ("methods", "ODIN,oodlib.detectors:Energy", ("odin", detectors.Energy)),
    ],
)
def test_text_takes_the_settings_type(name, text, value):
    assert repr(parse(name, text)) == repr(value)


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"epsilom": 0.1}, "Did you mean 'epsilon'"),
        ({"k": 0}, "k must be a whole number, at least 1"),
        ({"k": 100_000}, "reference samples"),
        ({"second_task": "leters"}, "Did you mean 'letters'"),
        ({"k": 2.5}, "whole number"),
        ({"epsilon": 8}, "at most 1"),
        ({"epsilon": "1/0"}, "must be a number"),
        ({"severities": [6]}, "at most 5"),
        ({"standardize": "maybe"}, "true or false"),
        ({"profile": "lapto"}, "Did you mean 'laptop'"),
        ({"profile": "laptop"}, "cifar10 is not in"),
        ({"test_sets": "leters"}, "Did you mean 'letters'"),
        ({"methods": "mahalanobs"}, "Did you mean 'mahalanobis'"),
        ({"network": "densenet depth=11"}, "depth"),
        ({"device": "cuda:99"}, "no device"),
        ({"test_sets": "glyphs"}, "trained or tuned on it"),
        ({"test_sets": "dashes"}, "trained or tuned on it"),
    ],
)
def test_a_mistake_is_refused_by_the_first_call(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        experiments.configure("song", **parameters)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_file_changes_ours_and_parameters_change_it(tmp_path, encoding):
    (tmp_path / "mine.toml").write_text(
        '[abbasi]\r\nk = 7\r\nepsilon = "8/255"', encoding, newline=""
    )
    lab = experiments.configure("abbasi", profile=tmp_path / "mine.toml", k=None, seed="3")
    s = lab.settings
    assert (lab.profile, s.k, s.epsilon, s.seed, s.task) == ("mine", 7, 8 / 255, 3, "digits")
    assert lab.replace(k=9).settings.k == 9


def test_another_task_brings_its_own_sets():
    lab = experiments.configure("song", test_sets="letters", seed=4).replace(task="letters")
    assert "digits" in lab.settings.test_sets and lab.settings.seed == 4


@pytest.mark.parametrize("name", ["demo", "laptop", "paper"])
def test_no_profile_of_ours_leaks(name):
    profile = profiles.load(name)
    for task in profile.studies["song"]:
        s = profile.settings("song", {"task": task})
        seen = {*s.outliers, *s.validation_sets}
        assert s.test_sets and not seen & {*s.test_sets, "tiny-imagenet", "mnist"}


def test_the_manual_lists_every_setting(root):
    page = (root / "book/rerunning.md").read_text("utf-8")
    assert [name for name in FIELDS if f"`{name}`" not in page] == []

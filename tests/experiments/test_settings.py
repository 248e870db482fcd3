from pathlib import Path

import pytest

from oodlib import detectors, experiments, models
from oodlib.experiments import profiles
from oodlib.experiments.lab.parsing import parse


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
        ({"resize_set": "leters"}, "Did you mean 'letters'"),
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
        ({"attack_sets": "gaussian"}, "must be in test_sets too"),
        ({"test_sets": "faces", "attack_sets": "letters"}, "must be in test_sets too"),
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


def test_another_task_keeps_what_was_given_and_otherwise_brings_its_own():
    lab = experiments.configure("song", test_sets="letters, faces", methods="energy", seed=4)
    settings = lab.replace(task="letters").settings
    assert (settings.test_sets, settings.methods, settings.seed) == (("faces",), ("energy",), 4)
    assert lab.replace(task="characters").settings.outliers == ("photos",)


def test_sets_that_another_task_cannot_use_give_way_with_a_warning():
    with pytest.warns(UserWarning, match="the profile's test_sets are used"):
        lab = experiments.configure("song", test_sets="letters").replace(task="letters")
    assert "digits" in lab.settings.test_sets


def test_another_study_keeps_the_attacks_parameters():
    lab = experiments.configure("song", epsilon=0.3, steps=7, attack_lambdas=2, attack_samples=9)
    other = lab.for_study("abbasi").settings
    assert (other.whitebox_epsilon, other.steps, other.attack_lambdas) == (0.3, 7, (2,))
    assert other.sweep_samples == 9


def test_a_set_that_was_asked_for_is_never_dropped_in_silence():
    with pytest.warns(UserWarning, match="digits is the task, so it is left out of outliers"):
        experiments.configure("abbasi", outliers="digits, photos")
    with pytest.raises(ValueError, match="photos is in judge_sets"):
        experiments.configure("abbasi", judge_sets="photos")
    lab = experiments.configure("song", test_sets="faces, mnist", attack_sets="mnist")
    with pytest.raises(ValueError, match="None of the attack_sets"):
        _ = lab.attack_sets


def test_a_profile_with_other_test_sets_attacks_those_of_ours_that_are_left():
    Path("mine.toml").write_text('[song]\ntest_sets = ["faces", "letters"]')
    assert experiments.configure("song", profile="mine.toml").settings.attack_sets == ("letters",)


def test_none_in_replace_is_the_profiles_value():
    lab = experiments.configure("abbasi", device="cpu", k=9, test_samples=5)
    settings = lab.replace(device=None, k=None, test_samples=None).settings
    assert (settings.device, settings.k, settings.test_samples) == ("auto", 4, 400)


def test_papermill_may_set_a_parameter_that_the_reader_has_added():
    declared = {"_ii": 'study = "moons"\nmy_rate = 0.1', "study": "moons", "my_rate": 0.2}
    lab = experiments.configure_from(declared | {"_i": "# Parameters\nmy_rate = 0.2"})
    assert lab.log.parameters == {"my_rate": 0.2}
    with pytest.raises(ValueError, match="Did you mean 'my_rate'"):
        experiments.configure_from(declared | {"_i": "# Parameters\nmy_rat = 0.2"})


def test_running_the_set_up_again_takes_no_later_variable_for_a_parameter():
    variables = {"study": "song", "steps": 3}
    experiments.configure_from(variables)
    variables |= {"steps": 4, "systems": {"odin": None}, "ood_name": "faces"}
    assert experiments.configure_from(variables).log.parameters == {"steps": 4}


def test_an_mlp_gets_the_size_of_the_tasks_inputs(tiny):
    lab = experiments.configure("abbasi", profile=tiny, network="mlp", epochs=0.1)
    assert models.logits(lab.vanilla(), lab.task.test.inputs[:2]).shape == (2, 10)


def test_images_that_are_small_already_are_no_resize_set(tiny):
    lab = experiments.configure("resize", profile=tiny, resize_set="letters")
    with pytest.raises(ValueError, match="have only 28 px"):
        _ = lab.large_sets


@pytest.mark.parametrize("name", ["demo", "laptop", "thorough", "paper"])
def test_no_profile_of_ours_leaks(name):
    profile = profiles.load(name)
    for task in profile.studies["song"]:
        s = profile.settings("song", {"task": task})
        seen = {*s.outliers, *s.validation_sets}
        assert s.test_sets and not seen & {*s.test_sets, "tiny-imagenet", "mnist"}


def test_a_chosen_detector_that_trains_on_outliers_keeps_them_on_another_task():
    lab = experiments.configure("song", methods="outlier-exposure")
    assert lab.replace(task="letters").settings.outliers == ("glyphs", "photos")


def test_a_pasted_profile_is_read_as_a_typed_one_and_an_empty_one_is_refused(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes('[song]\rnetwork\xa0= "tiny-cnn\xa0width=4"\r'.encode())
    assert experiments.configure("song", profile=file).settings.network == "tiny-cnn width=4"
    file.write_bytes(b"")
    with pytest.raises(ValueError, match="it is empty"):
        experiments.configure("song", profile=file)

import copy
import functools
import threading

import pytest
import torch

from oodlib import corruptions, data, detectors, models, store, training
from oodlib.experiments import song
from oodlib.store import code, entries
from oodlib.system import filesystem


@pytest.fixture
def trainings(monkeypatch):
    """A list that grows by one for each real training."""
    calls, real = [], training.train

    @functools.wraps(real)
    def counted(*arguments, **options):
        calls.append(1)
        return real(*arguments, **options)

    monkeypatch.setattr(training, "train", counted)
    return calls


MODEL = models.build("mlp", 2)


def weights(objective=None, seed=0, noise=0.1):
    options = {"recipe": training.Recipe(epochs=1), "seed": seed, "device": "cpu"}
    objective = objective or training.Plain()
    return store.train(
        MODEL, data.moons(noise=noise), objective=objective, **options
    ).body.head.weight


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Add a line to a module's file and, unless `restart` is off, to the code that runs too."""

    def add_line(module, line, restart=True):
        source = code.SOURCES[module] + line.encode()
        (tmp_path / module).write_bytes(source)
        monkeypatch.setitem(code.FILES, module, tmp_path / module)
        if restart:
            monkeypatch.setitem(code.SOURCES, module, source)

    return add_line


def test_a_key_covers_settings_and_data(trainings):
    assert torch.equal(weights(), weights()) and len(trainings) == 1
    weights(seed=1), weights(noise=0.2)
    assert len(trainings) == 3


def test_editing_a_loss_retrains_but_a_plot_or_a_comment_does_not(trainings, edit):
    weights()
    edit("oodlib.plots.charts", "WIDTH = 3\n")
    edit("oodlib.training.objectives", "# a remark\n")
    weights()
    assert len(trainings) == 1
    edit("oodlib.training.objectives", "WEIGHT = 2\n")
    weights()
    assert len(trainings) == 2


def test_an_edit_that_the_running_python_may_have_missed_bypasses_it(trainings, edit):
    weights()
    edit("oodlib.training.objectives", "WEIGHT = 2\n", restart=False)
    with pytest.warns(UserWarning, match="objectives was edited after oodlib was imported"):
        weights()
    assert len(trainings) == 2 and len(list(entries.folder().glob("*.safetensors"))) == 1


@pytest.fixture
def corrupt(digits, classifier, monkeypatch):
    """Make a small table through the store, and say whether it had to be computed."""
    calls, real = [], corruptions.apply
    monkeypatch.setattr(corruptions, "apply", lambda *a, **o: calls.append(1) or real(*a, **o))
    detector = detectors.Energy(classifier).calibrate(digits.validation.inputs[:20])

    def computes(network=classifier, **options):
        calls.clear()
        systems, sets = {"energy": (detector, network)}, {"digits": digits.test.inputs[:2]}
        store.cached(song.corruption_table)(systems, sets, resamples=2, **options)
        return bool(calls)

    computes.detector = detector
    return computes


def test_a_tables_key_follows_from_its_arguments_and_its_code(corrupt, edit):
    assert corrupt() and not corrupt() and not corrupt(seed=0)
    assert corrupt(seed=1)
    corrupt.detector.threshold += 1
    assert corrupt() and not corrupt()
    edit("oodlib.corruptions.weather", "DENSITY = 2\n")
    assert corrupt() and not corrupt()


def test_a_network_with_another_layer_or_a_hook_is_another_network(corrupt, classifier):
    changed = copy.deepcopy(classifier)
    assert corrupt() and not corrupt(changed)
    changed.body.hidden[-1] = torch.nn.GELU()
    assert corrupt(changed) and not corrupt(changed)
    changed.register_forward_hook(lambda module, inputs, output: 2 * output)
    assert corrupt(changed) and corrupt(changed)


@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_a_table_with_zeros_inside_is_computed_again(corrupt, share):
    corrupt()
    [entry] = entries.folder().glob("*.table")
    content = bytearray(entry.read_bytes())
    start = int(share * len(content))
    content[start : start + 64] = bytes(64)
    entry.write_bytes(content)
    assert corrupt() and not corrupt()


def test_a_users_objective_bypasses_it(trainings):
    class Mine(training.Plain):
        pass

    weights(Mine()), weights(Mine())
    assert len(trainings) == 2


def test_a_truncated_entry_is_computed_again(trainings):
    first = weights()
    [entry] = filesystem.cache_folder().rglob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert torch.equal(first, weights()) and len(trainings) == 2


def test_a_run_that_dies_while_writing_resumes(trainings, monkeypatch):
    def die(model, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    weights()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(models, "save", die)
        weights(seed=1)
    weights(), weights(seed=1)
    assert len(trainings) == 3 and not list(filesystem.cache_folder().rglob("*.partial"))


def test_two_runs_at_once_finish_and_agree(trainings):
    start, found = threading.Barrier(2), []
    threads = [
        threading.Thread(target=lambda: (start.wait(), found.append(weights()))) for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert torch.equal(*found) and len(trainings) == 1


def test_a_store_that_cannot_be_written_costs_no_result(tmp_path, monkeypatch):
    expected = weights()
    (tmp_path / "file").touch()
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="Could not keep"):
        assert torch.equal(weights(), expected)

import threading

import pytest
import torch

from oodlib import _files, data, models, store, training
from oodlib.store import code


@pytest.fixture
def trainings(monkeypatch):
    """A list that grows by one for each real training."""
    calls, real = [], training.train

    def counted(*arguments, **options):
        calls.append(1)
        return real(*arguments, **options)

    counted.__module__ = real.__module__
    monkeypatch.setattr(training, "train", counted)
    return calls


MODEL = models.build("mlp", 2)


def weights(objective=None, seed=0, noise=0.1):
    options = {"recipe": training.Recipe(epochs=1), "seed": seed, "device": "cpu"}
    objective = objective or training.Plain()
    return store.train(
        MODEL, data.moons(noise=noise), objective=objective, **options
    ).body.head.weight


def edit(monkeypatch, module, old, new):
    assert old in code.SOURCES[module]
    monkeypatch.setitem(code.SOURCES, module, code.SOURCES[module].replace(old, new))


def test_a_key_covers_settings_and_data(trainings):
    assert torch.equal(weights(), weights()) and len(trainings) == 1
    weights(seed=1), weights(noise=0.2)
    assert len(trainings) == 3


def test_editing_a_loss_retrains_but_a_plot_or_a_docstring_does_not(trainings, monkeypatch):
    weights()
    edit(monkeypatch, "oodlib.plots.charts", b"0.22", b"0.3")
    edit(monkeypatch, "oodlib.training.objectives", b"the vanilla network", b"plain")
    weights()
    assert len(trainings) == 1
    edit(monkeypatch, "oodlib.training.objectives", b"return F.cross", b"return 2 * F.cross")
    weights()
    assert len(trainings) == 2


def test_a_users_objective_bypasses_it(trainings):
    class Mine(training.Plain):
        pass

    weights(Mine()), weights(Mine())
    assert len(trainings) == 2


def test_a_truncated_entry_is_computed_again(trainings):
    first = weights()
    [entry] = _files.cache_folder().rglob("*.safetensors")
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
    assert len(trainings) == 3 and not list(_files.cache_folder().rglob("*.partial"))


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

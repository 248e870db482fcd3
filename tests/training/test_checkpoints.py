from pathlib import Path

import pytest
import torch

from oodlib import _files, models, training
from oodlib.experiments import store
from oodlib.training import checkpoints

RECIPE = training.Recipe(epochs=3.5, batch_size=8, optimizer="muon", small_start=((0.8, 0.5),))


@pytest.fixture
def fragile(monkeypatch):
    """Counts the steps, and stops the training at step number `fatal`."""
    state, loss = {"steps": 0, "fatal": None}, training.Plain.loss

    def counted(self, model, batch):
        state["steps"] += 1
        if state["steps"] == state["fatal"]:
            raise KeyboardInterrupt
        return loss(self, model, batch) * (1 + torch.rand(()))  # as random as dropout

    monkeypatch.setattr(checkpoints, "PAUSE", 0)
    monkeypatch.setattr(training.Plain, "loss", counted)
    return state


@pytest.fixture
def problem(digits):
    return models.build("fastnet", 10, widths=(24, 8, 8)), digits.train.draw(16)


@pytest.mark.parametrize("fatal, repeated", [(2, 7), (3, 5), (7, 1)])
def test_a_killed_training_goes_on_to_the_same_weights(problem, fragile, fatal, repeated):
    options = {"objective": training.Plain(), "recipe": RECIPE, "seed": 3, "device": "cpu"}
    whole = training.train(*problem, **options)
    fragile.update(steps=0, fatal=fatal)
    with pytest.raises(KeyboardInterrupt):
        store.train(*problem, **options)
    fragile.update(steps=0, fatal=None)
    resumed = store.train(*problem, **options)
    assert fragile["steps"] == repeated and not list(_files.cache_folder().rglob("*.pt"))
    assert all(torch.equal(w, resumed.state_dict()[n]) for n, w in whole.state_dict().items())


def test_a_damaged_checkpoint_in_the_store_is_replaced(problem, fragile):
    options = {"objective": training.Plain(), "recipe": RECIPE, "seed": 0, "device": "cpu"}
    fragile["fatal"] = 5
    with pytest.raises(KeyboardInterrupt):
        store.train(*problem, **options)
    [file] = _files.cache_folder().rglob("*.pt")
    file.write_bytes(file.read_bytes()[:1000])
    store.train(*problem, **options)
    assert fragile["steps"] == 5 + 7


def test_another_file_is_refused_and_kept(problem, fragile):
    fragile["fatal"] = 5
    with pytest.raises(KeyboardInterrupt):
        training.train(*problem, recipe=RECIPE, checkpoint="run.pt")
    Path("notes.txt").write_text("mine")
    for name, cause in (("run.pt", "another training"), ("notes.txt", "notes.txt")):
        with pytest.raises(ValueError, match=cause):
            training.train(*problem, recipe=RECIPE, seed=1, checkpoint=name)
        assert Path(name).exists()

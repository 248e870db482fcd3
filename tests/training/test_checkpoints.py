import io
import zipfile
from pathlib import Path

import pytest
import torch

from oodlib import data, models, store, training
from oodlib.detectors import methods
from oodlib.system import filesystem
from oodlib.training import checkpoints, unsupervised

RECIPE = training.Recipe(epochs=3.5, batch_size=8, optimizer="muon", small_start=((0.8, 0.5),))


@pytest.fixture
def fragile(monkeypatch):
    """Counts the steps, and stops the training at step number `fatal`."""
    state = {"steps": 0, "fatal": None}

    def counting(loss):
        def counted(self, model, batch):
            state["steps"] += 1
            if state["steps"] == state["fatal"]:
                raise KeyboardInterrupt
            return loss(self, model, batch) * (1 + torch.rand(()))  # as random as dropout

        return counted

    monkeypatch.setattr(checkpoints, "PAUSE", 0)
    for kind in (
        training.Plain,
        training.Uniform,
        unsupervised.Reconstruction,
        unsupervised.OneClass,
    ):
        monkeypatch.setattr(kind, "loss", counting(kind.loss))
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
    assert fragile["steps"] == repeated and not list(filesystem.cache_folder().rglob("*.pt"))
    assert all(torch.equal(w, resumed.state_dict()[n]) for n, w in whole.state_dict().items())


@pytest.mark.parametrize("named", [True, False])
def test_it_goes_on_where_sums_are_rounded_differently(problem, fragile, monkeypatch, named):
    """Another processor, or another number of threads, changes the last bit of a mean."""

    def train():
        with checkpoints.kept_in(None if named else Path("kept")):
            training.train(*problem, recipe=RECIPE, checkpoint="run.pt" if named else None)

    fragile["fatal"] = 5
    with pytest.raises(KeyboardInterrupt):
        train()

    def adapt_elsewhere(network, x):
        adapt(network, x)
        network.mean.copy_(network.mean.nextafter(network.mean + 1))

    adapt = models.Network.adapt
    monkeypatch.setattr(models.Network, "adapt", adapt_elsewhere)
    train()
    assert fragile["steps"] == 5 + 3


def cut_short(content):
    return content[:1000]


def zeros_inside(content):
    middle = len(content) // 2
    return content[:middle] + bytes(8192) + content[middle + 8192 :]


def one_weight_changed(content):
    """A flipped bit that leaves the archive's structure whole, so torch.load would accept it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        tensors = [archive.read(name) for name in archive.namelist() if "/data/" in name]
    damaged = bytearray(content)
    damaged[content.index(max(tensors, key=len))] ^= 1
    return damaged


DAMAGE = [cut_short, zeros_inside, one_weight_changed]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_in_the_store_is_replaced(problem, fragile, damage):
    options = {"objective": training.Plain(), "recipe": RECIPE, "seed": 0, "device": "cpu"}
    fragile["fatal"] = 5
    with pytest.raises(KeyboardInterrupt):
        store.train(*problem, **options)
    [file] = filesystem.cache_folder().rglob("*.pt")
    file.write_bytes(damage(file.read_bytes()))
    store.train(*problem, **options)
    assert fragile["steps"] == 5 + 7


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_that_the_caller_named_is_refused(problem, fragile, damage):
    file = Path("run.pt")
    fragile["fatal"] = 3
    with pytest.raises(KeyboardInterrupt):
        training.train(*problem, recipe=RECIPE, checkpoint=file)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ValueError, match="run.pt: it is damaged"):
        training.train(*problem, recipe=RECIPE, checkpoint=file)


@pytest.mark.parametrize(
    "name, options, fatal, repeated",
    [
        ("autoencoder", {}, 4, 4),
        ("deep-svdd", {"pretrain_epochs": 2, "width": 2}, 3, 2 + 6),
        ("deep-svdd", {"pretrain_epochs": 2, "width": 2}, 4 + 5, 2),
    ],
)
def test_a_killed_detector_goes_on_to_the_same_scores(
    problem, fragile, name, options, fatal, repeated
):
    model, samples = problem
    options = options | {"epochs": 3, "batch_size": 8}  # two steps an epoch

    def fit():
        return store.fit(name, model, samples, samples, None, options=options, device="cpu")

    whole = methods.find(name).kind(**options, device="cpu").fit(samples.inputs)
    fragile.update(steps=0, fatal=fatal)
    with pytest.raises(KeyboardInterrupt):
        fit()
    fragile.update(steps=0, fatal=None)
    assert torch.equal(fit().score(samples.inputs), whole.score(samples.inputs))
    assert fragile["steps"] == repeated and not list(filesystem.cache_folder().rglob("*.pt"))


def test_a_named_file_serves_only_its_own_training(problem, fragile):
    model, samples = problem
    outliers = 255 - samples.inputs
    usual = {"model": model, "samples": samples, "objective": training.Uniform(outliers)}
    usual |= {"recipe": RECIPE, "checkpoint": "run.pt"}
    fragile["fatal"] = 5
    with pytest.raises(KeyboardInterrupt):
        training.train(**usual)
    Path("notes.txt").write_text("mine")
    for change in (
        {"checkpoint": "notes.txt"},
        {"seed": 1},
        {"epochs": 4},
        {"model": models.build("fastnet", 10, widths=(24, 8, 8), seed=1)},
        {"samples": data.Samples(outliers, samples.labels)},
        {"objective": training.Uniform(outliers // 2)},
        {"objective": training.Uniform(outliers, weight=2)},
    ):
        with pytest.raises(ValueError, match="Cannot go on from"):
            training.train(**usual | change)
    assert Path("notes.txt").read_text() == "mine"
    training.train(**usual)
    assert fragile["steps"] == 5 + 3 and not Path("run.pt").exists()


OWN = """
import types
import numpy as np
from oodlib import training

options = types.SimpleNamespace(shift=0.5)
FACTORS = {"all": np.array([2.0])}

def penalty(model, power=2):
    return sum(weight.pow(power).sum() * FACTORS["all"].item() for weight in model.parameters())

class Base(training.Plain):
    share = 0.25

    @staticmethod
    def mixed(first, second):
        return first + second

class Mine(Base):
    def loss(self, model, batch):
        return self.mixed(super().loss(model, batch), self.share * penalty(model)) + options.shift
"""


def test_a_named_file_is_refused_after_an_edit_to_ones_own_loss(fragile):
    def train(source):
        namespace = {"__name__": "__main__"}
        exec(source, namespace)
        objective = training.Adversarial(namespace["Mine"](), steps=1)
        samples = data.Samples(torch.eye(2), torch.arange(2))
        options = {"objective": objective, "epochs": 3, "checkpoint": "run.pt"}
        training.train(models.build("mlp", 2), samples, **options)

    fragile["fatal"] = 3
    with pytest.raises(KeyboardInterrupt):
        train(OWN)
    for old, new in {
        "+ options": "* options",
        "shift=0.5": "shift=1.5",
        "share = 0.25": "share = 0.75",
        "first + second": "first - second",
        "power=2": "power=4",
        ".sum()": ".mean()",
        "[2.0]": "[3.0]",
    }.items():
        with pytest.raises(ValueError, match="Cannot go on from"):
            train(OWN.replace(old, new))
    train(f"# A comment changes nothing.{OWN}")
    assert fragile["steps"] == 3 + 1


def test_a_checkpoint_is_refused_after_an_edit_to_the_users_forward(problem, fragile):
    def train(factor):
        variables = {"__name__": "mine", "torch": torch}
        code = f"def forward(self, x): return {factor} * self.head(x.mean((2, 3)))"
        exec(code, variables)
        model = type("Mine", (torch.nn.Module,), {"forward": variables["forward"]})()
        model.head = torch.nn.Linear(3, 10, bias=False)
        torch.nn.init.zeros_(model.head.weight)
        training.train(model, problem[1], epochs=4, checkpoint="run.pt")

    fragile["fatal"] = 3
    with pytest.raises(KeyboardInterrupt):
        train(1)
    with pytest.raises(ValueError, match="is not this training's"):
        train(2)
    train(1)
    assert fragile["steps"] == 3 + 2

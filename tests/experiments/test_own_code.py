"""A network, a loss and a detector of one's own, as text and as objects."""

import importlib
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from oodlib import detectors, experiments, metrics, models, plots, training
from oodlib.experiments.lab.parsing import as_plain, parse
from oodlib.results import records

pytestmark = pytest.mark.usefixtures("warm_store")

MINE = """\
import torch.nn.functional as F
from torch import nn

from oodlib import detectors, training


def net(num_classes, width=8):
    hidden = nn.Linear(3 * 28 * 28, width)
    return nn.Sequential(nn.Flatten(), hidden, nn.ReLU(), nn.Linear(width, num_classes))


class Always(training.Objective):
    def __init__(self, label=0):
        self.label = label

    def loss(self, model, batch):
        logits, _ = batch.logits(model)
        return F.cross_entropy(logits, batch.y * 0 + self.label)


class Logit(detectors.Detector):
    def __init__(self, model, *, index):
        super().__init__(model)
        self.index = index

    def measure(self, logits, features):
        return logits[:, self.index]
"""


@pytest.fixture
def mine():
    """The module above, in the current folder, which is not on the path."""
    Path("mine.py").write_text(MINE)
    sys.path.insert(0, "")
    importlib.invalidate_caches()
    module = importlib.import_module("mine")
    sys.path.remove("")
    yield module
    del sys.modules["mine"]


@pytest.fixture
def lab(labs):
    return labs["song"]


@pytest.fixture
def trained_with(monkeypatch):
    """The objective of each training that does not go through the store."""
    objectives, real = [], training.train

    def counted(model, samples, **options):
        objectives.append(options["objective"])
        return real(model, samples, **options)

    monkeypatch.setattr(training, "train", counted)
    return objectives


def values(table, metric):
    return table[table["metric"] == metric].set_index("detector")["value"].to_dict()


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.mark.parametrize(
    "text, options",
    [
        ("knn k=10", {"k": 10}),
        ("odin epsilon=[0, 1e-3] temperature=10", {"epsilon": [0, 0.001], "temperature": 10}),
        ("odin epsilon=2/255", {"epsilon": 2 / 255}),
        ("mahalanobis layers=last unit_norm=true", {"layers": "last", "unit_norm": True}),
        ("knn layers='1'", {"layers": "1"}),
    ],
)
def test_options_are_read_inside_a_list_too(text, options):
    first, variant, last = parse("methods", f"msp, {text},energy")
    assert (first, variant.options, last) == ("msp", options, "energy")


def test_a_module_is_found_in_the_current_folder():
    Path("just_written.py").write_text(MINE)
    path_before = list(sys.path)
    assert as_plain(parse("network", "just_written:net width=3")) == "net width=3"
    assert sys.path == path_before
    del sys.modules["just_written"]


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"methods": "knn kk=3"}, "Unknown KNN option 'kk'. Did you mean 'k'"),
        ({"methods": "knn k=0"}, "k must be a whole number"),
        ({"methods": "knn k=1 k=2"}, "given twice"),
        ({"methods": "knn 10"}, "Write the detector's options"),
        ({"methods": "knn k=1 0"}, "Cannot read the value"),
        ({"methods": "knn device=cpu"}, "the run supplies it"),
        ({"methods": "mahalanobis unit_norm=no"}, "true or false"),
        ({"methods": "mine:Logit"}, "needs a value for its option index"),
        ({"methods": "mine:net"}, "Unknown detector"),
        ({"methods": "knn k=1, knn k=1"}, "a name of its own"),
        ({"methods": detectors.Energy(torch.nn.Identity())}, "not an instance"),
        ({"objective": "mine:Always lable=1"}, "Did you mean 'label'"),
        ({"objective": "mine:Always label=one"}, "must be a number"),
        ({"objective": "logitnorm"}, "subclass of training.Objective"),
        ({"objective": F.cross_entropy}, "subclass of training.Objective"),
        ({"objective": "mine:Never"}, "Cannot import the objective mine:Never"),
        ({"objective": [training.Plain(), training.Plain]}, "a name of its own"),
        ({"network": "mine:net depth=3"}, "Unknown net option 'depth'"),
        ({"network": "mine:net num_classes=3"}, "the run supplies it"),
        ({"network": "mine.py:net"}, "Leave out the .py"),
        ({"network": "code/mine:net"}, "with no folder"),
        ({"network": ["mlp", "fastnet"]}, "A network is one name"),
        ({"network": partial(torch.nn.Linear, 2, 2)}, "by its name"),
    ],
)
def test_a_mistake_is_refused_by_the_first_call(parameters, cause, mine):
    with pytest.raises(ValueError, match=cause):
        experiments.configure("song", **parameters)


def test_a_study_with_no_table_of_detectors_refuses_an_objective():
    with pytest.raises(ValueError, match="the study abbasi has none"):
        experiments.configure("abbasi", objective=training.Plain)


def test_a_function_that_builds_no_network_is_refused(lab):
    with pytest.raises(ValueError, match="returned int, not an nn.Module"):
        lab.replace(network=lambda num_classes: num_classes).vanilla()


def test_each_detector_has_its_row_and_its_options_beat_the_profiles(lab, mine):
    chosen = ["knn", "knn k=7", "mine:Logit index=2", partial(mine.Logit, index=5)]
    systems = experiments.systems(lab.replace(methods=chosen))
    assert list(systems) == ["knn", "knn k=7", "Logit index=2", "Logit index=5"]
    assert (systems["knn"].detector.k, systems["knn k=7"].detector.k) == (1, 7)
    logits = models.logits(lab.vanilla(), lab.task.validation.inputs).double()
    for index in (2, 5):
        expected = metrics.threshold(logits[:, index], rule="papers")
        assert systems[f"Logit index={index}"].detector.threshold == pytest.approx(expected)


def test_each_objective_has_its_row_with_its_own_accuracy(lab, mine):
    losses = ["mine:Always label=3", mine.Always(label=7), training.Plain]
    table = experiments.run("detection", lab.replace(methods="msp", objective=losses))
    labels = lab.task.test.draw(2 * lab.settings.test_samples).labels
    accuracy = values(table, "accuracy")
    assert accuracy == {
        "msp": accuracy["msp + Plain"],  # the same loss, recipe and seed
        "msp + Always label=3": (labels == 3).double().mean().item(),
        "msp + Always label=7": (labels == 7).double().mean().item(),
        "msp + Plain": accuracy["msp"],
    }
    assert "<th>Maximum softmax + Always label=3<" in plots.table(table, "accuracy", by="detector")


@pytest.mark.parametrize(
    "methods, objective, added",
    [
        (None, "mine:Always", ["msp + Always"]),
        ("outlier-exposure", "mine:Always", ["msp + Always"]),
        ("energy, a-cnn, knn k=2", "mine:Always", ["energy + Always", "knn k=2 + Always"]),
        (None, "oodlib.training:Dustbin", ["a-cnn + Dustbin"]),
    ],
)
def test_an_objective_goes_with_the_detectors_that_can_read_it(
    methods, objective, added, lab, mine
):
    without = experiments.systems(lab.replace(methods=methods), ["energy"])
    systems = experiments.systems(lab.replace(methods=methods, objective=objective), ["energy"])
    assert list(systems) == [*without, *added]


def test_an_objective_that_takes_outliers_gets_those_of_outlier_exposure(lab):
    rebuilt = "oodlib.training:Uniform weight=0.5 ratio=2"
    systems = experiments.systems(lab.replace(methods="outlier-exposure", objective=rebuilt))
    ours, own = (system.classifier for system in systems.values())
    assert same_weights(ours, own) and not same_weights(ours, lab.vanilla())


def test_an_objective_is_hardened_as_cross_entropy_is(lab):
    changed = lab.replace(methods="msp", objective=training.Plain, robust_steps=2)
    ours, own = (s.classifier for s in experiments.systems(changed, training_epsilon=0.1).values())
    assert same_weights(ours, own) and not same_weights(ours, lab.vanilla())


def test_own_code_is_trained_once_for_a_lab_and_again_for_the_next(lab, mine, trained_with):
    def count():
        return sum(isinstance(objective, mine.Always) for objective in trained_with)

    own = lab.replace(methods="msp, energy", objective=mine.Always, epochs=0.1)
    experiments.systems(own)
    experiments.systems(own.replace(methods="knn"))
    assert count() == 1
    experiments.systems(own.replace(seed=1))
    experiments.systems(own.replace(objective=mine.Always))  # it may have been edited
    assert count() == 3


def test_a_network_is_the_same_from_text_and_from_python_and_follows_the_seed(lab, mine):
    state = torch.random.get_rng_state()
    from_text = lab.replace(network="mine:net width=5", recipe="tiny-cnn")
    from_python = from_text.replace(network=partial(mine.net, width=5))
    network = from_text.vanilla()
    assert network[-1].weight.shape == (10, 5) and same_weights(network, from_python.vanilla())
    assert not same_weights(network, from_text.replace(seed=1).vanilla())
    assert torch.equal(state, torch.random.get_rng_state())

    id_test = lab.task.test.draw(10 * lab.settings.test_samples)
    right = network(id_test.inputs / 255).argmax(1) == id_test.labels
    table = experiments.run("detection", from_text.replace(methods="msp, a-cnn"))
    assert values(table, "accuracy")["msp"] == right.double().mean().item()


def test_a_network_of_ones_own_is_never_given_shrunken_images(lab, mine):
    own = lab.replace(network=mine.net, recipe="fastnet", from_scratch=True)
    assert own.retraining()[1].small_start == ()
    assert own.replace(network="fastnet").retraining()[1].small_start != ()


def test_a_module_is_trained_as_a_copy_and_serves_one_task(labs, mine):
    module = mine.net(10)
    before = module[-1].weight.clone()
    own = labs["abbasi"].replace(network=module, outliers="photos")
    table = experiments.run("rejection", own)
    assert set(table["outliers"]) == {"", "photos"} and torch.equal(module[-1].weight, before)
    assert not torch.equal(own.vanilla()[-1].weight, before)
    with pytest.warns(UserWarning, match="For letters, the profile's network is trained"):
        assert own.replace(task="letters").settings.network == "tiny-cnn width=4"


def test_a_record_follows_an_edit_to_the_users_module(oodlib, tiny):
    own = '[song]\nmethods = ["msp"]\nobjective = "loss:Always"\n'
    text = Path(tiny).read_text().replace("[song]\n", own)
    Path("small.toml").write_text(text.replace("[song.tasks.letters]", "[abbasi.tasks.letters]"))

    def reproduce():
        [row] = oodlib("reproduce", "--profile", "small.toml", "--only", "detection", "--json").rows
        return row["status"], values(records.read(Path(row["record"])).table, "accuracy")

    Path("loss.py").write_text(MINE)
    _, before = reproduce()
    assert reproduce() == ("kept", before)
    Path("loss.py").write_text(MINE.replace("batch.y * 0 + self.label", "batch.y"))
    status, after = reproduce()
    assert status == "written" and after["msp + Always"] == after["msp"] > before["msp + Always"]

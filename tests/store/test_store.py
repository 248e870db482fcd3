import copy
import inspect
import threading
from types import SimpleNamespace

import pytest
import torch

from oodlib import attacks, data, detectors, metrics, models, store, training
from oodlib.data.named import downloads
from oodlib.detectors import methods
from oodlib.experiments import song
from oodlib.publishing import cells
from oodlib.store import entries, keys
from oodlib.system import filesystem
from oodlib.training import checkpoints
from oodlib.training.muon import Muon


@pytest.fixture
def computed(monkeypatch):
    """A list that grows by one for each result that has to be computed."""
    calls = []

    def kept_in(folder):
        calls.append(1)
        return checkpoints.kept_in(folder)

    monkeypatch.setattr(entries, "checkpoints", SimpleNamespace(kept_in=kept_in))
    return calls


MODEL = models.build("mlp", 2)


def weights(objective=None, seed=0, noise=0.1):
    options = {"recipe": training.Recipe(epochs=1), "seed": seed, "device": "cpu"}
    objective = objective or training.Plain()
    return store.train(
        MODEL, data.moons(noise=noise), objective=objective, **options
    ).body.head.weight


def test_a_key_covers_settings_and_data(computed):
    assert torch.equal(weights(), weights()) and len(computed) == 1
    weights(seed=1), weights(noise=0.2)
    assert len(computed) == 3


def test_a_key_is_the_same_before_and_after_the_first_training(monkeypatch):
    unused = torch.no_grad()(inspect.unwrap(Muon.step))
    monkeypatch.setattr(Muon, "step", unused)
    before = keys.key(training.train)
    Muon([torch.nn.Parameter(torch.ones(1, 1, 1, 1))], 0.1)
    assert Muon.step is not unused and keys.key(training.train) == before


@pytest.mark.parametrize(
    "edited, matters",
    [
        (attacks.open_world, True),
        (models.logits, True),
        (detectors.Energy.measure, True),
        (metrics.rate_interval, True),
        (detectors.KNN.learn, False),
        (metrics.fpr_at_tpr, False),  # in the same file as the interval
        (downloads.fetch, False),
        (training.Dustbin.loss, False),
    ],
)
def test_a_key_follows_only_the_code_that_the_call_can_run(edited, matters, monkeypatch):
    def key():
        return keys.key(song.attack_table, detectors.Energy(MODEL), attacks.open_world)

    before = key()
    monkeypatch.setattr(inspect.unwrap(edited), "__code__", (lambda: None).__code__)
    assert before and (key() != before) == matters


PAGE = """
import torch
from oodlib import models, training
scale = 2
logits = object()

def doubled(x):
    return scale * torch.relu(x)

class Mine(training.Plain):
    def loss(self, model, batch):
        return doubled(batch.logits(model)[0]).mean()
"""


def key_of(source):
    page = cells.execute([cells.Cell(source, [])], {})
    return keys.key(page["Mine"]())


@pytest.mark.parametrize(
    "old, new, matters",
    [
        ("scale = 2", "scale = 3", True),
        ("scale *", "-scale *", True),
        ("relu", "tanh", True),
        (".mean()", ".sum()", True),
        ("def doubled(x):", 'def doubled(x):  # a remark\n    "A docstring."', False),
        ("logits = object()", "", False),
        ("return doubled(batch", "with models.evaluating(model, None): return doubled(batch", True),
    ],
)
def test_a_notebooks_own_loss_is_kept_until_it_or_what_it_uses_changes(old, new, matters):
    before, after = key_of(PAGE), key_of(PAGE.replace(old, new))
    assert before and after and (before != after) == matters


@pytest.mark.parametrize(
    "old, new",
    [
        ("scale = 2", "scale = object()"),
        ("scale = 2", "import pytest as scale"),
        ("scale = 2", "from pytest import approx as scale"),
        ("scale *", "torch.load('scale.pt') *"),
        ("    return scale", "    from mine import scale\n    return scale"),
    ],
)
def test_one_that_uses_what_may_change_unseen_is_not_kept(old, new):
    assert key_of(PAGE.replace(old, new)) is None


@pytest.fixture
def corrupt(digits, classifier, computed):
    """Make a small table through the store, and say whether it had to be computed."""
    detector = detectors.Energy(classifier).calibrate(digits.validation.inputs[:20])

    def computes(network=classifier, **options):
        computed.clear()
        systems, sets = {"energy": (detector, network)}, {"digits": digits.test.inputs[:2]}
        store.cached(song.corruption_table)(systems, sets, resamples=2, **options)
        return bool(computed)

    computes.detector = detector
    return computes


def test_a_tables_key_follows_from_its_arguments_and_its_code(corrupt):
    assert corrupt() and not corrupt() and not corrupt(seed=0)
    assert corrupt(seed=1)
    corrupt.detector.threshold += 1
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


def test_a_fit_follows_its_options_and_its_network_but_not_what_ran_before(digits, computed):
    samples = digits.train[:60]

    def fit(name, seed=0):
        network = models.build("tiny-cnn width=2", 10, seed=seed)
        return store.fit(
            methods.parse(name), network, samples, samples, None, options={}, device="cpu"
        ).threshold

    thresholds = [fit("knn k=2"), fit("knn k=9"), fit("knn k=2", seed=1)]
    assert len(set(thresholds)) == 3
    foreign = torch.nn.Sequential(torch.nn.Linear(2, 2))
    models.logits(foreign, torch.ones(3, 2))
    assert fit("knn k=2") == thresholds[0] and len(computed) == 3


def test_a_users_objective_bypasses_it(computed):
    class Mine(training.Plain):
        pass

    weights(Mine()), weights(Mine())
    assert len(computed) == 2


def test_a_truncated_entry_is_computed_again(computed):
    first = weights()
    [entry] = filesystem.cache_folder().rglob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert torch.equal(first, weights()) and len(computed) == 2


def test_a_run_that_dies_while_writing_resumes(computed, monkeypatch):
    def die(model, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    weights()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(models, "save", die)
        weights(seed=1)
    weights(), weights(seed=1)
    assert len(computed) == 3 and not list(filesystem.cache_folder().rglob("*.partial"))


def test_two_runs_at_once_finish_and_agree(computed):
    start, found = threading.Barrier(2), []
    threads = [
        threading.Thread(target=lambda: (start.wait(), found.append(weights()))) for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert torch.equal(*found) and len(computed) == 1


def test_a_store_that_cannot_be_written_costs_no_result(tmp_path, monkeypatch):
    expected = weights()
    (tmp_path / "file").touch()
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="Could not keep"):
        assert torch.equal(weights(), expected)

"""A GPU is kept busy: the copies to and from it, the waits for it, and the passes of a model."""

import copy
from dataclasses import replace

import pytest
import torch

from oodlib import attacks, detectors, models, training
from oodlib.detectors import methods

RECIPE = training.Recipe(batch_size=4, small_start=((0.75, 0.5),))
OUTLIERS = torch.rand(40, 3, 28, 28, generator=torch.Generator().manual_seed(0))
OBJECTIVES = {
    "plain": training.Plain(),
    "dustbin": training.Dustbin(OUTLIERS),
    "uniform": training.Uniform(OUTLIERS),
    "entropic": training.Entropic(OUTLIERS, objectosphere=True),
    "adversarial": training.Adversarial(training.Uniform(OUTLIERS), steps=2, attack_outliers=True),
}
DETECTORS = {
    **{name: method.kind for name, method in methods.RECENT.items()},
    "msp": detectors.MaxSoftmax,
    "energy": detectors.Energy,
    "odin": detectors.ODIN,
    "mahalanobis": lambda model, device: detectors.Mahalanobis(model, epsilon=1e-3, device=device),
    "knn": lambda model, device: detectors.KNN(model, k=3, device=device),
    "autoencoder": lambda model, device: detectors.Autoencoder(epochs=1, device=device),
    "svdd": lambda model, device: detectors.DeepSVDD(epochs=1, width=2, device=device),
}


def per_step(stand_in, run):
    """The transfers and the waits that ``run(steps)`` adds for each further step."""
    totals = []
    for steps in (2, 4):
        stand_in.transfers = stand_in.waits = 0
        run(steps)
        totals.append((stand_in.transfers, stand_in.waits))
    return tuple((more - fewer) / 2 for fewer, more in zip(*totals, strict=True))


def test_the_stand_in_counts_what_a_device_would_wait_for(stand_in):
    there = torch.ones(3).to("mps")
    (there * torch.arange(3, device="mps")).cpu()
    assert (stand_in.transfers, stand_in.waits) == (2, 0)
    float(there.sum()), bool(there.any()), there[there > 0], there.nonzero(), there.tolist()
    there[torch.tensor([0])]
    assert (stand_in.transfers, stand_in.waits) == (3, 5)


@pytest.mark.parametrize(
    ("objective", "changes"),
    [(name, {}) for name in OBJECTIVES] + [("plain", {"optimizer": "muon"})],
    ids=str,
)
def test_a_training_step_neither_copies_nor_waits(objective, changes, classifier, digits, stand_in):
    def train(steps):
        recipe = replace(RECIPE, epochs=steps / 10, **changes)
        options = {"objective": OBJECTIVES[objective], "recipe": recipe, "device": "mps"}
        training.train(classifier, digits.train[:40], **options)

    assert per_step(stand_in, train) == (0, 0)


def test_nor_does_a_step_of_deep_svdd_or_of_its_autoencoder(digits, stand_in):
    def fit(steps):
        epochs = {"epochs": steps / 10, "pretrain_epochs": steps / 10}
        detectors.DeepSVDD(width=2, batch_size=4, device="mps", **epochs).fit(OUTLIERS)

    assert per_step(stand_in, fit) == (0, 0)


@pytest.mark.parametrize("name", DETECTORS)
def test_an_attack_step_waits_once_and_moves_as_on_the_cpu(name, classifier, digits, stand_in):
    train, x = digits.train.draw(200), OUTLIERS[:4]
    detector = DETECTORS[name](classifier, device="mps").fit(train.inputs, train.labels)
    detector.calibrate(digits.validation.inputs[:20])
    detector.threshold = -1e9  # so that no attack ends early

    def attack(steps, device="mps"):
        options = {"steps": steps, "lambdas": [1], "device": device}
        return attacks.open_world(detector, classifier, x, [0, 1, 2, 3], **options).inputs

    assert per_step(stand_in, attack) == (0, 1)
    there = attack(1)
    detector.device = torch.device("cpu")
    assert not torch.equal(there, x)
    assert torch.isclose(there, attack(1, "cpu"), atol=1e-4).double().mean() > 0.99


def test_a_step_of_pgd_waits_once_also_as_inputs_drop_out(classifier, digits, stand_in):
    x, y = digits.test.inputs[:20], digits.test.labels[:20]

    def attack(steps):
        return attacks.pgd(classifier, x, y, epsilon=0.1, steps=steps, device="mps")

    assert per_step(stand_in, attack) == (0, 1)
    before, after = (models.logits(classifier, inputs).argmax(1) == y for inputs in (x, attack(4)))
    assert 0 < after.sum() < before.sum()


def test_a_users_measure_gets_float64_on_the_cpu_even_under_attack(classifier, stand_in):
    seen = set()

    class Own(detectors.KNN):
        def measure(self, logits, features):
            seen.update((tensor.dtype, tensor.device.type) for tensor in (logits, features))
            return super().measure(logits, features)

    detector = Own(classifier, k=2, device="mps").fit(OUTLIERS).calibrate(OUTLIERS)
    result = attacks.open_world(detector, classifier, OUTLIERS[:2], [3, 4], steps=2, lambdas=[1])
    scores = detector.score(result.inputs)
    assert seen == {(scores.dtype, scores.device.type)} == {(torch.float64, "cpu")}


def test_detectors_share_one_copy_of_a_model_and_one_pass(classifier, digits, stand_in):
    train, x, passes = digits.train.draw(200), digits.test.inputs[:30], []
    model = copy.deepcopy(classifier)
    model.register_forward_hook(lambda module, _, logits: passes.append((module, len(logits))))
    chosen = [
        detectors.ODIN(model),
        detectors.MaxSoftmax(model),
        detectors.Energy(model),
        detectors.Mahalanobis(model, layers="last"),
        detectors.KNN(model),
    ]
    alone = [detector.fit(train.inputs, train.labels).score(x) for detector in chosen]
    passes.clear()
    with models.shared_passes():
        together = [detector.score(x) for detector in chosen]
        models.logits(model, x)
        # Two inputs to size the batches; the inputs; and the inputs as ODIN has moved them.
        assert [count for _, count in passes] == [2, 30, 30]
        assert len({module for module, _ in passes}) == 1
        assert not torch.equal(chosen[1].score(x.flip(3)), alone[1])
    assert all(map(torch.equal, alone, together))

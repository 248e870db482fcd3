import copy
from dataclasses import dataclass, field

import pytest
import torch
from torch import nn

from oodlib import attacks, models, training


@dataclass(frozen=True)
class Recording(training.Plain):
    batches: list = field(default_factory=list)

    def loss(self, model, batch):
        self.batches.append(batch)
        return super().loss(model, batch)


@pytest.mark.parametrize("steps", [2, 3, 10])
def test_id_inputs_go_uphill_and_outliers_stay(steps):
    inner, x = Recording(), torch.tensor([[900.0, 0]]).repeat(50, 1)
    batch = training.Batch(x, torch.zeros(50).long(), torch.ones(3, 2))
    training.Adversarial(inner, epsilon=1, steps=steps).loss(nn.Identity(), batch)
    [seen] = inner.batches
    uphill = (seen.x - x) * torch.tensor([-1, 1])
    assert uphill.max() == 1 and uphill.min() >= 0.999
    assert seen.outliers is batch.outliers and not seen.x.requires_grad


def test_one_step_is_n_fgsm():
    """Noise in [-2ε, 2ε], then ε uphill, and no projection: so uniform in [-ε, 3ε]."""
    inner, x = Recording(), torch.tensor([[9.0, 0]]).repeat(4000, 1)
    batch = training.Batch(x, torch.zeros(4000).long(), x[:0])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        training.Adversarial(inner, epsilon=1, steps=1).loss(nn.Identity(), batch)
    uphill = (inner.batches[0].x - x) * torch.tensor([-1, 1])
    quantiles = uphill.quantile(torch.linspace(0, 1, 5))
    torch.testing.assert_close(quantiles, torch.tensor([-1.0, 0, 1, 2, 3]), atol=0.1, rtol=0)


def test_under_autocast_every_weight_learns_and_batch_norm_counts_once(classifier, digits):
    model, some = copy.deepcopy(classifier).train(), digits.train.draw(8)
    norm = model.body.block1[1]
    before = int(norm.num_batches_tracked)
    batch = training.Batch(some.inputs / 255, some.labels, some.inputs[:0])
    with torch.autocast("cpu", torch.bfloat16):
        loss = training.Adversarial(steps=2).loss(model, batch)
    assert all(p.grad is None for p in model.parameters())
    loss.backward()
    assert all(p.grad is not None and p.grad.any() for p in model.parameters())
    assert norm.training and norm.num_batches_tracked == before + 1


def test_it_makes_a_network_robust(classifier, digits):
    objective = training.Adversarial(epsilon=0.15, steps=3)
    robust = training.train(classifier, digits.train, objective=objective, epochs=1, device="cpu")
    x, y = digits.test.inputs[::10], digits.test.labels[::10]

    def accuracy(model):
        moved = attacks.pgd(model, x, y, epsilon=0.15)
        return (models.logits(model, moved).argmax(1) == y).double().mean()

    assert accuracy(robust) > accuracy(classifier) + 0.15


def test_it_wraps_an_objective_with_outliers(classifier, digits):
    some = digits.train.draw(64)
    objective = training.Adversarial(training.Dustbin(255 - some.inputs), steps=1)
    assert training.train(classifier, some, objective=objective, epochs=1).dustbin
    with pytest.raises(ValueError, match="epsilon"):
        training.train(classifier, some, objective=training.Adversarial(epsilon=8))


@pytest.mark.parametrize("options", [{"objective": "plain"}, {"epsilon": -1}, {"steps": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        training.Adversarial(**options)


def test_attacked_outliers_are_more_confident_and_stay_in_the_budget(classifier, digits):
    seen, outliers = [], digits.test_set("photos").inputs[:20] / 255

    class Watching(training.Uniform):
        def loss(self, model, batch):
            seen.append(batch.outliers.detach())
            return torch.zeros(())

    batch = training.Batch(digits.test.inputs[:4] / 255, digits.test.labels[:4], outliers)
    for attacked in (False, True):
        objective = training.Adversarial(Watching(outliers), epsilon=0.1, attack_outliers=attacked)
        objective.loss(classifier, batch)
    before, after = (models.logits(classifier, x).softmax(1).amax(1) for x in seen)
    assert torch.equal(seen[0], outliers) and (seen[1] - outliers).abs().max() <= 0.1 + 1e-6
    assert (after > before).all()

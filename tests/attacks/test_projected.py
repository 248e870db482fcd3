import pytest
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import attacks, models
from oodlib.attacks.projected import descend, margin, step_sizes


def test_cross_entropy_is_the_softplus_of_the_margin():
    logits, y = torch.tensor([[2.0, 1, -1], [0, 3, 5]]), torch.tensor([0, 1])
    assert torch.allclose(
        F.softplus(margin(logits, y)), F.cross_entropy(logits, y, reduction="none")
    )


def test_on_a_linear_model_it_finds_the_worst_corner():
    x = torch.tensor([[5000.0, 0, 1], [0, 5, 0]])
    moved = attacks.pgd(nn.Identity(), x, [0, 1], epsilon=0.5)
    assert torch.equal(moved - x, torch.tensor([[-0.5, 0.5, 0.5], [0.5, -0.5, 0.5]]))


def test_the_best_iterate_is_kept_not_the_last():
    def goal(x, labels):
        return (x[:, 0] - 1).abs(), torch.zeros(len(x), dtype=torch.bool)

    x = torch.tensor([[0.0], [1.0]])
    best = descend(goal, x, torch.zeros(2), x + 0.25, 9, [0.5, 5])
    assert best[:, 0].tolist() == [0.75, 1]


def test_a_step_shrinks_when_the_gradient_changes_its_sign():
    visited = []

    def goal(x, labels):
        visited.append(x.item())
        return (x[:, 0] - 1).abs(), torch.zeros(1, dtype=torch.bool)

    x = torch.zeros(1, 1)
    descend(goal, x, torch.zeros(1), x.clone(), 9, [2, 1.9])
    # The gradients are -1 and then 1, so the second direction is (1 - 0.9) / (1 + 0.9).
    assert visited == pytest.approx([0, 0, 2, 1.9])


def test_the_step_sizes_by_hand():
    x = torch.zeros(1, 2)
    assert step_sizes(x, 20, 10, None) == pytest.approx([10, 9, 8, 7, 6, 5, 4, 3, 2, 1])
    assert step_sizes(x, 1, 2, None) == [2, 1]
    assert step_sizes(x, 1, 2, 0.3) == [0.3, 0.3]


def test_it_is_stronger_than_one_step_and_stays_in_its_box(classifier, digits):
    x, y = digits.test.inputs[::10] / 255, digits.test.labels[::10]

    def accuracy(inputs):
        return (models.logits(classifier, inputs).argmax(1) == y).double().mean()

    moved = attacks.pgd(classifier, x, y, epsilon=0.1)
    assert (moved - x).abs().max() <= 0.10001 and moved.min() >= 0 and moved.max() <= 1
    assert accuracy(moved) < accuracy(attacks.fgs(classifier, x, y, epsilon=0.1)) < accuracy(x)
    assert torch.equal(attacks.pgd(classifier, x, y, epsilon=0), x)
    with pytest.raises(ValueError, match="label 10"):
        attacks.pgd(classifier, x, y + 1, epsilon=0.1)


def test_targeted_pgd_reaches_its_targets_within_the_budget(classifier, digits):
    x, targets = digits.test.inputs[:30], (digits.test.labels[:30] + 3) % 10
    moved = attacks.pgd(classifier, x, targets, epsilon=0.4, steps=40, targeted=True)
    assert (moved - x / 255).abs().max() <= 0.4 + 1e-6
    assert (models.logits(classifier, moved).argmax(1) == targets).float().mean() > 0.9

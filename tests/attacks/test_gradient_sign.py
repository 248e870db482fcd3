import pytest
import torch
from torch import nn

from oodlib import attacks


@pytest.mark.parametrize("confidence", [1, 1000])
def test_a_linear_model_by_hand(confidence):
    model = nn.Sequential(nn.Flatten(), nn.Linear(3, 2, bias=False))
    model[1].weight.data = confidence * torch.tensor([[1.0, -1, 1], [0, 0, 0]])
    x = torch.tensor([0.9, 0.5, 0.05]).view(1, 3, 1, 1)
    assert attacks.fgs(model, x, [0], epsilon=0.1).flatten().tolist() == pytest.approx(
        [0.8, 0.6, 0]
    )


def test_it_follows_the_gradient_of_the_cross_entropy(classifier, digits):
    x, y = (digits.test.inputs[:20] / 255).requires_grad_(), (digits.test.labels[:20] + 1) % 10
    gradient = torch.autograd.grad(nn.functional.cross_entropy(classifier(x), y), x)[0]
    expected = (x + 0.1 * gradient.sign()).clamp(0, 1)
    assert (
        torch.isclose(attacks.fgs(classifier, x, y, epsilon=0.1), expected).float().mean() > 0.999
    )


def test_a_budget_in_grey_levels_is_refused(classifier, digits):
    with pytest.raises(ValueError, match="epsilon"):
        attacks.fgs(classifier, digits.test.inputs[:2], [0, 1], epsilon=8)

import math

import pytest
import torch
from torch import nn

from oodlib import data, detectors, metrics, training


@pytest.mark.parametrize("copies", [1, 5])
def test_the_loss_by_hand_however_many_outliers(copies):
    model = nn.Linear(2, 2, bias=False)
    nn.init.eye_(model.weight)
    outliers = torch.tensor([[0.0, 2.0]]).repeat(copies, 1)
    batch = training.Batch(torch.tensor([[3.0, 4.0]]), torch.tensor([1]), outliers)
    inside, outside = math.log(1 + math.exp(-1)), math.log(1 + math.exp(2)) - 1

    def loss(**options):
        return training.Entropic(outliers, **options).loss(model, batch).item()

    assert loss() == pytest.approx((2 * inside + outside) / 3)
    sphere = loss(objectosphere=True, radius=8, sphere_weight=0.1)
    assert sphere == pytest.approx((2 * (inside + 0.1 * 3**2) + outside + 0.1 * 2**2) / 3)
    assert loss(objectosphere=True, radius=1) == pytest.approx(loss() + 1e-4 * 2**2 / 3)
    with pytest.raises(ValueError, match="radius"):
        loss(radius=-1)


def test_it_teaches_a_network_to_doubt_outliers(classifier, digits):
    letters = data.load("letters", "test", size=28).inputs
    objective = training.Entropic(letters[::2], objectosphere=True)
    model = training.train(classifier, digits.train, objective=objective, epochs=2, device="cpu")

    def auroc(model):
        detector = detectors.MaxSoftmax(model)
        return metrics.auroc(detector.score(digits.test.inputs), detector.score(letters[1::2]))

    assert auroc(model) > auroc(classifier) + 0.02

"""Mined and attacked outliers. The network is the identity, so an input is its own logits."""

from dataclasses import dataclass, field

import pytest
import torch
from torch import nn

from oodlib import data, training

OUTLIERS = data.Samples(torch.zeros(4, 2))


@dataclass(frozen=True)
class Recording(training.Uniform):
    batches: list = field(default_factory=list)

    def loss(self, model, batch):
        self.batches.append(batch)
        return super().loss(model, batch)


def batch_with(leads):
    outliers = torch.stack([leads, torch.zeros_like(leads)], dim=1)
    return training.Batch(torch.ones(3, 2), torch.zeros(3).long(), outliers)


def test_mining_keeps_the_most_confident_outliers_but_for_the_very_first():
    inner = Recording(OUTLIERS, ratio=2)
    mined = training.Mined(inner, drawn=4, skip=0.125)
    leads = torch.randperm(16, generator=torch.Generator().manual_seed(0)).float()
    mined.loss(nn.Identity(), batch_with(leads))
    assert inner.batches[0].outliers[:, 0].tolist() == [13, 12, 11, 10]
    assert mined.outlier_pool() == (OUTLIERS, 8)


def test_half_of_the_outliers_are_made_more_confident_and_id_inputs_stay():
    inner = Recording(OUTLIERS)
    batch = batch_with(torch.tensor([10.0, 20, 30, 40]))
    training.AttackedOutliers(inner, epsilon=1, steps=10).loss(nn.Identity(), batch)
    [seen] = inner.batches
    assert seen.outliers.tolist() == [[11, -1], [31, -1], [20, 0], [40, 0]]
    assert seen.x is batch.x


@pytest.mark.parametrize("wrapper", [training.Mined, training.AttackedOutliers])
def test_an_objective_without_outliers_is_refused(wrapper):
    with pytest.raises(ValueError, match="needs an objective that has outliers"):
        wrapper(training.Plain())

"""The two moons and their outliers."""

import pytest
import torch

from oodlib import data


def test_the_moons_are_two_unit_half_circles():
    moons = data.moons(100, noise=0)
    centres = torch.tensor([[0, 0], [1, 0.5]])[moons.labels]
    assert torch.allclose((moons.inputs - centres).norm(dim=1), torch.ones(100))
    assert moons.labels.bincount().tolist() == [50, 50]


def test_outliers_lie_to_one_side_or_on_all_four():
    moons = data.moons(noise=0).inputs

    def sides(layout):
        points = data.moon_outliers(layout).inputs
        return torch.cat([points < moons.amin(0), points > moons.amax(0)], 1)

    assert sides("collapsed")[:, 2].all()
    assert sides("surrounding").any(1).all() and sides("surrounding").sum(0).min() >= 50
    with pytest.raises(ValueError, match="Did you mean 'collapsed'"):
        data.moon_outliers("colapsed")

"""The tables that turn the dial from an aliased resize to an antialiased one."""

import pytest
import torch
from torch import nn

from oodlib import detectors
from oodlib.experiments import beyond

ID = torch.rand(20, 1, 8, 8, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("shape", [(8, 8), (4, 4), (32, 8)])
def test_images_that_are_no_larger_than_the_id_ones_are_refused(shape):
    small = {"thumbnails": torch.zeros(2, 1, *shape)}
    model = nn.Flatten()
    systems = {"energy": (detectors.Energy(model).calibrate(ID), model)}
    with pytest.raises(ValueError, match="thumbnails must be larger"):
        beyond.aliasing_table(systems, ID, small)
    with pytest.raises(ValueError, match="thumbnails must be larger"):
        beyond.roughness_table(ID, ID, small)


@pytest.mark.parametrize(("pixel", "level"), [(1.02, 255), (-0.02, 0)])
def test_a_float_pixel_just_out_of_range_does_not_wrap(pixel, level):
    small = beyond.grain.dial(torch.full((1, 1, 8, 8), pixel), (4, 4), share=0.5)
    assert small.unique().tolist() == [level]

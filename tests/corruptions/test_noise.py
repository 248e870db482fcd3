from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image

from oodlib.corruptions import apply


@pytest.mark.parametrize(
    "name, side, sd",
    [
        ("gaussian_noise", 32, 0.08),
        ("gaussian_noise", 64, 0.12),
        ("shot_noise", 32, (0.4 / 100) ** 0.5),
        ("shot_noise", 64, (0.4 / 50) ** 0.5),
        ("speckle_noise", 32, 0.4 * 0.12),
        ("speckle_noise", 64, 0.4 * 0.25),
    ],
)
def test_mean_and_spread(name, side, sd):
    result = apply(torch.full((16, 3, side, side), 0.4), name, 3)
    assert result.mean().item() == pytest.approx(0.4, abs=0.002)
    assert result.std().item() == pytest.approx(sd, rel=0.02)


def test_impulses_are_half_black_and_half_white():
    result = apply(torch.full((32, 3, 32, 32), 100, dtype=torch.uint8), "impulse_noise", 5)
    values, counts = result.unique(return_counts=True)
    assert values.tolist() == [0, 100, 255]
    assert (counts / result.numel()).tolist() == pytest.approx([0.035, 0.93, 0.035], abs=0.003)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_matches_a_saved_file(mode):
    pixels = np.random.default_rng(0).integers(256, size=(30, 41, 3), dtype=np.uint8)
    picture, file = Image.fromarray(pixels).convert(mode), BytesIO()
    picture.save(file, "JPEG", quality=58)
    x, expected = (np.atleast_3d(p).transpose(2, 0, 1)[None] for p in (picture, Image.open(file)))
    np.testing.assert_array_equal(apply(x, "jpeg_compression", 3), expected)

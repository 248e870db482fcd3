import colorsys

import numpy as np
import pytest
import torch

from oodlib.corruptions import apply


@pytest.mark.parametrize(
    "name, severity, change",
    [
        ("brightness", 1, lambda h, s, v: (h, s, min(v + 0.05, 1))),
        ("brightness", 5, lambda h, s, v: (h, s, min(v + 0.3, 1))),
        ("saturate", 1, lambda h, s, v: (h, 0.3 * s, v)),
        ("saturate", 5, lambda h, s, v: (h, min(2.5 * s + 0.2, 1), v)),
    ],
)
def test_hsv_changes_match_colorsys(name, severity, change):
    pixels = np.random.default_rng(0).integers(256, size=(28 * 28, 3)) / 255
    pixels[:4] = [(0, 0, 0), (1, 1, 1), (0.4, 0.4, 0.4), (0, 0, 1)]
    expected = [colorsys.hsv_to_rgb(*change(*colorsys.rgb_to_hsv(*pixel))) for pixel in pixels]
    result = apply(pixels.T.reshape(1, 3, 28, 28), name, severity)
    np.testing.assert_allclose(result.reshape(3, -1).T, expected, atol=0.51 / 255)


def test_contrast_shrinks_each_channel_about_its_own_mean():
    x = torch.zeros(2, 3, 32, 32, dtype=torch.uint8)
    x[0, 0, :16], x[0, 1] = 200, 70
    expected = x.clone()
    expected[0, 0, :16], expected[0, 0, 16:] = 150, 50
    assert torch.equal(apply(x, "contrast", 2), expected)

import numpy as np
import pytest
import torch
from scipy import ndimage

from oodlib.corruptions.filters import smooth, streak


@pytest.mark.parametrize("sigma", [0.05, 0.7, 20])
@pytest.mark.parametrize("mode", ["nearest", "reflect"])
def test_smooth_matches_scipy(sigma, mode):
    x = np.random.default_rng(0).random((2, 3, 28, 35))
    expected = ndimage.gaussian_filter(x, (0, 0, sigma, sigma), mode=mode, truncate=3)
    result = smooth(torch.from_numpy(x), sigma, truncate=3, reflect=mode == "reflect")
    np.testing.assert_allclose(result, expected, atol=1e-6)


def test_streak_gives_a_point_a_one_sided_tail():
    x = torch.zeros(2, 1, 9, 9)
    x[..., 4, 4] = 1
    weights = torch.tensor([0.07770, 0.34821, 0.57410])  # exp(-t² / 2) for t = 2, 1, 0, normalised
    expected = torch.zeros_like(x)
    expected[0, 0, 4, 2:5] = weights
    expected[1, 0, 4:7, 4] = weights.flip(0)
    result = streak(x, 1, 1, torch.tensor([0.0, -90.0]))
    np.testing.assert_allclose(result, expected, atol=1e-4)

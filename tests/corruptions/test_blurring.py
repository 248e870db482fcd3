import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

from oodlib.corruptions import GROUPS, apply
from oodlib.corruptions.blurring import glass_blur


def image(height, width):
    return np.random.default_rng(0).integers(256, size=(height, width)).astype(float)


def corrupt(x, name, severity):
    return 255 * apply(x[None, None] / 255, name, severity)[0, 0].numpy()


@pytest.mark.parametrize("name", GROUPS["blurring"] + GROUPS["geometric"])
@pytest.mark.parametrize("side", [32, 100])
def test_red_stays_red(name, side):
    x = torch.zeros(2, 3, side, side, dtype=torch.uint8)
    x[0, 0] = 255
    x[1, 0, 10:20, 10:20] = 255
    for severity in range(1, 6):
        result = apply(x, name, severity)
        assert not result[:, 1:].any()
        assert torch.equal(result[0], x[0])


@pytest.mark.parametrize("side, sigma", [(28, 0.7), (64, 1), (160, 2.5)])
def test_gaussian_blur_matches_scipy(side, sigma):
    x = image(side, side + 5)
    expected = ndimage.gaussian_filter(x, sigma, mode="nearest")
    np.testing.assert_allclose(corrupt(x, "gaussian_blur", 3), expected, atol=0.51)


def test_defocus_matches_kernels_worked_by_hand():
    x = image(32, 37)
    bell = np.exp(-np.array([1, 0, 1]) / (2 * 0.6**2))
    kernels = {3: np.outer(bell, bell), 4: [[0, 1, 0], [1, 1, 1], [0, 1, 0]], 5: np.ones((3, 3))}
    for severity, kernel in kernels.items():
        expected = ndimage.convolve(x, kernel / np.sum(kernel), mode="mirror")
        np.testing.assert_allclose(corrupt(x, "defocus_blur", severity), expected, atol=0.52)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_glass_matches_a_loop_over_pixels(d):
    x = image(28, 33)
    result = glass_blur(torch.tensor(x)[None, None], torch.Generator().manual_seed(0), 0, d, 2)
    rng = torch.Generator().manual_seed(0)
    for _ in range(2):
        offsets = torch.randint(-d, d, (2, 28 - 2 * d, 33 - 2 * d), generator=rng).numpy()
        for row in range(28 - d, d, -1):
            for column in range(33 - d, d, -1):
                down, right = offsets[:, row - d - 1, column - d - 1]
                x[row, column] = x[row + down, column + right]
    np.testing.assert_array_equal(result[0, 0], x)


def test_motion_stays_within_45_degrees_of_the_horizontal():
    x = torch.zeros(32, 1, 32, 32)
    x[..., 16, 16] = 1
    _, _, rows, columns = apply(x, "motion_blur", 5).nonzero().T
    assert ((rows - 16).abs() <= 16 - columns).all()
    assert rows.min() < 16 < rows.max()


def test_zoom_blur_matches_scipy():
    x, centre = image(32, 41), np.array([15.5, 20])
    zooms = [
        ndimage.affine_transform(x, np.eye(2) / z, centre - centre / z, order=1)
        for z in (1, 1.01, 1.02, 1.03, 1.04, 1.05, 1.06)
    ]
    np.testing.assert_allclose(corrupt(x, "zoom_blur", 1), np.mean([x, *zooms], 0), atol=0.51)


@pytest.mark.parametrize(
    "side, sizes",
    [(32, [30, 28, 27, 24, 20]), (64, [57, 51, 44, 38, 32]), (128, [57, 51, 44, 38, 32])],
)
def test_pixelate_matches_pillow(side, sizes):
    x = image(side, side)
    for severity, size in enumerate(sizes, start=1):
        small = Image.fromarray(x.astype(np.float32)).resize((size, size), Image.Resampling.BOX)
        expected = np.asarray(small.resize((side, side), Image.Resampling.BOX))
        np.testing.assert_allclose(corrupt(x, "pixelate", severity), expected, atol=0.51)

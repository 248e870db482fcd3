import numpy as np
import pytest
import torch
from scipy import ndimage

from oodlib.corruptions import apply


def images(count, height, width):
    return np.random.default_rng(0).integers(256, size=(count, 1, height, width), dtype=np.uint8)


def matches(result, expected):
    return np.abs(result.numpy() - expected).max() < 0.52


@pytest.mark.parametrize("side, shift", [(32, 5), (47, 5), (48, 9), (64, 9), (128, 18)])
def test_translate_shifts_either_way_by_whole_pixels(side, shift):
    x = images(8, side, side + 3)
    padded = np.pad(x, [(0, 0)] * 3 + [(shift, shift)], mode="symmetric")
    ways = padded[..., : -2 * shift], padded[..., 2 * shift :]
    result = apply(x, "translate", 3)
    found = {tuple(matches(result[i], way[i]) for way in ways) for i in range(len(x))}
    assert found == {(True, False), (False, True)}


def test_rotate_matches_scipy():
    x = images(8, 32, 45)
    ways = [
        ndimage.rotate(x.astype(float), angle, (2, 3), reshape=False, order=1, mode="reflect")
        for angle in (12, -12)
    ]
    result = apply(x, "rotate", 4)
    found = {tuple(matches(result[i], way[i]) for way in ways) for i in range(len(x))}
    assert found == {(True, False), (False, True)}


def test_scale_matches_scipy():
    x = images(1, 32, 45)
    offset = np.array([15.5, 22]) * (1 - 1 / 1.3)
    expected = ndimage.affine_transform(x[0, 0].astype(float), np.eye(2) / 1.3, offset, order=1)
    assert matches(apply(x, "scale", 5)[0, 0], expected)


def test_elastic_is_affine_at_severity_1_and_bends_at_severity_5():
    ramp = torch.linspace(0, 1, 32).expand(16, 1, 32, 32)
    u, v = np.mgrid[10:22, 10:22].reshape(2, -1)
    plane = np.stack([u, v, np.ones_like(u)], axis=1)

    def distance_from_a_plane(severity):
        middle = apply(ramp, "elastic_transform", severity)[:, 0, u, v].numpy().T
        return 255 * np.abs(plane @ np.linalg.lstsq(plane, middle, rcond=None)[0] - middle).max()

    assert distance_from_a_plane(1) < 1
    assert distance_from_a_plane(5) > 5


def test_elastic_moves_the_centre_as_far_as_its_anchors():
    # The centre lies midway between two anchors, each moved by U(-j, j), so its sd is j / √6.
    ramp = torch.linspace(0, 1, 33).expand(300, 1, 33, 33)
    moved = 32 * (apply(ramp, "elastic_transform", 1)[:, 0, 16, 16] - 0.5)
    assert moved.std().item() == pytest.approx(0.08 * 33 / 6**0.5, rel=0.15)

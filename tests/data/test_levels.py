"""Pixel values outside the usual range keep their content, or there is a warning."""

import numpy as np
import pytest
import tifffile

from oodlib import data

RAMP = np.linspace(0, 1, 64, dtype=np.float32).reshape(8, 8)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def greys(source, split=None):
    return data.load(source, split, size=8).inputs[:, 0].numpy().astype(int)


@pytest.mark.parametrize("white", [1, 255])
def test_floats_that_overshoot_share_a_scale_with_those_that_do_not(tmp_path, white):
    pictures = np.stack([RAMP * 1.04 - 0.02, RAMP / 2])
    expected = (255 * pictures).clip(0, 255)
    np.save("set.npy", white * pictures)
    for index, picture in enumerate(pictures):
        tifffile.imwrite(tmp_path / f"{index}.tif", white * picture)
    for source in (tmp_path, "set.npy"):
        assert np.abs(greys(source) - expected).max() < 0.51


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_cameras_array_has_one_scale_for_all_its_splits(bits, dtype):
    bright = RAMP[None] * (2**bits - 1)
    np.savez("set.npz", x_train=bright.astype(dtype), x_test=(bright / 5).astype(dtype))
    with pytest.warns(UserWarning, match=f"read as {bits}-bit"):
        assert (greys("set.npz", "train").max(), greys("set.npz", "test").max()) == (255, 51)


@pytest.mark.parametrize(
    ("pictures", "warning"),
    [
        ([(RAMP * 1023).astype(np.uint16)], r"65535 is white in .*0\.tif.* 1\.6% .*too dark"),
        ([np.dstack([RAMP * 4095] * 3).astype(np.uint16)], "too dark"),
        ([RAMP * 3], "too dark"),
        ([RAMP * 2 - 1], r"spans \[-1, 1\] and is clipped"),
        ([RAMP, RAMP * 255], "different scales"),
    ],
)
def test_files_that_lose_content_are_named(tmp_path, pictures, warning):
    for index, picture in enumerate(pictures):
        tifffile.imwrite(tmp_path / f"{index}.tif", picture)
    with pytest.warns(UserWarning, match=warning):
        data.load(tmp_path)


def test_one_dark_frame_among_bright_ones_is_no_cause_for_alarm(tmp_path):
    for name, peak in {"day": 65535, "night": 1028}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", (RAMP * peak).astype(np.uint16))
    assert greys(tmp_path).max((1, 2)).tolist() == [255, 4]

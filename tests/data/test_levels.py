"""Pixel values outside the usual range keep their content: a set has one white level."""

import json
import struct
import zlib

import numpy as np
import pytest
import tifffile

from oodlib import data
from oodlib.data import loading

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
    assert (greys("set.npz", "train").max(), greys("set.npz", "test").max()) == (255, 51)


@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_deep_files_keep_their_levels(tmp_path, white, channels, options):
    values = np.dstack([RAMP * white] * channels).round().astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", values.squeeze(), **options)
    assert np.abs(greys(tmp_path) - 255 * RAMP).max() < 0.7


def test_a_deep_colour_png(tmp_path):
    def chunk(kind, body):
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = struct.pack(">2I5B", 1, 1, 16, 2, 0, 0, 0)
    pixel = zlib.compress(struct.pack(">B3H", 0, 1023, 401, 4))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", pixel) + chunk(b"IEND", b"")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    assert data.load(tmp_path, size=1).inputs.flatten().tolist() == [255, 100, 1]


@pytest.mark.parametrize(("white", "glare"), [(1, 3), (1, 255), (255, 4000), (1023, 65535)])
def test_one_bright_sample_changes_no_other(white, glare):
    np.save("set.npy", np.stack([RAMP * white] * 9 + [RAMP * glare]))
    assert np.abs(greys("set.npy")[:9] - 255 * RAMP).max() < 0.51


def test_later_files_get_the_white_of_the_task(tmp_path):
    np.save("task.npy", np.random.default_rng(0).integers(0, 4096, (10, 8, 8), np.uint16))
    with pytest.warns(UserWarning, match="holding out"):
        task = data.task("task.npy", size=8, labelled=False)
    tifffile.imwrite(dim := tmp_path / "dim.tif", (RAMP * 819).astype(np.uint16))  # a fifth
    kept = json.loads(json.dumps(task.preprocessing))
    [(_, scored)] = loading.each_input([dim], (3, 8, 8), kept)
    assert kept["white"] == 4095 and scored.max() == task.test_set(dim).inputs.max() == 51
    np.save("deeper.npy", (RAMP[None] * 65535).astype(np.uint16))
    with pytest.raises(ValueError, match="scale of the ID data"):
        task.test_set("deeper.npy")


@pytest.mark.parametrize("pictures", [[RAMP * 3], [RAMP * 2 - 1], [RAMP, RAMP * 255]])
def test_normalised_files_and_mixed_scales_are_refused(tmp_path, pictures):
    for index, picture in enumerate(pictures):
        tifffile.imwrite(tmp_path / f"{index}.tif", picture)
    with pytest.raises(ValueError, match="must lie on one scale"):
        data.load(tmp_path)


def test_one_dark_frame_among_bright_ones_is_no_cause_for_alarm(tmp_path):
    for name, peak in {"day": 65535, "night": 1028}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", (RAMP * peak).astype(np.uint16))
    assert greys(tmp_path).max((1, 2)).tolist() == [255, 4]

"""An image file gives the picture that a viewer shows, by default through an antialiased resize."""

import numpy as np
import pytest
import torch
from PIL import Image

from oodlib import data
from oodlib.data import images


def palette(transparent=False):
    image = Image.new("P", (8, 8), 1)
    image.putpalette([0, 0, 0, 200, 100, 50])
    if transparent:
        image.info["transparency"] = 1
    return image


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("16-bit.png", Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)), [100] * 3),
        ("16-bit.tif", Image.fromarray(np.full((8, 8), 100 * 257, ">u2")), [100] * 3),
        ("float.tif", Image.new("F", (8, 8), 0.2), [51] * 3),
        ("1-bit.bmp", Image.new("1", (8, 8), 1), [255] * 3),
        ("palette.gif", palette(), [200, 100, 50]),
        ("clear palette.png", palette(transparent=True), [255] * 3),
        ("grey.png", Image.new("L", (5, 90), 77), [77] * 3),
        ("half clear.png", Image.new("RGBA", (8, 8), (255, 0, 0, 128)), [255, 127, 127]),
        ("clear grey.png", Image.new("LA", (8, 8), (0, 0)), [255] * 3),
        ("cyan.jpg", Image.new("CMYK", (8, 8), (255, 0, 0, 0)), [0, 255, 255]),
        ("Café à l'été.JPG", Image.new("RGB", (40, 30), (10, 120, 240)), [10, 120, 240]),
    ],
)
def test_every_mode_gives_the_colour_shown(tmp_path, name, image, colour):
    image.save(tmp_path / name)
    x = data.load(tmp_path).inputs
    assert (x.shape, x.dtype) == ((1, 3, 32, 32), torch.uint8)
    assert (x.int() - torch.tensor(colour)[:, None, None]).abs().max() <= 2


def test_a_photograph_is_turned_as_its_exif_says(tmp_path):
    pixels = np.zeros((32, 32), np.uint8)
    pixels[:16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise, which takes the top to the right
    Image.fromarray(pixels).save(tmp_path / "a.jpg", exif=exif)
    x = data.load(tmp_path).inputs[0]
    assert x[..., 16:].min() > 250 and x[..., :16].max() < 5


@pytest.mark.parametrize("route", ["png", "npy"])
def test_a_fine_checkerboard_becomes_flat_grey(tmp_path, route):
    board = (np.indices((250, 250)).sum(0) % 2 * 255).astype(np.uint8)
    Image.fromarray(board).save(tmp_path / "board.png")
    np.save(tmp_path / "board.npy", board[None])
    x = data.load(tmp_path / f"board.{route}").inputs / 255
    assert (x - 0.5).abs().max() <= 0.02


def test_the_central_square_is_kept():
    pixels = np.random.default_rng(0).integers(0, 256, (8, 24, 3), np.uint8)
    expected = pixels[:, 8:16].transpose(2, 0, 1)
    assert np.array_equal(images.resize(Image.fromarray(pixels), 8), expected)


@pytest.mark.parametrize("kept", [0, 20, 200])
def test_a_broken_file_is_named(tmp_path, picture, kept):
    picture(tmp_path / "fine.png")
    file = tmp_path / "cut short.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)).save(file)
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(ValueError, match="cut short.png"):
        data.load(tmp_path)


def test_postscript_in_disguise_is_not_run(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png", "EPS")
    with pytest.raises(ValueError, match=r"a\.png.*PostScript"):
        data.load(tmp_path)


def test_too_many_pixels_are_refused(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "poster.png")
    with pytest.raises(ValueError, match=r"poster\.png.*80,000,000 pixels"):
        data.load(tmp_path)

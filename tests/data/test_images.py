"""An image file gives the picture that a viewer shows, by default through an antialiased resize."""

import numpy as np
import pytest
import torch
from PIL import Image, PngImagePlugin

from oodlib import data
from oodlib.data.formats import images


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
        ("wavelets.jp2", Image.new("RGB", (8, 8), (10, 120, 240)), [10, 120, 240]),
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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9000, 10_000, 20_000])  # Pillow is silent, warns, and raises
def test_too_many_pixels_are_refused_in_our_words(tmp_path, side):
    (tmp_path / "poster.pbm").write_text(f"P4 {side} {side} ")
    pillows_limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(ValueError, match=rf"poster\.pbm: at {side:,} x .*80,000,000 pixels"):
        data.load(tmp_path)
    assert pillows_limit == Image.MAX_IMAGE_PIXELS


def test_a_jpeg_over_the_limit_is_read_at_half_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 50 * 50)
    Image.new("L", (100, 100), 77).save(tmp_path / "a.jpg")
    assert data.load(tmp_path).inputs.unique().tolist() == [77]


def test_large_or_damaged_metadata_spoils_no_picture(tmp_path):
    history = PngImagePlugin.PngInfo()
    history.add_text("history", "crop " * 400_000, zip=True)
    image = Image.new("L", (8, 8), 77)
    image.save(tmp_path / "text.png", pnginfo=history)
    image.save(tmp_path / "profile.png", icc_profile=bytes(2_000_000))
    image.save(tmp_path / "exif.png", exif=b"Exif\0\0not what it should be")
    assert data.load(tmp_path).inputs[:, 0, 0, 0].tolist() == [77, 77, 77]


def test_a_file_that_is_something_else_says_what_it_may_be(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match=r"a\.jpg: .*no image.*git lfs pull"):
        data.load(tmp_path)


def test_heic_is_read_with_its_plug_in(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.from_pillow(Image.new("RGB", (64, 64), (77, 77, 77))).save(tmp_path / "a.heic")
    assert (data.load(tmp_path).inputs.int() - 77).abs().max() <= 2

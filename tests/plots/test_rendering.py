"""A figure's file for a page, and the pieces that a phone shows of it."""

import io

import numpy as np
import PIL.Image
import pytest
import torch

from oodlib import plots
from oodlib.plots import panels, rendering

RED = (255, 0, 0)
BLUE = (0, 0, 255)


def pixels_of(drawn):
    return np.asarray(PIL.Image.open(io.BytesIO(drawn.png)).convert("RGB")).astype(int)


def cut(pixels, rectangle):
    left, top, width, height = rectangle
    return pixels[top : top + height, left : left + width]


def count(pixels, colour):
    return int((abs(pixels - colour).max(axis=2) < 8).sum())


@pytest.mark.parametrize("title", ["Short", "A title that is far too long for its panel " * 2])
def test_each_piece_holds_the_whole_of_its_own_panel_and_none_of_the_other(title):
    figure, (left, right) = panels.grid(2)
    left.set_facecolor("#FF0000")
    right.set_facecolor("#0000FF")
    figure.suptitle(title + title)
    drawn = rendering.render(figure)
    whole = pixels_of(drawn)
    _, first, second = (cut(whole, rectangle) for [rectangle] in drawn.pieces)
    assert (count(first, RED), count(first, BLUE)) == (count(whole, RED), 0)
    assert (count(second, BLUE), count(second, RED)) == (count(whole, BLUE), 0)
    assert count(whole, RED) > 10_000
    assert (whole[[0, -1]] == 255).all() and (whole[:, [0, -1]] == 255).all()  # nothing is cut off


def test_both_halves_of_a_gallery_have_the_row_names():
    images = torch.tensor([RED] * 5 + [BLUE] * 5, dtype=torch.uint8)[:, :, None, None]
    drawn = rendering.render(plots.gallery({"digits": images.expand(10, 3, 4, 4)}))
    whole = pixels_of(drawn)
    (names, first), (names_again, second) = drawn.pieces
    assert names == names_again and cut(whole, names).min() < 100
    assert count(cut(whole, first), RED) == count(whole, RED) > 0
    assert count(cut(whole, second), BLUE) == count(whole, BLUE) > 0


def test_rows_of_unequal_length_lose_no_picture_and_leave_no_piece_empty():
    def row(colour, length):
        image = torch.tensor(colour, dtype=torch.uint8)[:, None, None].expand(3, 4, 4)
        return {f"picture {place}": image for place in range(length)}

    drawn = rendering.render(plots.contact_sheet({"short": row(RED, 2), "long": row(BLUE, 6)}))
    whole = pixels_of(drawn)
    short, first, second = (cut(whole, pictures) for _, pictures in drawn.pieces)
    assert (count(short, RED), count(short, BLUE)) == (count(whole, RED), 0)
    assert count(first, BLUE) + count(second, BLUE) == count(whole, BLUE)
    assert count(first, BLUE) > 0 and count(second, BLUE) > 0


def test_a_photograph_keeps_all_of_its_colours():
    noise = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    drawn = rendering.render(plots.gallery({"noise": noise}))
    assert len(np.unique(pixels_of(drawn).reshape(-1, 3), axis=0)) >= 32 * 32
    assert drawn.pieces == []

"""A figure's picture for a page, and the panels that a phone shows in its place."""

import io
import re

import IPython.display
import matplotlib.pyplot as plt
import numpy as np
import PIL.Image
import pytest
import seaborn as sns
import torch

from oodlib import plots

RED = (255, 0, 0)
BLUE = (0, 0, 255)


@pytest.fixture
def shown(monkeypatch):
    """The pixels of a figure's picture, followed by those of its panels."""

    def show(figure):
        outputs = []
        monkeypatch.setattr(IPython.display, "display", outputs.append)
        plots.show(figure, "A caption.")
        picture, caption = outputs
        whole = np.array(PIL.Image.open(io.BytesIO(picture.data)).convert("RGB"), int)
        boxes = [map(int, box.split()) for box in re.findall('viewBox="(.*?)"', caption)]
        return [whole, *(whole[y : y + height, x : x + width] for x, y, width, height in boxes)]

    return show


def count(pixels, colour):
    return int((abs(pixels - colour).max(axis=2) < 8).sum())


def test_each_panel_is_whole_and_holds_nothing_of_the_other(shown):
    figure, (left, right) = plots.panels.grid([["A title that is far too long " * 2], ["Short"]])
    left.set_facecolor("#FF0000")
    right.set_facecolor("#0000FF")
    whole, first, second = shown(figure)
    assert (count(first, RED), count(first, BLUE)) == (count(whole, RED), 0)
    assert (count(second, BLUE), count(second, RED)) == (count(whole, BLUE), 0)
    assert count(whole, RED) > 10_000
    assert (first[[0, -1]] == 255).all() and (first[:, [0, -1]] == 255).all()  # nothing is cut off


def test_a_gallery_stays_in_one_piece_and_keeps_all_of_its_colours(shown):
    noise = torch.rand(10, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    [whole] = shown(plots.gallery({"noise": noise, "again": noise}))
    assert len(np.unique(whole @ [65536, 256, 1])) >= 32 * 32


def test_a_grid_from_seaborn_is_shown_once(shown):
    grid = sns.relplot(x=[1, 2], y=[1, 2], color="#FF0000", height=1)
    [whole] = shown(grid)
    assert count(whole, RED) > 0 and not plt.fignum_exists(grid.figure.number)

"""Every chapter's notebook runs on an accelerator. Its cells run here, where the stand-in is."""

from pathlib import Path

import pytest
from matplotlib import pyplot

from oodlib.publishing import cells

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))
CHAPTERS = [path for path in NOTEBOOKS if "\ndevice = " in path.read_text("utf-8")]


def test_only_the_pages_that_have_no_lab_take_no_device():
    assert {path.stem for path in set(NOTEBOOKS) - set(CHAPTERS)} == {
        "home",
        "what_held_up",
        "break_these_detectors",
    }


@pytest.mark.book
@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_there(chapter, tiny, device, warm_store, monkeypatch):
    monkeypatch.setattr("oodlib.plots.show", lambda *_, **__: None)  # the other tests draw them
    cells.execute(cells.read(chapter), {"profile": tiny, "device": device})
    pyplot.close("all")

"""Every chapter's notebook runs on an accelerator. Its cells run here, where the stand-in is."""

import linecache
import sys
import types
from pathlib import Path

import jupytext
import matplotlib
import pytest
from matplotlib import pyplot

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))
CHAPTERS = [path for path in NOTEBOOKS if "\ndevice = " in path.read_text("utf-8")]


def test_only_the_pages_that_read_records_take_no_device():
    assert {path.stem for path in set(NOTEBOOKS) - set(CHAPTERS)} == {"home", "what_held_up"}


@pytest.mark.book
@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_there(chapter, tiny, device, warm_store, monkeypatch):
    matplotlib.use("agg")
    notebook = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    for number, cell in enumerate(jupytext.read(chapter).cells):
        if cell.cell_type == "code":
            name = f"<{chapter.stem}, cell {number}>"
            lines = cell.source.splitlines(keepends=True)
            monkeypatch.setitem(linecache.cache, name, (0, None, lines, name))  # for a traceback
            exec(compile(cell.source, name, "exec"), vars(notebook))
            pyplot.close("all")
        if "parameters" in cell.metadata.get("tags", []):
            vars(notebook).update(profile=tiny, device=device)

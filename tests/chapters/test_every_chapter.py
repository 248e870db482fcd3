"""What holds for every chapter that has a lab."""

import ast
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

from oodlib.experiments.lab.parsing import FIELDS
from oodlib.experiments.lab.settings import Settings
from oodlib.publishing import cells
from oodlib.results import records

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))
CHAPTERS = [path for path in NOTEBOOKS if "experiments.configure" in path.read_text("utf-8")]
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)


@pytest.fixture
def settings_read(monkeypatch):
    """The settings that are read from now on, except to check them, copy them or record them."""
    read = set()

    def watch(settings, name):
        if name in FIELDS and name not in read:
            frame = sys._getframe(1)
            is_bookkeeping = frame.f_code.co_name in ("__hash__", "__eq__", "replace", "_replace")
            while frame := frame.f_back:
                is_bookkeeping |= frame.f_code.co_name in (
                    "_set_up",
                    "save",
                    "labelled",
                    "describe",
                )
            if not is_bookkeeping:
                read.add(name)
        return object.__getattribute__(settings, name)

    monkeypatch.setattr(Settings, "__getattribute__", watch)
    return read


@pytest.mark.book
@each_chapter
def test_it_has_one_path_to_each_table(chapter, run_cells, settings_read, monkeypatch):
    code = cells.read(chapter)
    whole = run_cells(code)
    pyplot.close("all")
    assert settings_read - set(cells.parameters(code)) == set()
    assert set(whole.tables) <= set(cells.tables(code))
    assert "differs from the library" not in whole.text

    monkeypatch.setitem(sys.modules, "IPython.display", None)  # a table needs no Jupyter
    for name, table in whole.tables.items():
        assert not table.duplicated(list(table.columns[:-4])).any(), name
        assert not (table["low"] > table["high"]).any(), name
        cells.execute(cells.needed(code, [name]), whole.variables["lab"].parameters)
        newest = max(Path.cwd().glob("*/*.csv"), key=lambda file: file.stat().st_mtime_ns)
        pd.testing.assert_frame_equal(records.read(newest).table, table)


@each_chapter
def test_no_later_cell_overwrites_a_parameter(chapter):
    code = cells.read(chapter)
    parameters = set(cells.parameters(code))
    for cell in code:
        if "parameters" not in cell.tags:
            statements = ast.parse(cell.source).body
            outside = [one for one in statements if isinstance(one, ast.Assign | ast.For)]
            names = [
                node for one in outside for node in ast.walk(one) if isinstance(node, ast.Name)
            ]
            assert not {name.id for name in names if isinstance(name.ctx, ast.Store)} & parameters

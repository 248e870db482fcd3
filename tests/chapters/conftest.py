"""Running the chapters' cells in this process, on the tiny profile."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from oodlib.publishing import cells
from oodlib.results import records


@pytest.fixture
def run_cells(tiny, warm_store, monkeypatch):
    """Run some cells; the result has the `tables` they saved, and the `text` they showed."""

    def run(code, **values):
        shown = []
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        monkeypatch.setenv("OODLIB_RUNS", str(folder))
        monkeypatch.setattr("IPython.display.display", shown.append)
        monkeypatch.setattr("oodlib.plots.show", lambda *_, **__: None)  # tests/book draws them
        variables = cells.execute(code, {"profile": tiny, "device": "cpu"} | values)
        return SimpleNamespace(
            tables={one.provenance["experiment"]: one.table for one in records.in_folder(folder)},
            text=" ".join(one._repr_html_() or "" for one in shown if hasattr(one, "_repr_html_")),
            variables=variables,
        )

    return run


@pytest.fixture
def check_edit(root, run_cells):
    """Assert that replacing `old` by `new` on a page changes a table, and that the page says so."""

    def check(chapter, table, old, new, **values):
        code = cells.read(root / "notebooks" / f"{chapter}.py")
        assert sum(cell.source.count(old) for cell in code) == 1
        edited = [cells.Cell(cell.source.replace(old, new), cell.tags) for cell in code]

        before = run_cells(cells.needed(code, [table]), **values)
        last = next(place for place, cell in enumerate(code) if table in cell.tables)
        after = run_cells(edited[: last + 1], **values)
        assert not before.tables[table]["value"].equals(after.tables[table]["value"])
        assert "differs from the library" in after.text

    return check

import pytest

from oodlib.publishing import cells


@pytest.mark.book
def test_the_table_is_made_only_if_backbones_are_named(root, run_cells, saved_models):
    code = cells.needed(cells.read(root / "notebooks/own_data.py"), ["backbones"])
    assert not run_cells(code).tables
    folder = str(saved_models / "dino")
    table = run_cells(code, backbones=[folder], fit_samples=40).tables["backbones"]
    assert list(table.query("metric == 'accuracy'")["series"]) == ["scratch", folder]

"""The book's own notebooks, as files. tests/chapters runs them."""

from pathlib import Path

import jupytext
import papermill
import pytest

from oodlib.publishing import cells

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_paired_and_its_code_is_read_as_jupytext_reads_it(source):
    text, paired = (jupytext.read(source.with_suffix(s)).cells for s in (".py", ".ipynb"))
    assert [(c.source, c.metadata.get("tags")) for c in text] == [
        (c.source, c.metadata.get("tags")) for c in paired
    ]
    assert not any(cell.get("outputs") for cell in paired)
    declared = cells.parameters(cells.read(source))
    assert list(papermill.inspect_notebook(source.with_suffix(".ipynb"))) == list(declared)
    code = [cells.Cell(c.source, c.metadata.get("tags", [])) for c in text if c.cell_type == "code"]
    assert cells.read(source) == cells.read(source.with_suffix(".ipynb")) == code


def test_run_lists_notebooks_and_refuses_a_wrong_parameter_or_table(oodlib):
    listed = {row["notebook"]: row for row in oodlib("run", "--json").rows}
    assert set(listed) == {path.stem for path in NOTEBOOKS}
    assert "k" in listed["rejection"]["parameters"] and "fgs" in listed["fgs_adversaries"]["tables"]
    done = oodlib("run", "fgs_adversaries", "-p", "epsilom", 0.1)
    assert done.status == 2 and "Did you mean 'epsilon'" in done.err
    done = oodlib("run", "fgs_adversaries", "--only", "transfe")
    assert done.status == 2 and "Did you mean 'transfer'" in done.err

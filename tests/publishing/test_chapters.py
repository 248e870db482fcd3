"""The book's own notebooks, as files. tests/book runs them all."""

import ast
from pathlib import Path

import jupytext
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_paired_says_what_it_assumes_and_hands_on_every_parameter(source):
    text, paired = (jupytext.read(source.with_suffix(s)).cells for s in (".py", ".ipynb"))
    assert [(c.source, c.metadata.get("tags")) for c in text] == [
        (c.source, c.metadata.get("tags")) for c in paired
    ]
    assert not any(cell.get("outputs") for cell in paired)
    if source.stem in ("home", "what_held_up"):  # these have no parameters
        return

    opening = " ".join(text[0].source.split())
    assert "you will" in opening and "It assumes" in opening

    parameters, setup, *_ = (ast.parse(c.source) for c in text if c.cell_type == "code")
    calls = [node for node in ast.walk(setup) if isinstance(node, ast.Call)]
    call = next(call for call in calls if ast.unparse(call.func) == "experiments.configure")
    names = [statement.targets[0].id for statement in parameters.body]
    assert [(k.arg, k.value.id) for k in call.keywords] == [(name, name) for name in names]


def test_run_lists_notebooks_and_refuses_a_wrong_parameter(oodlib):
    listed = {row["notebook"]: row["parameters"] for row in oodlib("run", "--json").rows}
    assert set(listed) == {path.stem for path in NOTEBOOKS} and "k" in listed["rejection"]
    done = oodlib("run", "fgs_adversaries", "-p", "epsilom", 0.1)
    assert done.status == 2 and "Did you mean 'epsilon'" in done.err

"""The notebooks as files, and what a failure does to a build. tests/book runs them all."""

import ast
import re
import shutil
from pathlib import Path

import jupytext
import pytest

from oodlib import _files
from oodlib.cli import build

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))
EXERCISES = ["Predict, then run", "Change the code", "An open question"]


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_paired_has_exercises_and_hands_on_every_parameter(source):
    text, paired = (jupytext.read(source.with_suffix(s)).cells for s in (".py", ".ipynb"))
    assert [(c.source, c.metadata.get("tags")) for c in text] == [
        (c.source, c.metadata.get("tags")) for c in paired
    ]
    assert not any(cell.get("outputs") for cell in paired)
    if source.stem in ("home", "what_held_up"):  # these only read the records
        return

    prose = "\n".join(cell.source for cell in text if cell.cell_type == "markdown")
    opening, exercises = " ".join(text[0].source.split()), prose.split("\n## Exercises\n")[1]
    assert "you will" in opening and "It assumes" in opening and "\n## " not in exercises
    assert re.findall(r"\*\*\d\. (.*?)\.\*\*", exercises) == EXERCISES
    assert sum(cell.metadata.get("tags") == ["hide-cell", "solution"] for cell in text) == 2

    parameters, first, *_ = (ast.parse(c.source) for c in text if c.cell_type == "code")
    call = next(node for node in ast.walk(first) if isinstance(node, ast.Call))
    names = [statement.targets[0].id for statement in parameters.body]
    assert [(k.arg, k.value.id) for k in call.keywords] == [(name, name) for name in names]


def test_run_lists_notebooks_and_refuses_a_wrong_parameter(oodlib):
    listed = {row["notebook"]: row["parameters"] for row in oodlib("run", "--json").rows}
    assert set(listed) == {path.stem for path in NOTEBOOKS} and "k" in listed["rejection"]
    done = oodlib("run", "fgs_adversaries", "-p", "epsilom", 0.1)
    assert done.status == 2 and "Did you mean 'epsilon'" in done.err


def test_a_build_notices_new_data_but_not_bytecode():
    Path("mine").mkdir()
    before = build._listing(Path("mine"))
    Path("mine/module.pyc").touch()
    assert build._listing(Path("mine")) == before
    Path("mine/new.png").touch()
    assert build._listing(Path("mine")) != before


def test_init_never_overwrites(oodlib):
    assert oodlib("init", "mine").status == 0
    Path("mine/notebooks/rejection.py").write_text("my edits")
    assert oodlib("init", "mine").status == 2
    assert Path("mine/notebooks/rejection.py").read_text() == "my edits"


@pytest.mark.book
def test_a_failed_notebook_is_never_published(oodlib, monkeypatch):
    oodlib("init", "mine")
    monkeypatch.chdir("mine")
    shutil.rmtree("notebooks")
    Path("notebooks").mkdir()
    Path("_toc.yml").write_text("format: jb-book\nroot: notebooks/one\n")
    notebook, page = Path("notebooks/one.py"), Path("_build/book/notebooks/one.html")
    notebook.write_text("# %% [markdown]\n# # One\n# %%\nimport uuid\n# %%\nuuid.uuid4().hex\n")
    assert "Running one" in oodlib("build").err
    [executed], good = (_files.cache_folder() / "notebooks").iterdir(), page.read_text("utf-8")
    assert re.search("'([0-9a-f]{32})'", executed.read_text("utf-8"))[1] in good  # it ran once
    assert oodlib("build").err == ""

    notebook.write_text(notebook.read_text() + "\n# %%\n1 / 0\n")
    for _ in range(2):
        done = oodlib("build")
        assert done.status == 1 and "ZeroDivisionError" in done.err
    notebook.write_text("# %% [markdown]\n# # One\n# [Nowhere](nowhere.md)\n\n# %%\n1\n")
    assert "nowhere" in oodlib("build").err
    assert page.read_text("utf-8") == good

import ast
import builtins
from pathlib import Path

import nbformat
import pytest

from oodlib.publishing import handouts, notebooks

ADDRESS = "https://github.com/owner/name"


def names(tree, context):
    found = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}
    for node in ast.walk(tree) if context is ast.Store else ():
        if isinstance(node, ast.alias):
            found.add((node.asname or node.name).split(".")[0])
        found |= {getattr(node, "name", ""), getattr(node, "arg", "")}
    return found


def test_students_get_every_cell_but_the_solutions_and_need_none_of_those(oodlib):
    assert oodlib("init", "class", "--student").status == 0
    assert {path.suffix for path in Path("class/notebooks").iterdir()} == {".ipynb"}
    for name in notebooks.names():
        handout = nbformat.read(f"class/notebooks/{name}.ipynb", 4)
        nbformat.validate(handout)
        assert "jupytext" not in handout.metadata
        chapter = [cell for cell in handout.cells if cell.metadata.get("tags") != ["install"]]
        assert len(chapter) == len(handout.cells) - 1
        for given, full in zip(chapter, notebooks.read(name).cells, strict=True):
            solved = "solution" in full.metadata.get("tags", [])
            assert given.source == ("# Your answer" if solved else full.source)
        tree = ast.parse("\n".join(c.source for c in handout.cells if c.cell_type == "code"))
        assert not names(tree, ast.Load) - names(tree, ast.Store) - set(dir(builtins)), name
    assert oodlib("init", "class", "--student").status == 2


def test_a_handout_has_the_pages_install_cell_once(oodlib, book, monkeypatch):
    Path("notebooks/one.py").write_text("# %% [markdown]\n# [Data](../book/data.md)\n\n# %%\n1\n")
    Path("book/reported/table.csv").touch()
    assert oodlib("init", "class", "--student", "--repository", ADDRESS).status == 0
    prose, install, _ = nbformat.read("class/notebooks/one.ipynb", 4).cells
    assert prose.source == "[Data](../book/data.md)" and f"git+{ADDRESS}" in install.source
    assert install == handouts.alone(notebooks.read("one"), ADDRESS).cells[1]

    monkeypatch.chdir("class")  # handed out again, with the address in the configuration
    Path("_config.yml").write_text(f"repository:\n  url: {ADDRESS}-fork\n")
    assert oodlib("init", "again", "--student").status == 0
    _, install, _ = nbformat.read("again/notebooks/one.ipynb", 4).cells
    assert f"git+{ADDRESS}-fork" in install.source


def test_a_copy_to_edit_takes_no_repository(oodlib):
    done = oodlib("init", "mine", "--repository", ADDRESS)
    assert done.status == 2 and "goes with --student" in done.err


def test_without_an_address_nothing_is_installed_or_linked():
    cells = handouts.alone(notebooks.read("two_moons"), "").cells
    assert not any("subprocess" in cell.source for cell in cells)
    assert "Colab" not in handouts.links("x", "") + handouts.links("x", "https://example.org/a/b")
    assert "/github/owner/name/blob/colab/x.ipynb" in handouts.links("x", ADDRESS)


def test_the_address_is_read_as_people_write_it():
    Path("_config.yml").write_text(f"repository:\n  url: {ADDRESS}.git/\n", "utf-8-sig")
    assert handouts.address(Path(), None) == ADDRESS
    for wrong in ("oodlib", "git@github.com:a/b", f'{ADDRESS}"; print(1)', f"{ADDRESS}<b>"):
        with pytest.raises(ValueError, match="https://HOST"):
            handouts.address(Path(), wrong)

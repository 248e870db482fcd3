import ast
import builtins
import subprocess
from importlib import metadata, util
from pathlib import Path
from types import SimpleNamespace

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
        for given, full in zip(handout.cells, notebooks.read(name).cells, strict=True):
            solved = "solution" in full.metadata.get("tags", [])
            assert given.source == ("# Your answer" if solved else full.source)
        tree = ast.parse("\n".join(c.source for c in handout.cells if c.cell_type == "code"))
        assert not names(tree, ast.Load) - names(tree, ast.Store) - set(dir(builtins)), name
    assert oodlib("init", "class", "--student").status == 2


PACKAGE, FOLDER = SimpleNamespace(origin="__init__.py"), SimpleNamespace(origin=None)


@pytest.mark.parametrize(
    "torch, oodlib, installed",
    [
        (PACKAGE, None, [[f"git+{ADDRESS}", "torch==2.11.0+cu128"]]),
        (PACKAGE, FOLDER, [[f"git+{ADDRESS}", "torch==2.11.0+cu128"]]),
        (None, None, [[f"git+{ADDRESS}"]]),
        (PACKAGE, PACKAGE, []),
    ],
)
def test_the_install_cell_uses_the_address_and_keeps_torch(torch, oodlib, installed, monkeypatch):
    cells = handouts.alone(notebooks.read("two_moons"), ADDRESS).cells
    install, calls = next(cell for cell in cells if cell.cell_type == "code"), []
    with monkeypatch.context() as patch:
        patch.setattr(util, "find_spec", {"torch": torch, "oodlib": oodlib}.get)
        patch.setattr(metadata, "version", lambda name: "2.11.0+cu128")
        patch.setattr(subprocess, "check_call", calls.append)
        exec(install.source, {})
    assert [call[5:] for call in calls] == installed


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

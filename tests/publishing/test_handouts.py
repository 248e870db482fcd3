import runpy
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import nbformat
import pytest
from packaging.requirements import Requirement

from oodlib.publishing import handouts, notebooks

ADDRESS = "https://github.com/owner/name"


def words(cells, *, without):
    """The cells' words, as a handout may cut a long Markdown cell into several."""
    kept = [cell for cell in cells if not without.intersection(notebooks.tags(cell))]
    return " ".join(cell.source for cell in kept).split()


def test_students_get_every_word_but_the_solutions(oodlib):
    assert oodlib("init", "class", "--student").status == 0
    assert {path.suffix for path in Path("class/notebooks").iterdir()} == {".ipynb"}
    for name in notebooks.names():
        handout = nbformat.read(f"class/notebooks/{name}.ipynb", 4)
        nbformat.validate(handout)
        assert "jupytext" not in handout.metadata
        given = words(handout.cells, without={"answer", "install", "slide-style"})
        assert given == words(notebooks.read(name).cells, without={"answer", "solution"}), name
    assert oodlib("init", "class", "--student").status == 2


def test_a_pages_handout_installs_from_the_repository_and_links_to_it():
    handouts.offer("x", notebooks.read("own_data"), ADDRESS, Path())
    whole, handout = (Path(name).read_text("utf-8") for name in ("x.ipynb", "x-handout.ipynb"))
    assert '"solution"' in whole and '"solution"' not in handout
    assert handout.count(f"git+{ADDRESS}") == 1 and "../book/" not in handout


def test_a_handout_has_the_pages_install_cell_once(oodlib, book, monkeypatch):
    Path("notebooks/one.py").write_text("# %% [markdown]\n# [Data](../book/data.md)\n\n# %%\n1\n")
    Path("book/reported/table.csv").touch()
    assert oodlib("init", "class", "--student", "--repository", ADDRESS).status == 0
    prose, install, *_ = nbformat.read("class/notebooks/one.ipynb", 4).cells
    assert prose.source == "[Data](../book/data.md)" and f"git+{ADDRESS}" in install.source
    assert install.source == handouts.alone(notebooks.read("one"), ADDRESS).cells[1].source

    monkeypatch.chdir("class")  # handed out again, with the address in the configuration
    Path("_config.yml").write_text(f"repository:\n  url: {ADDRESS}-fork\n")
    assert oodlib("init", "again", "--student").status == 0
    _, install, *_ = nbformat.read("again/notebooks/one.ipynb", 4).cells
    assert f"git+{ADDRESS}-fork" in install.source


def test_a_teachers_edition_is_a_package_of_oodlib_with_the_teachers_chapters(oodlib):
    """So its notebooks and its workflow can install from the edition's own repository."""
    assert oodlib("init", "mine").status == 0
    Path("mine/notebooks/two_moons.py").write_text("edited")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(build, cwd="mine", check=True)
    [wheel] = Path("mine/dist").iterdir()
    zipfile.ZipFile(wheel).extractall("installed")

    [package] = metadata.distributions(path=["installed"])
    assert set(map(Requirement, package.requires)) == set(
        map(Requirement, metadata.requires("oodlib"))
    )
    assert package.entry_points["oodlib"].value == "oodlib.cli:main"
    script = (
        "from oodlib.publishing import notebooks; print(notebooks.find('two_moons').read_text())"
    )
    Path("installed/oodlib/_book/notebooks/two_moons.ipynb").unlink()
    found = subprocess.check_output([sys.executable, "-c", script], cwd="installed", text=True)
    assert found == "edited\n"
    assert "MIT" in Path("mine/library/LICENSE").read_text("utf-8")
    assert Path("mine/.github/workflows/book.yml").is_file()


def test_a_copy_to_edit_takes_no_repository(oodlib):
    done = oodlib("init", "mine", "--repository", ADDRESS)
    assert done.status == 2 and "goes with --student" in done.err


def test_without_an_address_nothing_is_installed_or_linked():
    cells = handouts.alone(notebooks.read("two_moons"), "").cells
    assert not any("subprocess" in cell.source for cell in cells)
    for elsewhere in ("", "https://example.org/a/b"):
        assert "Colab" not in handouts.links("x", elsewhere, {"cells": []})
    assert "/github/owner/name/blob/colab/x.ipynb" in handouts.links("x", ADDRESS, {"cells": []})


def test_a_page_with_nothing_to_solve_offers_no_handout():
    assert "handout" not in handouts.links("x", ADDRESS, notebooks.read("what_held_up"))
    assert handouts.links("x", ADDRESS, notebooks.read("two_moons")).count("x-handout.ipynb") == 2


def test_the_address_is_read_as_people_write_it():
    Path("_config.yml").write_text(f"repository:\n  url: {ADDRESS}.git/\n", "utf-8-sig")
    assert handouts.address(Path(), None) == ADDRESS
    for wrong in ("oodlib", "git@github.com:a/b", f'{ADDRESS}"; print(1)', f"{ADDRESS}<b>"):
        with pytest.raises(ValueError, match="https://HOST"):
            handouts.address(Path(), wrong)


def test_the_exercise_on_the_publishing_page_works_as_it_says(root):
    page = (root / "book/publishing.md").read_text("utf-8")
    Path("example.py").write_text(page.split("```python\n")[1].split("```")[0])
    example = runpy.run_path("example.py")
    check = example["check_accepted_share"]
    assert check.passed
    verdict = check(lambda scores, threshold: (scores < threshold).double().mean())
    assert verdict.message.endswith("A tie is accepted.")

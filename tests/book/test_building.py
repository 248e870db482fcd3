"""Every notebook, executed at tiny settings, by our command and by the usual tools."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

pytestmark = pytest.mark.book


def python(*words, **options):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, **options
    )


def test_the_wheel_builds_the_whole_book_from_an_empty_folder(site, root):
    for source in (root / "notebooks").glob("*.py"):
        page = (site.folder / "notebooks" / f"{source.stem}.html").read_text("utf-8")
        assert not re.search("There are no (?!values)", page), source.stem  # an empty figure
        if source.stem not in ("home", "what_held_up"):  # these have no profile and no handout
            assert "Open in Colab" in page, source.stem
            assert "profile tiny" in page or source.stem == "break_these_detectors", source.stem
    ladder = (site.folder / "notebooks/break_these_detectors.html").read_text("utf-8")
    assert "break 4 of the 5." in ladder  # a late cell has redrawn the opening figure
    verdicts = (site.folder / "notebooks/what_held_up.html").read_text("utf-8")
    assert len(re.findall(r'class="claim" id="[AS]\d+"', verdicts)) == 27
    assert site.build().stderr == ""


def test_a_pages_notebook_runs_alone(site):
    shutil.copy(site.folder / "_sources/notebooks/two_moons.ipynb", ".")
    assert not any(cell.get("outputs") for cell in nbformat.read("two_moons.ipynb", 4).cells)
    done = python(
        "-m", "papermill", "two_moons.ipynb", "out.ipynb", "-p", "epochs", 2, env=site.env
    )
    assert done.returncode == 0, done.stderr


def test_plain_papermill(root, tiny):
    command = ("-m", "papermill", root / "notebooks/two_moons.ipynb", "out.ipynb")
    done = python(*command, "-p", "profile", tiny, "-p", "noise", "1/5", "-p", "seed", 7)
    assert done.returncode == 0, done.stderr
    assert "seed 7" in str([cell.get("outputs") for cell in nbformat.read("out.ipynb", 4).cells])
    assert "Did you mean 'noise'" in python(*command, "-p", "nois", 0.1).stderr


def test_plain_jupyter_book(oodlib):
    oodlib("init", ".")
    Path("_toc.yml").write_text("format: jb-book\nroot: notebooks/two_moons\n")
    done = python("-c", "from jupyter_book.cli.main import main; main()", "build", ".")
    assert done.returncode == 0, done.stderr
    assert "profile demo" in Path("_build/html/notebooks/two_moons.html").read_text("utf-8")

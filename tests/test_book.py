"""Every notebook, executed at tiny settings, by our command and by the usual tools."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest

pytestmark = pytest.mark.book


def python(*words, **options):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, **options
    )


def test_the_wheel_builds_the_whole_book_from_an_empty_folder(root, tiny, tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=root, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed := tmp_path / "installed")
    env = os.environ | {"PYTHONPATH": str(installed)}
    assert str(installed) in python("-c", "import oodlib; print(oodlib.__file__)", env=env).stdout

    done = python("-m", "oodlib", "build", "--profile", tiny, "--out", "site", env=env)
    assert done.returncode == 0, done.stderr
    for source in (root / "notebooks").glob("*.py"):
        page = Path("site/notebooks", f"{source.stem}.html").read_text("utf-8")
        assert "profile tiny" in page and "<img alt=" in page
        assert not re.search('Traceback|There are no results|alt="[^"]*_images', page), source.stem
        assert str(tmp_path.parent) not in page and str(root) not in page
    assert python("-m", "oodlib", "build", "--profile", tiny, "--out", "site", env=env).stderr == ""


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

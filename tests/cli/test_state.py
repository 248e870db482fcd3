"""A call of `cli.main` leaves the process as it found it."""

import io
import logging
import os
import signal
import sys
import warnings
from pathlib import Path

import pytest

from oodlib import cli


def process_state():
    prefixes = ("OODLIB", "MALLOC", "JUPYTER", "TQDM", "OMP", "PYDEVD")
    return {
        "variables": {name: os.environ[name] for name in os.environ if name.startswith(prefixes)},
        "errors": sys.stdout.errors,
        "current folder importable": str(Path.cwd()) in sys.path,
        "logging": logging.getLogger("papermill").level,
        "warnings": warnings.showwarning,
        "signal": signal.getsignal(signal.SIGTERM),
    }


@pytest.fixture
def own_handler():
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.mark.parametrize(
    "command, status, was_set",
    [
        ("data list", 0, True),
        ("data list", 0, False),
        ("data fetch misspelt", 2, False),
        ("rank digits --candidate letters --model absent:factory", 2, True),
        ("run failing.py", 1, True),
    ],
)
def test_nothing_is_left_changed(monkeypatch, own_handler, command, status, was_set):
    Path("failing.py").write_text("# %%\n1 / 0\n")
    Path("sets").mkdir()
    if not was_set:
        monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", "strict"))
    before = process_state()
    assert cli.main([*command.split(), "--data", "sets"]) == status
    assert process_state() == before


@pytest.mark.parametrize(
    "file, module", [("mine.py", "mine"), ("my_package/nets.py", "my_package.nets")]
)
def test_each_call_imports_the_users_module_from_its_own_folder(
    oodlib, tmp_path, monkeypatch, file, module
):
    for folder, value in {"first": "1", "second": "'text'"}.items():
        (tmp_path / folder / file).parent.mkdir(parents=True)
        (tmp_path / folder / file).write_text(f"def build():\n    return {value}\n")
    words = ("rank", "digits", "--candidate", "letters", "--model", f"{module}:build")
    monkeypatch.chdir(tmp_path / "first")
    assert "returned int" in oodlib(*words).err
    monkeypatch.chdir(tmp_path / "second")
    assert "returned str" in oodlib(*words).err
    assert module not in sys.modules

"""Every test gets an empty data folder and a store of its own, so none can download anything."""

import json
import os
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

os.environ["TQDM_DISABLE"] = "1"

if sys.platform == "darwin" and os.environ.get("GITHUB_ACTIONS"):
    import torch

    # GitHub's Macs report an MPS device on which nothing can be allocated.
    torch.backends.mps.is_available = cache(lambda: False)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("OODLIB_DATA", str(tmp_path_factory.mktemp("data")))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session")
def digits():
    from oodlib import data

    return data.task("digits", size=28)


@pytest.fixture(scope="session")
def classifier(digits):
    """A tiny CNN that has learnt the digits. Tests share it, so they must not change it."""
    from oodlib import models, training

    return training.train(models.build("tiny-cnn", 10), digits.train, epochs=3, device="cpu")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def tiny(root):
    """The path of a profile that is just big enough to run."""
    return str(root / "tests" / "tiny.toml")


@pytest.fixture
def oodlib(capsys):
    """Run a command; the result has `status`, `out`, `err` and, with --json, `rows`."""
    from oodlib import cli

    def run(*words):
        capsys.readouterr()
        status = cli.main([str(word) for word in words])
        out, err = capsys.readouterr()
        rows = json.loads(out) if "--json" in words and not status else None
        return SimpleNamespace(status=status, out=out, err=err, rows=rows)

    return run


@pytest.fixture
def warm_store(tmp_path_factory, monkeypatch):
    """A store that the tests which ask for it share."""
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path_factory.getbasetemp() / "warm-store"))

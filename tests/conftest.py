"""Every test gets an empty data folder and a store of its own, so none can download anything."""

import os

import pytest

os.environ["TQDM_DISABLE"] = "1"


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

"""Every test gets an empty data folder and a store of its own, so none can download anything."""

import gc
import json
import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

os.environ["TQDM_DISABLE"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

MAX_WORKERS = 4  # for ``-n auto``: each takes over 1 GB of memory
#: The folders and files that run whole experiments, or start kernels. ``-m "not slow"`` skips them.
SLOW = (
    "attacks/test_end_to_end.py",
    "audit/test_audit.py",
    "audit/test_models.py",
    "audit/test_python.py",
    "benchmarks",
    "cli/test_reproduce.py",
    "devices",
    "experiments/test_own_code.py",
    "experiments/test_running.py",
    "experiments/test_thorough.py",
    "manual",
    "publishing/test_running.py",
    "publishing/test_sweeps.py",
    "results/test_fairness.py",
)

if sys.platform == "darwin" and os.environ.get("GITHUB_ACTIONS"):
    import torch

    # GitHub's Macs report an MPS device on which nothing can be allocated.
    torch.backends.mps.is_available = cache(lambda: False)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The test files import large libraries, whose objects need no search for garbage."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)  # before the marks are read
def pytest_collection_modifyitems(items):
    slow = {Path(__file__).parent / name for name in SLOW}
    for test in items:
        if test.get_closest_marker("book") or slow & {test.path, test.path.parent}:
            test.add_marker("slow")
        if "site" in test.fixturenames:  # one worker runs them all, so the book is built once
            test.add_marker(pytest.mark.xdist_group("site"))


@pytest.fixture(scope="session")
def whole_run(tmp_path_factory):
    """A folder that lasts for this run of the tests, and that all of its workers share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(autouse=True)
def isolated(whole_run, monkeypatch):
    parent = whole_run / "isolated"
    parent.mkdir(exist_ok=True)
    monkeypatch.setenv("OODLIB_CACHE", tempfile.mkdtemp(prefix="cache", dir=parent))
    monkeypatch.setenv("OODLIB_DATA", tempfile.mkdtemp(prefix="data", dir=parent))
    monkeypatch.chdir(tempfile.mkdtemp(prefix="cwd", dir=parent))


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


@pytest.fixture(scope="session")
def saved_models(tmp_path_factory):
    """Folders of tiny random models: a DINOv2 with no head, and a ResNet for three classes."""
    import torch
    import transformers as hf

    folder = tmp_path_factory.mktemp("saved models")
    statistics = {"image_mean": [0.2, 0.4, 0.6], "image_std": [0.5, 0.25, 0.125]}
    sizes = {"size": {"shortest_edge": 32}, "crop_size": {"height": 28, "width": 28}}
    dino = hf.Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=56)
    resnet = hf.ResNetConfig(
        embedding_size=4, hidden_sizes=[16], depths=[1], id2label=dict(enumerate("cab"))
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        hf.Dinov2Model(dino).save_pretrained(folder / "dino")
        hf.ResNetForImageClassification(resnet).save_pretrained(folder / "resnet")
    hf.BitImageProcessor(**sizes, **statistics).save_pretrained(folder / "dino")
    processor = hf.ConvNextImageProcessor(size={"shortest_edge": 24}, crop_pct=0.75, **statistics)
    processor.save_pretrained(folder / "resnet")
    return folder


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
def warm_store(whole_run, monkeypatch):
    """A store that the tests which ask for it share."""
    monkeypatch.setenv("OODLIB_CACHE", str(whole_run / "warm-store"))

"""The whole book, built once from the wheel, and a headless Chromium to read it with."""

import os
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest

QUIET = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture(scope="session")
def site(root, tiny, whole_run, tmp_path_factory):
    """With OODLIB_SITE set to the folder of a built book, the browser tests read that one."""
    if built := os.environ.get("OODLIB_SITE"):
        return SimpleNamespace(folder=(root / built).resolve())
    here = tmp_path_factory.mktemp("book")
    python = [sys.executable, "-m"]
    subprocess.run([*python, "hatchling", "build", "-t", "wheel", "-d", here], cwd=root, check=True)
    zipfile.ZipFile(next(here.glob("*.whl"))).extractall(installed := here / "installed")
    (here / "data").mkdir()
    store = whole_run / "warm-store"  # the tests of the chapters need the same networks
    places = {"PYTHONPATH": installed, "OODLIB_CACHE": store, "OODLIB_DATA": here / "data"}
    env = os.environ | {name: str(path) for name, path in places.items()}
    options = {"cwd": here / "data", "env": env, "text": True}
    where = [sys.executable, "-c", "import oodlib; print(oodlib.__file__)"]
    assert str(installed) in subprocess.check_output(where, **options)

    def build():
        words = [
            "--profile",
            tiny,
            "--out",
            here / "site",
            "--repository",
            "https://github.com/a/b",
        ]
        return subprocess.run([*python, "oodlib", "build", *words], capture_output=True, **options)

    done = build()
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=here / "site", build=build, env=env)


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("OODLIB_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        assert not os.environ.get("CI"), "CI must have a browser"
        pytest.skip("install Chromium, or name it in OODLIB_BROWSER")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET]
        yield playwright.chromium.launch(executable_path=program, args=flags)

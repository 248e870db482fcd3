import re
import subprocess
import sys
import tomllib

import yaml

CONDA_NAMES = {"pytorch": "torch", "matplotlib-base": "matplotlib", "pysoundfile": "soundfile"}


def test_conda_and_pip_have_the_same_bounds(root):
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    *conda, pip = yaml.safe_load((root / "environment.yml").read_text("utf-8"))["dependencies"]
    renamed = {re.sub(r"^[\w-]+", lambda m: CONDA_NAMES.get(m[0], m[0]), line) for line in conda}
    expected = {*project["dependencies"], *project["optional-dependencies"]["test"]}
    extras = {"python" + project["requires-python"], "pip", "-e ."}
    assert renamed | set(pip["pip"]) == expected | extras


def test_ci_runs_the_readmes_test_command(root):
    command = re.search(
        r"^(.*pip install.*pytest.*)$", (root / "README.md").read_text("utf-8"), re.M
    )[1]
    assert command in (root / ".ci/run").read_text("utf-8").replace(" --quiet", "")


def imported_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_needs_no_torch():
    code = "import oodlib.cli\ntry: oodlib.cli.main(['--help'])\nexcept SystemExit: pass"
    assert "torch" not in imported_by(code)


def test_the_library_needs_little_but_torch():
    parts = "attacks, corruptions, coverage, data, detectors, metrics, models, training"
    heavy = {"faiss", "papermill", "matplotlib", "oodlib.experiments"}
    assert not heavy & imported_by(f"from oodlib import {parts}")

"""The install cell, in a kernel that seems to have Colab's packages. pip itself is never run."""

import subprocess
import tomllib
from importlib import metadata, util
from pathlib import Path
from types import SimpleNamespace

import pytest
from nbformat.v4 import new_notebook
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from oodlib.publishing import handouts

ADDRESS = "https://github.com/owner/name"
LINES = Path(__file__).with_name("colab.txt").read_text("utf-8").splitlines()
COLAB = dict(line.split("==") for line in LINES if not line.startswith("#"))


@pytest.fixture
def requirements(root):
    return tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]


@pytest.fixture
def run_cell(requirements, monkeypatch):
    """Run the cell among these packages. Returns what pip was asked for, and the versions held."""

    def run(packages, oodlib=None, failing_call=None):
        calls, held = [], {}

        def pip(command, **_):
            words = command[command.index("install") + 1 :]
            if words[0] == "--constraint":
                held.update(line.split("==") for line in Path(words[1]).read_text().splitlines())
                words = words[2:]
            calls.append(words)
            return SimpleNamespace(returncode=len(calls) == failing_call, stderr="pip's reason")

        present = [SimpleNamespace(metadata={"Name": n}, version=v) for n, v in packages]
        present.append(SimpleNamespace(metadata={}))  # what a broken installation leaves
        [cell] = handouts.alone(new_notebook(), ADDRESS).cells
        with monkeypatch.context() as patch:
            patch.setattr(util, "find_spec", {"oodlib": oodlib}.get)
            patch.setattr(metadata, "distributions", lambda: present)
            patch.setattr(metadata, "requires", lambda _: [*requirements, "ruff; extra == 'lint'"])
            patch.setattr(subprocess, "run", pip)
            exec(cell.source, variables := {})
        plain = [name for name, value in variables.items() if isinstance(value, str | list)]
        assert not plain  # `configure_from` would take one for a parameter
        return calls, held

    return run


def names(requirements):
    return {Requirement(text).name for text in requirements}


def test_colabs_versions_are_within_our_bounds(requirements):
    versions = {canonicalize_name(name): version for name, version in COLAB.items()}
    shared = [wanted for wanted in map(Requirement, requirements) if wanted.name in versions]
    assert {"torch", "torchvision", "ipykernel"} <= {wanted.name for wanted in shared}
    assert [wanted for wanted in shared if versions[wanted.name] not in wanted.specifier] == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("oodlib", [None, SimpleNamespace(origin=None)], ids=["absent", "a folder"])
def test_on_colab_it_adds_oodlib_and_faiss_and_holds_all_else(run_cell, oodlib):
    (first, second), held = run_cell(COLAB.items(), oodlib)
    assert first == ["--no-deps", f"git+{ADDRESS}"] and names(second) == {"faiss-cpu"}
    assert held == {canonicalize_name(name): version for name, version in COLAB.items()}
    assert held["torch"] == "2.11.0+cu128" and held["ipykernel"] == "6.17.1"


def test_in_a_bare_kernel_it_adds_the_library_but_not_the_tools_that_build_the_book(run_cell):
    (_, second), _ = run_cell([("ipykernel", "7.1.0"), ("packaging", "25.0")])
    assert {"torch", "torchvision", "pandas", "pooch"} <= names(second)
    assert not {"ipykernel", "packaging", "jupyter-book", "papermill", "ruff"} & names(second)


def test_where_oodlib_is_installed_it_does_nothing(run_cell):
    assert run_cell([], SimpleNamespace(origin="__init__.py")) == ([], {})


def test_a_version_outside_our_bounds_is_kept_with_a_warning(run_cell):
    with pytest.warns(UserWarning, match=r"asks for torch\W.*Keeping 2\.9\.0"):
        (_, second), held = run_cell((COLAB | {"torch": "2.9.0"}).items())
    assert names(second) == {"faiss-cpu"} and held["torch"] == "2.9.0"


def test_the_systems_own_packages_do_not_spoil_the_pins(run_cell):
    systems = [("distro-info", "1.1build1"), ("requests", "2.25.1")]
    _, held = run_cell([*COLAB.items(), *systems])
    assert "distro-info" not in held and held["requests"] == COLAB["requests"]


@pytest.mark.parametrize(("call", "advice"), [(1, ""), (2, "\nRun `%pip install 'faiss-cpu")])
def test_when_pip_fails_its_reason_is_shown(run_cell, call, advice):
    with pytest.raises(RuntimeError, match="pip's reason" + advice):
        run_cell(COLAB.items(), failing_call=call)

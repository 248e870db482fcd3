"""What can be checked of the GitHub workflows without GitHub."""

import re
import shutil
import subprocess

import pytest
import yaml

# For each action, the first major version that runs on Node 24. Runners have dropped Node 20.
ON_NODE_24 = {
    "actions/checkout": 5,
    "actions/deploy-pages": 5,
    "actions/download-artifact": 7,
    "actions/setup-python": 6,
    "actions/upload-artifact": 6,
    "actions/upload-pages-artifact": 5,
}


@pytest.fixture
def files(root):
    paths = (root / ".github").rglob("*.yml")
    return {path.name: yaml.safe_load(path.read_bytes()) for path in paths}


@pytest.fixture
def steps(files):
    found = list(files["action.yml"]["runs"]["steps"])
    for workflow in files.values():
        for job in workflow.get("jobs", {}).values():
            found += job.get("steps", [])
    return found


def test_no_action_needs_node_20(steps):
    used = [step["uses"].split("@v") for step in steps if "@" in step.get("uses", "")]
    assert {action for action, _ in used} == ON_NODE_24.keys()
    assert [action for action, major in used if int(major) < ON_NODE_24[action]] == []


def test_torch_is_only_ever_installed_for_the_cpu(steps):
    lines = [line for step in steps for line in step.get("run", "").splitlines()]
    installs = [line for line in lines if re.search(r"pip install (?!uv$)|\.ci/run", line)]
    with_torch = [line for line in installs if "--no-deps" not in line]
    assert with_torch and all("--torch-backend cpu" in line for line in with_torch)


def test_three_systems_are_tested_and_publishing_waits_for_the_tests(files):
    systems = files["tests.yml"]["jobs"]["test"]["strategy"]["matrix"]["os"]
    assert re.findall(r"(\w+)-latest", systems) == ["ubuntu", "macos", "windows"]
    jobs = files["book.yml"]["jobs"]
    assert "./.github/workflows/tests.yml" in [jobs[n].get("uses") for n in jobs["deploy"]["needs"]]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_pass_actionlint(root):
    done = subprocess.run(["actionlint"], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

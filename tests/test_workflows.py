"""What can be checked of the GitHub workflows, ours and an edition's, without GitHub."""

import shutil
import subprocess

import pytest


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_pass_actionlint(root):
    files = [*root.glob(".github/workflows/*.yml"), root / "oodlib/publishing/edition.yml"]
    done = subprocess.run(["actionlint", *files], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

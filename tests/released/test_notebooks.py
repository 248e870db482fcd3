"""The released notebooks, which readers have copies of, run unchanged on today's library."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import torch

RELEASE = "96bafe4"
PINNED = json.loads(Path(__file__).with_name("interface.json").read_bytes())["notebooks"]
NOTEBOOKS = sorted({"home", "what_held_up", *(parameter.split()[0] for parameter in PINNED)})


@pytest.mark.book
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs_to_its_end(name, root, tiny, warm_store, monkeypatch):
    command = ["git", "show", f"{RELEASE}:notebooks/{name}.ipynb"]
    shown = subprocess.run(command, cwd=root, capture_output=True)
    if shown.returncode:
        pytest.skip(f"this copy lacks the history back to {RELEASE}")
    displayed = []
    monkeypatch.setattr("IPython.display.display", displayed.append)
    monkeypatch.setenv("PYTHONPATH", str(root), prepend=os.pathsep)

    variables = {"__name__": "__main__"}
    with torch.random.fork_rng([]):
        for cell in json.loads(shown.stdout)["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), variables)
            if "parameters" in cell["metadata"].get("tags", []):
                variables["profile"] = tiny
    assert displayed or variables["findings"]

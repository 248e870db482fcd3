"""The CSVs that ``oodlib run`` leaves beside a notebook."""

from pathlib import Path

import pandas as pd
import pytest

from oodlib import plots
from oodlib.publishing import running

NOTEBOOK = """\
# %% tags=["parameters"]
profile = "demo"
seed = 0
noise = None
k = None
scale = 1.0
label = "a"

# %%
from oodlib import experiments
from oodlib.results import rows

lab = experiments.configure("moons", profile=profile, seed=seed, noise=noise, k=k)

# %% [markdown]
# ## Run it: $k$ / ../noise
# ```sh
# # no heading
# ```

# %%
table = rows.table([{"detector": "=1+1", "k": 9} | rows.row("fpr", scale * lab.settings.noise, 5)])
lab.labelled(table), lab.labelled(table), lab.labelled(table.assign(value=-1.0));
"""


def test_a_sweeps_tables_concatenate(oodlib):
    Path("sweep.py").write_text(NOTEBOOK)
    first = oodlib("run", "sweep.py", "--json")
    changes = ("-p", "noise", "1/4", "-p", "scale", 2, "-p", "label", "@x", "--seed", 1)
    second = oodlib("run", "sweep.py", *changes)
    assert (first.status, second.status) == (0, 0), first.err + second.err
    names = [Path(path).name for path in first.rows[0]["tables"]]
    assert names == ["sweep.run-it-k-noise.csv", "sweep.run-it-k-noise-2.csv"]
    assert "vnd.oodlib" not in Path(second.out.strip()).read_text("utf-8")

    files = Path("runs").glob("sweep*.run-it-k-noise.csv")
    sweep = pd.concat([pd.read_csv(file) for file in files]).sort_values("seed")
    assert sweep.drop(columns=["family", "low", "high"]).to_dict("list") == {
        "profile": ["demo", "demo"],
        "run_seed": [0, 1],
        "noise": [0.1, 0.25],
        "run_k": [4, 4],
        "scale": [1, 2],
        "label": ["a", "'@x"],
        "task": ["moons", "moons"],
        "seed": [0, 1],
        "detector": ["'=1+1", "'=1+1"],
        "k": [9, 9],
        "metric": ["fpr", "fpr"],
        "value": [0.1, 0.5],
        "n": [5, 5],
    }
    assert "<td>30.0</td>" in plots.table(sweep, "fpr", by="detector")
    assert pd.read_csv(first.rows[0]["tables"][1])["value"].tolist() == [-1]


@pytest.mark.parametrize("left", ["a[1].ipynb", "a[1].run-it.csv"])
def test_a_run_takes_a_name_that_no_other_has_files_under(left):
    Path(left).touch()
    claimed = [running._claim_path(Path(), "a[1]").name for _ in range(2)]
    assert claimed == ["a[1]-2.ipynb", "a[1]-3.ipynb"]

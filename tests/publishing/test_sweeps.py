"""``oodlib run`` with ``--only``, ``--over`` and ``--csv``, and the tables that it leaves."""

import os
from pathlib import Path

import jupytext
import pandas as pd
import pytest

from oodlib.results import records

NOTEBOOK = """\
# %% tags=["parameters"]
study = "moons"
seed = 0
noise = None
k = None
scale = 1.0
folder = None

# %% tags=["setup"]
from oodlib import experiments
from oodlib.results import rows

lab = experiments.configure_from(globals())

# %%
print("only in the whole notebook")

# %% tags=["table:first"]
value = scale * lab.settings.noise
lab.save("first", rows.table([{"detector": "=1+1", "k": 9} | rows.row("fpr", value, 5)]))

# %% tags=["table:second"]
lab.save("second", rows.table([rows.row("third", 1 / 3, 5)]))
"""


@pytest.fixture
def notebook():
    Path("sweep.py").write_text(NOTEBOOK)
    return "sweep.py"


def test_every_combination_gets_rows_that_name_it(oodlib, notebook):
    over = ("--over", "noise", "1/4", 0.5, "--over", "scale", 2, 3)
    fixed = ("-p", "folder", "2024_01", "-p", "k", 3, "--seed", 1)
    done = oodlib("run", notebook, "--only", "first", *over, *fixed, "--csv", "all.csv")
    assert done.status == 0 and "whole notebook" not in done.out, done.err
    table = pd.read_csv("all.csv")
    assert table[["noise", "scale", "value"]].to_numpy().tolist() == [
        [0.25, 2, 0.5],
        [0.25, 3, 0.75],
        [0.5, 2, 1],
        [0.5, 3, 1.5],
    ]
    same = table[["table", "folder", "run_k", "k", "seed", "network", "detector"]].drop_duplicates()
    assert same.to_numpy().tolist() == [["first", "2024_01", 3, 9, 1, "mlp", "'=1+1"]]
    assert done.out.split()[:2] == [f"runs{os.sep}sweep{n}.first.csv" for n in ("", "-2")]


def test_a_whole_run_leaves_the_same_records_as_its_cells_do(oodlib, notebook):
    [whole] = oodlib("run", notebook, "--json").rows
    [alone] = oodlib("run", notebook, "--only", "second", "--only", "first", "--json").rows
    assert [Path(path).name for path in whole["tables"]] == ["sweep.first.csv", "sweep.second.csv"]
    assert "whole notebook" in Path(whole["notebook"]).read_text("utf-8") and not alone["notebook"]
    for ours, theirs in zip(whole["tables"], alone["tables"], strict=True):
        assert ours != theirs and Path(ours).read_bytes() == Path(theirs).read_bytes()
    assert records.read(Path(whole["tables"][1])).table["value"].item() == 1 / 3


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (("-p", "scale", 2, "--over", "scale", 3), 2, "Give scale once"),
        (("--over", "scale"), 2, "Give scale once"),
        (("--csv", "."), 2, "is a folder"),
        (("-p", "noise", -1), 2, "noise must be"),
        (("-p", "scale", "None"), 1, "TypeError"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(oodlib, notebook, words, status, cause):
    done = oodlib("run", notebook, "--only", "first", *words)
    assert done.status == status and cause in done.err and not Path("runs").exists()


def test_the_edited_twin_runs_even_if_the_other_is_newer(oodlib, tiny):
    oodlib("init", ".")
    edited = Path("notebooks/two_moons.py")
    edited.write_text(edited.read_text("utf-8").replace("\nseed = 0", "\nseed = 5"), "utf-8")
    os.utime(edited, (0, 0))
    done = oodlib("run", "two_moons", "--only", "moons", "-p", "profile", tiny, "--json")
    assert records.read(Path(done.rows[0]["tables"][0])).seed == 5


def test_twins_that_differ_are_pointed_out(oodlib, book):
    Path("notebooks/one.py").write_text(NOTEBOOK)
    jupytext.write(jupytext.reads(NOTEBOOK.replace("1.0", "2.0"), "py"), "notebooks/one.ipynb")
    os.utime("notebooks/one.py", (0, 0))
    assert "one.ipynb and one.py differs" in oodlib("run", "one", "--only", "first").err

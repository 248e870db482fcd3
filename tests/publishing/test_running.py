"""``oodlib run``, on a notebook to which a reader has added parameters."""

import json
from pathlib import Path

import jupytext
import pytest

from oodlib.publishing import overrides

NOTEBOOK = """\
# %% tags=["parameters"]
profile = "demo"
noise = None
seed = 0
repeats = 2
scale: float = 1.0
shuffle = True
label = "a"
sizes = [1]
anything = None

# %%
from oodlib import experiments

lab = experiments.configure("moons", profile=profile, noise=noise, seed=seed)
print(lab.settings.noise, lab.settings.seed, repeats * 2)
"""


def test_a_readers_parameter_reaches_a_chapter_that_is_not_in_the_contents(oodlib, book):
    Path("notebooks/two.py").write_text(NOTEBOOK)
    done = oodlib("run", "two", "-p", "repeats", 3, "-p", "noise", "1/4", "--seed", 7, "--json")
    assert done.status == 0, done.err
    last_cell = json.loads(Path(done.rows[0]["notebook"]).read_bytes())["cells"][-1]
    assert last_cell["outputs"][-1]["text"] == ["0.25 7 6\n"]


@pytest.mark.parametrize(
    "name, text, expected",
    [
        ("repeats", "3", 3),
        ("repeats", "None", None),
        ("scale", "2", 2.0),
        ("scale", "1/4", 0.25),
        ("shuffle", "false", False),
        ("label", "007", "007"),
        ("sizes", "4, 8", [4, 8]),
        ("anything", "1e-3", 0.001),
        ("anything", "1/4", 0.25),
        ("anything", "my photos/cats", "my photos/cats"),
        ("noise", "1/4", "1/4"),  # `configure` reads these two itself
        ("seed", "7", "7"),
    ],
)
def test_a_readers_parameter_gets_the_type_of_its_default(name, text, expected):
    value = overrides.typed(jupytext.reads(NOTEBOOK, "py:percent"), {name: text})[name]
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("repeats", "many", "repeats must be a number"),
        ("shuffle", "perhaps", "true or false"),
        ("sizes", "a b", "must be a list"),
        ("repeat", "3", "Did you mean 'repeats'"),
    ],
)
def test_a_value_of_another_kind_is_refused(name, text, cause):
    with pytest.raises(ValueError, match=cause):
        overrides.typed(jupytext.reads(NOTEBOOK, "py:percent"), {name: text})

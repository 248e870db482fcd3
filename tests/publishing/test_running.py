"""``oodlib run``, on a notebook to which a reader has added parameters."""

import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

from oodlib.publishing import sweeps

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


SLOW_NOTEBOOK = """\
# %%
import tqdm.auto  # as pooch and timm do

from oodlib import data, models, training
from oodlib.data.named.sources import DOWNLOADS, Download, File

file = File("300K_random_images.npy", "md5:{md5}", "{url}")
DOWNLOADS["random-images-300k"] = Download(1, "for tests only", (file,))
print(len(data.load("random-images-300k")), "images")
_ = training.train(models.build("mlp", 2), data.moons(20), epochs=1, device="cpu")
"""


def test_a_download_and_training_show_in_the_terminal_and_leave_no_bars(
    oodlib, tmp_path, monkeypatch
):
    for name in ("OODLIB_DATA", "TQDM_DISABLE"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")
    np.save(
        file := tmp_path / "images.npy", np.uint8([np.zeros((32, 32, 3)), np.ones((32, 32, 3))])
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/{file.name}"
        md5 = hashlib.md5(file.read_bytes()).hexdigest()
        Path("slow.py").write_text(SLOW_NOTEBOOK.format(md5=md5, url=url))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        done = oodlib("run", "slow.py", "--json")
        server.shutdown()

    assert done.status == 0, done.err
    shown = ["Licence: for tests only", "\r300K_random_images.npy:", "\rTraining:"]
    places = [done.err.index(text) for text in shown]
    assert places == sorted(places) and "IProgress" not in done.err
    [cell] = json.loads(Path(done.rows[0]["notebook"]).read_bytes())["cells"]
    kept = [line for output in cell["outputs"] for line in output["text"]]
    assert [line.split()[0] for line in kept] == ["Fetching", "Credit:", "2"]


def typed(name, text):
    Path("mine.py").write_text(NOTEBOOK)
    [run] = sweeps.plan(Path("mine.py"), {name: [text]}, [], as_text=["noise", "seed"])
    return run.parameters[name]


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
        *[("anything", name, name) for name in ("2024_01", "007", "0x10", "2024/01", "1j")],
        ("anything", "my photos/cats", "my photos/cats"),
        ("noise", "1/4", "1/4"),  # `configure` reads these two itself
        ("seed", "7", "7"),
    ],
)
def test_a_readers_parameter_gets_the_type_of_its_default(name, text, expected):
    value = typed(name, text)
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
        typed(name, text)

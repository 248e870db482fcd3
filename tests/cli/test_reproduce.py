"""Planning, the papers' layouts, and what is left after a kill: alone, and on a Dask cluster."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oodlib.results import paper_results, records
from oodlib.system import filesystem, own_code

WORK = ("--only", "rejection", "--only", "detection", "--only", "attack")
SMALL = """extends = "demo"
[moons]
epochs = 2
[abbasi]
network = "tiny-cnn width=4"
epochs = 2
tuning_steps = 5
outlier_samples = 50
test_samples = 40
resamples = 5
outliers = ["photos", "surfaces"]
test_sets = []
[sound]
only = ["protection"]
[song]
network = "tiny-cnn width=4"
epochs = 2
test_samples = 20
fit_samples = 100
tuning_samples = 12
attack_samples = 5
steps = 2
resamples = 5
[song.tasks.digits]
methods = ["odin", "mahalanobis", "msp"]
outliers = ["photos"]
validation_sets = ["uniform"]
test_sets = ["faces", "surfaces"]
"""


def test_a_dry_run_names_the_downloads_and_touches_nothing(oodlib, monkeypatch):
    from oodlib.data.named import downloads

    monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr(downloads, "fetch", lambda name: pytest.fail(f"fetched {name}"))
    done = oodlib("reproduce", "--profile", "laptop", "--seeds", 2, "--dry-run", "--json")
    assert {"attack", "fgs", "moons"} <= {row["experiment"] for row in done.rows}
    assert {row["status"] for row in done.rows} == {"to do"}
    assert "cifar10 (about" in done.err and "oodlib data fetch tut" in done.err
    assert not Path("results").exists() and not list(filesystem.cache_folder().iterdir())


def test_checking_finished_records_loads_a_task_once_for_all_its_seeds(oodlib, monkeypatch):
    from oodlib import data

    Path("small.toml").write_text(SMALL)
    command = ("reproduce", "--profile", "small.toml", "--only", "rejection", "--only", "moons")
    assert oodlib(*command, "--seeds", 2).status == 0
    loaded, task = [], data.task
    monkeypatch.setattr(data, "task", lambda name, **how: loaded.append(name) or task(name, **how))
    done = oodlib(*command, "--seeds", 3, "--dry-run", "--json")
    assert loaded == ["digits"]
    assert [(row["seed"], row["task"], row["status"]) for row in done.rows] == [
        (seed, name, status)
        for seed, status in enumerate(["kept", "kept", "to do"])
        for name in ("moons", "digits")
    ]


def test_a_name_with_nothing_to_run_is_refused(oodlib):
    done = oodlib("reproduce", "--profile", "laptop", "--only", "moons", "--only", "resize")
    assert done.status == 2 and "nothing to run for resize" in done.err


@pytest.mark.parametrize(
    "only, cause", [("song", "data fetch flickr-photos"), ("pretrained", 'install ".[hub]"')]
)
def test_what_a_long_run_lacks_is_named_before_any_work(oodlib, monkeypatch, only, cause):
    from oodlib.data.named import downloads

    monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr(downloads, "fetch", lambda name: pytest.fail(f"fetched {name}"))
    monkeypatch.setattr("oodlib.experiments.reproduce.find_spec", lambda name: None)
    own = '[pretrained.tasks.digits]\ntest_sets = ["faces"]'
    Path("long.toml").write_text(f'extends = "thorough"\n{own}')
    done = oodlib("reproduce", "--profile", "long.toml", "--only", "moons", "--only", only)
    assert done.status == 2 and cause in done.err and not Path("results").exists()


def test_run_and_reproduce_make_the_same_table(oodlib, tiny):
    [made] = oodlib("reproduce", "--profile", tiny, "--only", "moons", "--json").rows
    [run] = oodlib("run", "two_moons", "-p", "profile", tiny, "--only", "moons", "--json").rows
    assert Path(made["record"]).read_bytes() == Path(run["tables"][0]).read_bytes()


def test_a_papers_result_is_printed_in_its_layout(oodlib):
    Path("small.toml").write_text(SMALL)
    command = ("reproduce", "--profile", "small.toml", "--only", "song-table3")
    rows = oodlib(*command, "--json").rows
    assert [path.name for path in Path("results").rglob("*.csv")] == ["attack-digits-seed0.csv"]
    table = records.read(Path("results/small/attack-digits-seed0.csv")).table
    cells = table.query("detector == 'odin' and ood_set == 'surfaces'").set_index("metric")["value"]
    expected = f"{100 * cells['attacked_fpr']:.1f} / {100 * cells['ow_tsr']:.1f}"
    odin = {row["source"]: row for row in rows if row["Detector"] == "ODIN"}
    assert (
        odin["this run, antialiased"]["Surfaces"] == expected
        and odin["paper"]["MNIST"] == "100.0 / 100.0"
    )
    again = oodlib(*command)
    assert "0 of 1 records are left" in again.err and expected in again.out
    assert "song-table3" in oodlib("reproduce", "--only", "song-table33").err


@pytest.mark.parametrize("name", paper_results.RESULTS)
def test_every_result_can_be_laid_out_from_our_records_and_is_indexed(name, root):
    from oodlib import experiments
    from oodlib.plots import layouts

    result = paper_results.RESULTS[name]
    table = experiments.against_paper(
        result.experiment, "harder" if result.task == paper_results.TINY else None
    )
    table = table.query("source != 'Paper'")
    task = "moons" if result.experiment == "moons" else result.task or "cifar10"
    runs = [rows for _, rows in table[table["task"] == task].groupby("source")]
    laid_out = [layouts.laid_out(result, rows) for rows in runs]
    assert max(map(len, laid_out)) > 1  # a run on another network may have only one detector
    for lines in laid_out:
        assert lines and all(set(line.values()) != {"-"} for line in lines)
    page = (root / "book" / "paper_results.md").read_text("utf-8")
    [line] = [line for line in page.splitlines() if line.endswith(f"`{name}` |")]
    assert f"{result.chapter}.ipynb" in line


def command(*words, cache, out):
    """`reproduce` in a process of its own, on one thread as a Dask worker is."""
    arguments = ["reproduce", "--profile", "small.toml", "--device", "cpu", "--out", out, *WORK]
    env = os.environ | {"OODLIB_CACHE": str(cache), "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    return subprocess.Popen([sys.executable, "-m", "oodlib", *arguments, *words], env=env)


def written(folder):
    return {path.name: path.read_bytes() for path in Path(folder).rglob("*.csv")}


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, "the command ended early"
        time.sleep(0.02)


@pytest.mark.book
def test_a_killed_run_and_a_cluster_that_loses_a_worker_give_the_same_records(tmp_path):
    distributed = pytest.importorskip("distributed")
    Path("small.toml").write_text(SMALL)
    assert command(cache=tmp_path / "a", out="serial").wait() == 0
    expected = written("serial")
    assert len(expected) == 3

    killed = command(cache=tmp_path / "b", out="resumed")
    wait_for(lambda: len(list(tmp_path.glob("b/*/*model.safetensors"))) >= 2, killed)
    killed.kill()
    killed.wait()
    assert written("resumed") != expected
    assert command(cache=tmp_path / "b", out="resumed").wait() == 0
    assert written("resumed") == expected

    def count_trainings(log=str(tmp_path / "trainings")):
        from oodlib import models

        def save(model, path, save=models.save):
            save(model, path)
            with open(log, "a") as file:
                print("trained", file=file)

        models.save = save

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "worker_dashboard_address": None}
    loopback |= {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.register_worker_callbacks(count_trainings)
        address = ("--scheduler", cluster.scheduler_address)
        spread = command(*address, cache=tmp_path / "c", out="cluster")
        wait_for(lambda: list(tmp_path.glob("c/*/*.table")), spread)
        busy = next(worker for worker, parts in client.processing().items() if parts)
        [nanny] = [n for n in cluster.workers.values() if n.worker_address == busy]
        os.kill(nanny.pid, 9)
        assert spread.wait() == 0
    assert written("cluster") == expected
    trainings = len((tmp_path / "trainings").read_text().split())
    networks = len(list(tmp_path.glob("c/*/*model.safetensors")))
    assert trainings - networks in (0, 1)  # one may end just before its worker does


def test_a_scheduler_that_is_not_there_is_named(oodlib, monkeypatch):
    import socket

    from oodlib.publishing import cluster

    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound, and never listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = oodlib("reproduce", "--only", "moons", "--scheduler", address)
    assert done.status == 2 and "Cannot reach a Dask scheduler" in done.err


def test_a_dask_worker_takes_the_threads_that_the_user_asked_for(monkeypatch):
    from oodlib.publishing import cluster

    asked = []
    monkeypatch.setattr("torch.set_num_threads", asked.append)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("MKL_NUM_THREADS", "1")  # as Dask sets it
    Path("out").mkdir()
    env = cluster.WorkerEnv(Path.cwd(), {}, own_code.LIBRARY_DIGEST)
    cluster._work(lambda run, out: None, env, None, Path("out"))
    assert asked == [3] and os.environ["MKL_NUM_THREADS"] == "3"

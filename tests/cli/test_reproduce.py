"""Planning, the papers' layouts, and what is left after a kill: alone, and on a Dask cluster."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oodlib.experiments.running import bindings, jobs
from oodlib.results import paper_results, records
from oodlib.system import filesystem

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
    thorough_only = {"transfer", "tuning", "aliasing", "roughness", "learnt-resize", "backbones"}
    thorough_only |= {"pools", "frontier", "breaking"}
    assert {row["experiment"] for row in done.rows} == set(bindings.EXPERIMENTS) - thorough_only
    assert [row["seed"] for row in done.rows if row["experiment"] == "scratch"] == [0]
    assert {row["status"] for row in done.rows} == {"to do"}
    assert "cifar10 (about" in done.err and "Time: roughly" in done.err
    assert not Path("results").exists() and not list(filesystem.cache_folder().iterdir())


def test_checking_finished_records_loads_a_task_once_for_all_its_seeds(oodlib, monkeypatch):
    from oodlib import data

    Path("small.toml").write_text(SMALL)
    command = ("reproduce", "--profile", "small.toml", "--only", "rejection", "--only", "moons")
    assert oodlib(*command, "--seeds", 2).status == 0
    loaded, task = [], data.task
    monkeypatch.setattr(data, "task", lambda name, **how: loaded.append(name) or task(name, **how))
    done = oodlib(*command, "--seeds", 3, "--dry-run", "--json")
    assert loaded == ["digits"] and done.err.count("Checking the records of digits") == 1
    assert [(row["seed"], row["task"], row["status"]) for row in done.rows] == [
        (seed, name, status)
        for seed, status in enumerate(["kept", "kept", "to do"])
        for name in ("moons", "digits")
    ]


def test_a_name_with_nothing_to_run_is_not_dropped_in_silence():
    wanted = ["moons", "pools", "song-table3"]
    with pytest.warns(UserWarning, match="nothing to run") as caught:
        planned = jobs.plan("demo", [0], wanted, jobs.Labs("cpu"))
    assert {job.experiment for job in planned} == {"moons", "attack"}
    [warning] = caught
    assert str(warning.message) == "The profile demo has nothing to run for pools."


def test_a_papers_result_is_printed_in_its_layout(oodlib):
    Path("small.toml").write_text(SMALL)
    command = ("reproduce", "--profile", "small.toml", "--only", "song-table3")
    rows = oodlib(*command, "--json").rows
    assert [path.name for path in Path("results").rglob("*.csv")] == ["attack-digits-seed0.csv"]
    table = records.read(Path("results/small/attack-digits-seed0.csv")).table
    cells = table.query("detector == 'odin' and ood_set == 'surfaces'").set_index("metric")["value"]
    expected = f"{100 * cells['attacked_fpr']:.1f} / {100 * cells['ow_tsr']:.1f}"
    odin = {row["source"]: row for row in rows if row["Detector"] == "ODIN"}
    assert odin["this run"]["Surfaces"] == expected and odin["paper"]["MNIST"] == "100.0 / 100.0"
    again = oodlib(*command)
    assert "0 of 1 records are left" in again.err and expected in again.out
    assert "song-table3" in oodlib("reproduce", "--only", "song-table33").err


@pytest.mark.parametrize("name", paper_results.RESULTS)
def test_every_result_can_be_laid_out_from_our_records_and_is_indexed(name, root):
    from oodlib import experiments
    from oodlib.plots import layouts

    result = paper_results.RESULTS[name]
    table = experiments.against_paper(result.experiment).query("source != 'Paper'")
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
        import functools

        from oodlib import training

        @functools.wraps(training.train)
        def counted(*arguments, train=training.train, **options):
            model = train(*arguments, **options)
            with open(log, "a") as file:
                print("trained", file=file)
            return model

        training.train = counted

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
    assert networks == 3 and trainings in (3, 4)  # one may end just before its worker does


def test_a_scheduler_that_is_not_there_is_named(oodlib, monkeypatch):
    import socket

    from oodlib.experiments.running import cluster

    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound, and never listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = oodlib("reproduce", "--only", "moons", "--scheduler", address)
    assert done.status == 2 and "Cannot reach a Dask scheduler" in done.err

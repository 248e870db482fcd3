from pathlib import Path

import pandas as pd
import pytest

from oodlib import experiments
from oodlib.experiments import registry
from oodlib.results import published, records


def test_reproduce_writes_skips_and_mends(oodlib, tiny, tmp_path, monkeypatch):
    def statuses(*extra):
        done = oodlib("reproduce", "--profile", tiny, "--only", "moons", "--json", *extra)
        return [row["status"] for row in done.rows]

    assert statuses() == ["written"]
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path))
    assert statuses("--seeds", 2) == ["kept", "written"]
    path = Path("results/tiny/moons-moons-seed0.csv")
    original = path.read_bytes()
    assert statuses("--force") == ["written"] and path.read_bytes() == original
    assert "Yours (tiny)" in set(experiments.against_paper("moons")["source"])

    path.write_bytes(original.replace(b"\n", b"\r\n"))  # as git may check it out
    assert records.read(path).provenance["settings"]["epochs"] == 5
    path.write_bytes(original.replace(b"0.", b"1.", 1))
    with pytest.raises(ValueError, match="has changed"):
        records.read(path)
    assert statuses() == ["written"]


def test_a_missing_task_does_not_stop_the_others(oodlib):
    Path("mine.toml").write_text('extends = "laptop"\n[moons]\nepochs = 1')
    done = oodlib("reproduce", "--profile", "mine.toml", "--json")
    assert [row["task"] for row in done.rows] == ["moons"] and "cifar10 is missing" in done.err
    done = oodlib("reproduce", "--profile", "laptop", "--only", "sound")
    assert done.status == 2 and "urbansound8k is not in" in done.err


def test_names_stay_text(labs, tmp_path):
    table = pd.DataFrame({"outliers": ["=1+1", "'a", "007", "NA", ""], "value": [-1.5] * 5})
    path = records.write("moons", labs["moons"], table, 0, tmp_path)
    assert "'=1+1,-1.5" in path.read_text("utf-8")
    assert records.read(path).table.to_dict() == table.to_dict()


def test_our_records_open_and_come_from_committed_code(root):
    paths = list(root.glob("book/results/*/*.csv"))
    assert paths
    for path in paths:
        provenance = records.read(path).provenance
        assert provenance["experiment"] in registry.EXPERIMENTS
        assert len(provenance["commit"]) == 40


@pytest.mark.parametrize(
    "name, study, query, value",
    [
        ("detection", "song", "detector == 'mahalanobis' and ood_set == 'internet-photos'", 0.765),
        ("detection", "song", "detector == 'odin' and ood_set == 'voc12'", 0.178),
        ("robust", "song", "training == 'robust' and detector == 'odin'", 0.779),
        ("robust-attack", "song", "detector == 'odin' and metric == 'ow_tsr'", 0.036),
        ("calibration", "abbasi", "outliers == 'lsun' and metric == 'unseen_auroc'", 0.9331),
    ],
)
def test_published_numbers_keep_their_meaning(name, study, query, value):
    table = published.published(name, study).query("task == 'cifar10'")
    assert table.query(query)["value"].iloc[0] == pytest.approx(value)

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oodlib import experiments
from oodlib.models.saving import fingerprint
from oodlib.results import comparison, published, records
from oodlib.system import own_code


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


SMALL = """[sound]
only = ["rejection"]
[abbasi]
network = "tiny-cnn width=2"
epochs = 0.1
outliers = ["mine.npy"]
judge_sets = []
test_sets = []
"""


@pytest.fixture
def protection(oodlib, digits):
    """Reproduce one small table, on outliers in a file, with some more lines in the profile."""
    np.save("mine.npy", digits.test_set("faces").inputs.numpy())

    def reproduce(lines="", *words):
        Path("small.toml").write_text(SMALL + lines)
        return oodlib("reproduce", "--profile", "small.toml", "--only", "protection", *words)

    return reproduce


def test_a_record_depends_on_its_chapters_parameters_and_its_data(protection, digits):
    def status(lines):
        return protection(lines, "--json").rows[0]["status"]

    assert status("") == "written"
    about = records.read(Path("results/small/protection-digits-seed0.csv")).provenance
    assert about["settings"]["k"] == 4 and about["settings"]["epochs"] == 0.1
    assert status("gap_weight = 3\nalpha_count = 9") == "kept"
    assert status("k = 3") == "written"
    np.save("mine.npy", digits.test_set("faces").inputs[1:].numpy())
    assert status("k = 3") == "written"


def test_a_record_names_its_network_and_other_code_is_pointed_out(protection, monkeypatch):
    protection()
    record = records.read(Path("results/small/protection-digits-seed0.csv"))
    network = experiments.configure("abbasi", profile="small.toml").vanilla()
    assert set(record.table["network"]) == {"tiny-cnn width=2"}
    assert list(record.provenance["networks"]) == [fingerprint(network.state_dict())]
    assert "another version" not in protection().err
    monkeypatch.setattr(own_code, "LIBRARY_DIGEST", "edited")
    assert "1 of the others are from another version" in protection().err


def test_a_record_follows_an_edit_to_its_cells_and_replaces_older_parts(oodlib, tiny):
    def status():
        return oodlib("reproduce", "--profile", tiny, "--only", "moons", "--json").rows[0]["status"]

    oodlib("init", ".")
    Path("notebooks/two_moons.ipynb").unlink()
    part = Path("results/tiny/moons-moons-seed0-vanilla.csv")
    records.write(part, pd.DataFrame({"value": [1]}), {})
    assert status() == "written" and not part.exists()
    page = Path("notebooks/two_moons.py")
    for line, expected in [("# a remark", "kept"), ("changed = True", "written")]:
        text = page.read_text("utf-8")
        page.write_text(text.replace("\nsettings = ", f"\n{line}\nsettings = ", 1), "utf-8")
        assert status() == expected


def test_seeds_on_different_data_are_not_pooled(protection, digits):
    protection("", "--seeds", 2)
    assert "Yours (small)" in set(experiments.against_paper("protection")["source"])
    np.save("mine.npy", digits.test_set("faces").inputs[1:].numpy())
    protection("", "--seed", 2)
    table = experiments.against_paper("protection").query("task == 'digits'")
    assert table.groupby("source")["seed"].unique().map(list).to_dict() == {
        "Yours (small, seeds 0 and 1 only: others differ in the data of mine.npy)": [0, 1],
        "Yours (small, seed 2 only: others differ in the data of mine.npy)": [2],
    }


def test_each_row_names_the_profile_and_the_study_that_made_it():
    rows = experiments.against_paper("robust")[["source", "profile", "study"]]
    assert set(rows.itertuples(index=False)) == {
        ("Paper", "", ""),
        ("Ours (thorough, ResNet-20, aliased)", "thorough", "robust"),
        ("Ours (thorough, ResNet-20, antialiased)", "thorough", "robust"),
    }


def test_a_record_in_parts_is_shown_in_the_order_of_its_table():
    [whole] = records.in_folder(comparison.our_folder() / "thorough", "detection-recent")
    names = list(whole.table["detector"].unique())
    for name, rows in whole.table.groupby("detector"):
        about = whole.provenance | {"version": 2, "part": name, "parts": names}
        records.write(Path(f"results/thorough/{whole.path.stem}-{name}.csv"), rows, about)
    table = experiments.against_paper("detection", study="recent")
    assert names != sorted(names)
    assert list(table.query("source.str.startswith('Yours')")["detector"].unique()) == names


def test_a_missing_task_does_not_stop_the_others(oodlib):
    Path("mine.toml").write_text('extends = "laptop"\n[moons]\nepochs = 1')
    done = oodlib("reproduce", "--profile", "mine.toml", "--json")
    assert [row["task"] for row in done.rows] == ["moons"] and "cifar10 is missing" in done.err
    done = oodlib("reproduce", "--profile", "laptop", "--only", "sound")
    assert done.status == 2 and "urbansound8k is not in" in done.err


def test_names_stay_text(tmp_path):
    table = pd.DataFrame({"outliers": ["=1+1", "'a", "007", "NA", ""], "value": [-1.5] * 5})
    path = tmp_path / "moons-moons-seed0.csv"
    records.write(path, table, {})
    assert "'=1+1,-1.5" in path.read_text("utf-8")
    assert records.read(path).table.to_dict() == table.to_dict()


def test_our_records_open_and_come_from_committed_code(root):
    paths = list(root.glob("book/results/*/*.csv"))
    assert 0 < 2 * len(paths) <= 300  # few enough to browse
    for path in paths:
        assert len(records.read(path).provenance["commit"]) == 40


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

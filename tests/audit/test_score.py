"""The command ``oodlib score``, and `audit.score`."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from PIL import Image

from oodlib import audit, data, detectors, models
from oodlib.audit import outputs, verdicts


@pytest.fixture(scope="module")
def saved(tmp_path_factory, classifier, digits):
    path = tmp_path_factory.mktemp("detector") / "energy.safetensors"
    detectors.Energy(classifier).calibrate(digits.validation.inputs[:99]).save(path)
    return path


def test_every_file_has_its_own_row(oodlib, saved, folders, digits, classifier, monkeypatch):
    monkeypatch.setattr(verdicts, "BATCH", 2)
    good = {"=1+1.png": "unseen/0.png", "c, d": "dashes/0.png", "z/é.png": "unseen/1.png"}
    Path("z").mkdir()
    for name, original in good.items():
        shutil.copy(folders / original, name)
    broken = ["a.jpg", "b.wav", "notes.txt"]
    for name in [*broken, ".hidden.png"]:
        Path(name).write_text("not what it seems")

    oodlib("score", saved, ".", "--out", "scores.csv")
    done = oodlib("score", saved, ".", "--out", "scores.csv", "--json")
    row_of = {Path(row["file"]).as_posix(): row for row in done.rows}
    assert list(row_of) == sorted([*good, *broken]) and "3 not read" in done.err
    assert all(row_of[name]["error"] and row_of[name]["score"] is None for name in broken)

    calibration = -models.logits(classifier, digits.validation.inputs[:99]).logsumexp(1)
    for name, original in good.items():
        [logits] = models.logits(classifier, data.load(folders / original, size=28).inputs)
        score, row = -logits.logsumexp(0).item(), row_of[name]
        assert row["score"] == pytest.approx(score, abs=1e-4) and row["error"] is None
        assert row["class"] == str(logits.argmax().item())
        assert row["p_value"] == pytest.approx(
            (1 + int((calibration >= score).sum())) / 100, abs=0.011
        )
    assert [row_of[name]["accepted"] for name in good] == [True, False, True]

    table = pd.read_csv("scores.csv")
    assert list(table) == ["file", "score", "p_value", "accepted", "class", "error"]
    assert table["file"][0] == "'=1+1.png" and table["score"][0] == pytest.approx(
        done.rows[0]["score"]
    )


def test_files_are_read_only_as_their_verdicts_are_asked_for(saved, folders, monkeypatch):
    monkeypatch.setattr(verdicts, "BATCH", 2)
    for name in "abc":
        shutil.copy(folders / "unseen/0.png", f"{name}.png")
    rows = audit.score(detectors.load(saved), ".")
    assert next(rows)["error"] is None
    Path("c.png").write_bytes(b"")
    assert [row["error"] is None for row in rows] == [True, False]


def test_an_interrupted_run_keeps_the_old_file_and_the_new_rows():
    def rows():
        yield dict.fromkeys(verdicts.HEADER.split(","), "new")
        raise KeyboardInterrupt

    Path("s.csv").write_text(verdicts.HEADER)
    with pytest.raises(KeyboardInterrupt):
        list(verdicts.saved(rows(), Path("s.csv")))
    assert Path("s.csv").read_text() == verdicts.HEADER
    assert list(pd.read_csv("s.partial.csv")["file"]) == ["new"]


def test_no_scoring_loses_anothers_rows(oodlib, saved, folders):
    first, second = (str(folders / f"unseen/{number}.png") for number in (0, 1))
    oodlib("score", saved, first, "--out", "s.csv")
    with outputs.reserved(Path("s.csv"), mark=""):
        assert "Another command is writing" in oodlib("score", saved, second, "--out", "s.csv").err
    oodlib("score", saved, second, "--out", "s.csv")
    assert [*pd.read_csv("earlier-1/s.csv")["file"], *pd.read_csv("s.csv")["file"]] == [
        first,
        second,
    ]


def test_a_name_never_splits_a_row():
    names = ["a\rb.png", "c\nd.png", 'e",f.png']
    rows = [dict.fromkeys(verdicts.HEADER.split(",")) | {"file": name} for name in names]
    list(verdicts.saved(rows, Path("s.csv")))
    assert list(pd.read_csv("s.csv")["file"]) == names


def test_a_file_is_scored_on_the_scale_of_the_audits_data(oodlib):
    """A dark 12-bit picture, alone, could be taken for a brighter one of 10 bits."""
    rng = np.random.default_rng(0)
    for index in range(120):
        Path(folder := f"id/{index % 2}").mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 4096 if index % 2 else 1000, (8, 8), dtype=np.uint16)
        Image.fromarray(pixels).save(f"{folder}/{index}.png")
    oodlib("audit", "id", "--size", 8, "--epochs", 1, "--detectors", "knn", "--limit", 10)
    [row] = oodlib("score", "audit/detector.safetensors", "id/0/0.png", "--json").rows
    grey = torch.tensor(np.asarray(Image.open("id/0/0.png")) * (255 / 4095)).round().byte()
    expected = detectors.load("audit/detector.safetensors").score(grey.expand(1, 3, 8, 8))
    assert row["score"] == pytest.approx(expected.item())


def test_vectors_worked_by_hand():
    """The logits are -x and x, so the score falls as |x| grows. Calibration is on 1 to 19."""
    model = torch.nn.Linear(1, 2, bias=False)
    model.weight.data = torch.tensor([[-1.0], [1.0]])
    detector = detectors.MaxSoftmax(model).calibrate(torch.arange(1.0, 20)[:, None])
    np.save("a.npy", [[0.5], [-4.5]])
    np.save("b.npy", [[1.0, 2.0]])
    first, second, wide = audit.score(detector, ".")
    assert [first[key] for key in ("file", "p_value", "accepted")] == ["a.npy[0]", 0.05, False]
    assert [second[key] for key in ("p_value", "accepted", "class")] == [0.25, True, "0"]
    assert "(2,), and the detector takes (1,)" in wide["error"]


def test_sounds_are_prepared_as_the_detectors_were():
    sound = data.SoundFormat(bands=8, frames=4)
    soundfile.write("a.wav", np.sin(np.arange(4000.0)), 8000)
    x = data.load("a.wav", sound=sound).inputs
    detector = detectors.Energy(torch.nn.Flatten()).calibrate(x, rule="papers")
    detector.preprocessing["sound"] = vars(sound)
    [row] = audit.score(detector, "a.wav")
    assert row["score"] == pytest.approx(-x.flatten().logsumexp(0).item())


@pytest.mark.parametrize(("name", "has_classes"), [("energy", True), ("autoencoder", False)])
def test_a_released_file_gives_all_but_p_values(oodlib, root, folders, name, has_classes):
    file = root / f"tests/released/files/detector-{name}.safetensors"
    done = oodlib("score", file, folders / "unseen/0.png")
    [row] = csv.DictReader(io.StringIO(done.out))
    grey = data.load(folders / "unseen/0.png", size=8).inputs[:, :1]
    assert float(row["score"]) == detectors.load(file).score(grey)
    assert row["p_value"] == "" and bool(row["class"]) == has_classes


def test_mistakes_cost_nothing(oodlib, saved, root):
    Path("labels.csv").write_text("years of work")
    Path("a.png").touch()
    Path("empty").mkdir()
    released = root / "tests/released/files"
    for words, cause in [
        ([saved, ".", "--out", "labels.csv"], "no earlier result"),
        ([saved, ".", "absent", "--out", "new.csv"], "absent does not exist"),
        ([saved, "empty"], "no files"),
        (["labels.csv", "."], "Cannot load the detector"),
        ([released / "detector-foreign.safetensors", "."], "with --model"),
        ([released / "detector-subclass.safetensors", "."], "with --kind"),
    ]:
        done = oodlib("score", *words)
        assert (done.status, done.out) == (2, "") and cause in done.err
    assert Path("labels.csv").read_text() == "years of work" and not Path("new.csv").exists()

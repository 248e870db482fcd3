"""The command ``oodlib audit``."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from oodlib import audit, corruptions, data, detectors
from oodlib.audit import measurements, outputs, sets

FACTORY = """
import torch
from oodlib import models

class Foreign(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = models.load({path!r}).body
    def forward(self, x):
        return self.body(x)

def bare():
    return Foreign()

def misordered():
    model = declared()
    model.register_forward_hook(lambda module, x, logits: logits.roll(1, 1))
    return model

def constant():
    model = declared()
    model.register_forward_hook(lambda module, x, logits: 0 * logits + torch.arange(10))
    return model

def frozen():
    model = declared()
    model.body.block1.forward = torch.no_grad()(model.body.block1.forward)
    return model

def declared():
    model = Foreign()
    model.pretrained_cfg = dict(input_size=(3, 28, 28), mean=({mean},) * 3, std=({std},) * 3)
    return model
"""
QUICK = ("--out", "out", "--limit", 30, "--detectors", "msp,mahalanobis", "--json")


@pytest.fixture
def factory(classifier, model_file):
    statistics = {"mean": classifier.mean.item(), "std": classifier.std.item()}
    Path("my_model.py").write_text(FACTORY.format(path=str(model_file), **statistics))


def test_the_three_files_agree_and_names_stay_text(oodlib, folders, model_file):
    name = "=1+1 &amp; $x$" if sys.platform == "win32" else "=1+1 <script>$\\x$"
    shutil.copytree(folders / "scribbles", name)
    done = oodlib("audit", folders / "digits", "--ood", name, "--model", model_file, *QUICK)
    rows, saved = pd.DataFrame(done.rows), pd.read_csv("out/results.csv")
    assert set(rows["condition"]) == {"clean", "corrupted", "attacked"}
    assert np.allclose(rows["value"], saved["value"])
    assert set(saved["ood_set"].dropna()) == {f"'{name}"}

    page = Path("out/index.html").read_text("utf-8")
    assert name not in page and "=1+1 &" in page and "not been tested" not in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}

    best = rows.query("metric == 'choice_fpr'").sort_values("value")["detector"].iloc[0]
    clean = rows.query(f"detector == '{best}' and condition == 'clean'")
    value = clean.set_index("metric")["value"]
    detector, samples = detectors.load("out/detector.safetensors"), data.load(name, size=28)
    _, reported = sets.halves(name, sets.OodSet(samples, np.arange(len(samples))), 30, 0)
    assert detector.threshold == value["threshold"]
    assert detector.accepts(reported.samples.inputs).double().mean() == value["fpr"]
    by_metric = rows.query(f"detector == '{best}'").groupby(["condition", "metric"])["value"].mean()
    assert by_metric["attacked", "worst_fpr"] >= by_metric["attacked", "ow_tsr"]
    sizes = {f"fpr_{group}": len(members) for group, members in corruptions.GROUPS.items()}
    over_groups = np.average(by_metric["corrupted"][list(sizes)], weights=list(sizes.values()))
    assert by_metric["corrupted", "fpr"] == pytest.approx(over_groups)


OWN_DETECTOR = """
from oodlib import detectors

class Scaled(detectors.Detector):
    def __init__(self, model, factor=1.0, device=None):
        super().__init__(model, device=device)
        self.factor = factor
    def measure(self, logits, features):
        return -self.factor * logits.amax(1)
"""


def test_options_follow_the_name_of_their_detector(oodlib, folders, model_file):
    words = ("audit", folders / "digits", "--model", model_file, "--conditions", "clean", *QUICK)
    done = oodlib(*words, "--detectors", "[msp,knn", "k=3,", "odin temperature=[1, 10]]")
    names = {row["detector"] for row in done.rows if row["metric"] == "fpr"}
    assert names == {"msp", "knn k=3", "odin temperature=[1, 10]"}


def test_a_class_with_options_is_named_in_the_command_that_uses_it(oodlib, folders, model_file):
    Path("scaled.py").write_text(OWN_DETECTOR)
    words = ("audit", folders / "digits", "--model", model_file, "--conditions", "clean", *QUICK)
    assert oodlib(*words, "--detectors", "scaled:Scaled", "factor=2").status == 0
    assert "--kind scaled:Scaled" in Path("out/index.html").read_text("utf-8")
    score = ("score", "out/detector.safetensors", folders / "dashes", "--kind", "scaled:Scaled")
    assert oodlib(*score).status == 0


def test_the_halves_are_disjoint_and_keep_recordings_and_copies_whole():
    x = torch.arange(60.0)[:, None]
    for samples in (data.Samples(x, groups=torch.arange(60) // 5), data.Samples(x // 5)):
        first, second = sets.halves("x", sets.OodSet(samples, np.arange(60)), 1000, 0)
        assert sorted([*first.names, *second.names]) == list(range(60)) and len(first.names) == 30
        assert set(first.names // 5).isdisjoint(second.names // 5)


def test_copies_change_no_result(folders, classifier):
    """Each ID file is there twice, and a third of the OOD set is ID files."""
    shutil.copytree(folders / "digits/train", "twice")
    shutil.copytree(folders / "dashes", "mixed")
    for index, file in enumerate(sorted(Path("twice").rglob("*.png"))):
        shutil.copy(file, file.with_stem(f"{file.stem} (1)"))
        if index % 8 == 0:
            shutil.copy(file, f"mixed/id {index}.png")
    ood = {"mixed": "mixed", "pure": folders / "dashes"}
    with pytest.warns(UserWarning):
        options = {"detectors": ["knn"], "conditions": ["clean"], "unseen": True}
        report = audit.run("twice", classifier, ood=ood, **options)
    rows = report.table.set_index(["ood_set", "metric"])[["value", "n"]]
    pd.testing.assert_frame_equal(rows.loc["mixed"], rows.loc["pure"])
    assert report.detector.calibration_scores.min() > 1e-3  # none has its twin for a neighbour


def test_no_audit_loses_anothers_results(oodlib, folders, model_file):
    words = ("audit", folders / "digits", "--model", model_file, "--conditions", "clean", *QUICK)
    words += ("--ood", folders / "dashes")
    oodlib(*words)
    first = Path("out/results.csv").read_bytes()
    with outputs.reserved(Path("out/index.html"), mark=""):
        assert "Another command is writing" in oodlib(*words).err
    assert oodlib(*words, "--tpr", 0.9).status == 0
    assert Path("out/earlier-1/results.csv").read_bytes() == first
    assert Path("out/results.csv").read_bytes() != first


def test_the_clean_results_survive_an_interrupted_attack(oodlib, folders, model_file, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(measurements.Audit, "attacked", interrupt)
    words = ("--ood", folders / "dashes", "--model", model_file, "--conditions", "attacked")
    assert oodlib("audit", folders / "digits", *words, *QUICK).status == 130
    assert set(pd.read_csv("out/results.csv")["condition"]) == {"clean"}
    assert "attacked inputs have not been tested" in Path("out/index.html").read_text("utf-8")


@pytest.mark.usefixtures("factory")
@pytest.mark.parametrize(
    "words, cause",
    [
        (["--model", "my_model:misordered"], "reordered.*--size.*--mean"),
        (["--model", "my_model:constant"], "near chance"),
        (["--model", "my_model:bare"], "give --size"),
        (["--model", "my_model:absent"], "AttributeError"),
        (["--model", "my_model:declared", "--layers", "body.blok1"], "Did you mean 'body.block1'"),
        (["--detectors", "outlier-exposure"], "retrains the classifier"),
        (["--conditions", "atacked"], "Did you mean 'attacked'"),
        (["--epsilon", 8], "at most 1"),
        (["--limit", 0], "--limit"),
        (["--out", "site"], "no earlier result"),
    ],
)
def test_mistakes(oodlib, folders, words, cause):
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    done = oodlib("audit", folders / "digits", "--ood", folders / "dashes", *QUICK, *words)
    assert done.status == 2 and re.search(cause, done.err.splitlines()[-1])


@pytest.mark.usefixtures("factory")
def test_what_a_frozen_model_cannot_do_is_left_out_or_refused(oodlib, folders):
    words = ("audit", folders / "digits", "--ood", folders / "dashes", "--model", "my_model:frozen")
    done = oodlib(*words, *QUICK)
    assert {row["condition"] for row in done.rows} == {"clean", "corrupted"}
    assert "Leaving out the attacked inputs" in Path("out/index.html").read_text("utf-8")
    assert "Cannot audit odin" in oodlib(*words, *QUICK, "--detectors", "odin").err


@pytest.mark.usefixtures("factory")
def test_the_threshold_is_set_on_data_that_the_model_has_not_seen(oodlib, folders):
    def audited(*words):
        done = oodlib("audit", "--ood", folders / "dashes", *options, *words)
        return done.err, {row["metric"]: row["n"] for row in done.rows or ()}

    options = ("--model", "my_model:declared", "--conditions", "clean", *QUICK, "--limit", 100)
    _, counts = audited(folders / "digits")
    assert (counts["threshold"], counts["tpr"]) == (75, 75)

    shutil.copytree(folders / "unseen", "partly")
    shutil.copytree(folders / "digits/test/3", "partly", dirs_exist_ok=True, copy_function=renamed)
    assert audited(folders / "digits", "--validation", "partly")[1]["threshold"] in range(115, 121)

    flat = folders / "digits/train"
    err, counts = audited(flat)
    assert "say --unseen" in err and not counts
    _, counts = audited(flat, "--unseen")
    assert (counts["threshold"], counts["tpr"], counts["accuracy"]) == (40, 100, 100)
    _, counts = audited(flat, "--validation", folders / "digits/test")
    assert (counts["threshold"], counts["tpr"], counts["accuracy"]) == (75, 75, 75)
    _, counts = audited(flat, "--validation", folders / "unseen", "--conditions", "attacked")
    assert counts["threshold"] == counts["tpr"] and "accuracy" not in counts and "ow_tsr" in counts


def test_a_model_that_was_trained_on_our_own_split_needs_no_statement(oodlib, folders, model_file):
    flat = folders / "digits/train"
    oodlib("train", flat, "--network", "tiny-cnn", "--size", 28, "--epochs", 5, "--out", "m")
    words = ("audit", flat, "--ood", folders / "dashes", "--conditions", "clean", *QUICK)
    assert oodlib(*words, "--model", "m").status == 0
    assert "say --unseen" in oodlib(*words, "--model", model_file).err


def renamed(source, target):
    shutil.copy(source, Path(target).with_stem(f"copy of {Path(target).stem}"))


def test_the_broken_files_of_every_ood_set_are_named_at_once(oodlib, folders):
    broken = ["near/3.png", "far/4.png"]
    for file in map(Path, broken):
        file.parent.mkdir()
        file.touch()
    done = oodlib("audit", folders / "digits", "--ood", "near", "--ood", "far")
    assert done.status == 2 and all(Path(file).name in done.err for file in broken)


@pytest.mark.usefixtures("factory")
def test_the_command_that_it_prints_scores_as_the_audit_did(oodlib, folders, classifier):
    words = ("--model", "my_model:declared", "--validation", folders / "unseen", *QUICK)
    words += ("--mean", 0.2, "--std", classifier.std.item(), "--conditions", "clean")
    done = oodlib("audit", folders / "digits", "--ood", folders / "dashes", *words)
    command = shlex.split(re.search("To score new files: oodlib (.*)", done.err)[1])
    command[command.index("FOLDER")] = folders / "unseen"
    assert "115 accepted, 5 rejected" in oodlib(*command).err  # ⌈0.95 × 121⌉ of the 120


def test_vectors_are_audited_clean(oodlib):
    moons = data.moons()
    np.savez("moons.npz", x=moons.inputs, y=moons.labels)
    np.save("far.npy", np.random.default_rng(0).normal(20, 1, (40, 2)))
    done = oodlib("audit", "moons.npz", "--ood", "far.npy", "--out", "out", "--json")
    fpr = {row["detector"]: row["value"] for row in done.rows if row["metric"] == "fpr"}
    assert (fpr["mahalanobis-last"], fpr["msp"]) == (0, 1)  # a ReLU network is sure when far away
    assert {row["condition"] for row in done.rows} == {"clean"}

"""The command ``oodlib audit``."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from oodlib import data, detectors
from oodlib.audit import measuring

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

def frozen():
    model = declared()
    model.body.block1.forward = torch.no_grad()(model.body.block1.forward)
    model.register_forward_hook(lambda module, x, logits: logits.log_softmax(1))
    return model

def transformer():
    from torchvision.models import VisionTransformer
    return VisionTransformer(64, 32, 1, 1, 8, 8, num_classes=10)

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
    places = [done.err.index(text) for text in ("Estimated time", "Wrote", "on corrupted")]
    assert places == sorted(places)

    page = Path("out/index.html").read_text("utf-8")
    assert name not in page and "=1+1 &" in page and "not been tested" not in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}

    best = rows.query("metric == 'choice_fpr'").sort_values("value")["detector"].iloc[0]
    clean = rows.query(f"detector == '{best}' and condition == 'clean'")
    value = clean.set_index("metric")["value"]
    detector, samples = detectors.load("out/detector.safetensors"), data.load(name, size=28)
    reported = samples.inputs[measuring.halves(samples, 30, 0).reported]
    assert detector.threshold == value["threshold"]
    assert detector.accepts(reported).double().mean() == value["fpr"]


OWN_DETECTOR = """
from oodlib import detectors

class Scaled(detectors.Detector):
    def __init__(self, model, factor=1.0, device=None):
        super().__init__(model, device=device)
        self.factor = factor
    def measure(self, logits, features):
        return -self.factor * logits.amax(1)
"""


@pytest.mark.parametrize(
    "typed",
    [
        ["msp", "knn", "k=3", "odin", "temperature=[1, 10]"],
        ["msp, knn k=3, odin temperature=[1, 10]"],
        ["[msp,knn k=3,odin temperature=[1,10]]"],
    ],
)
def test_options_follow_the_name_of_their_detector(oodlib, folders, model_file, typed):
    words = ("audit", folders / "digits", "--model", model_file, "--conditions", "clean", *QUICK)
    done = oodlib(*words, "--detectors", *typed)
    names = {row["detector"] for row in done.rows if row["metric"] == "fpr"}
    assert names == {"msp", "knn k=3", "odin temperature=[1, 10]"}


def test_a_class_with_options_is_named_in_the_command_that_uses_it(oodlib, folders, model_file):
    Path("scaled.py").write_text(OWN_DETECTOR)
    words = ("audit", folders / "digits", "--model", model_file, "--conditions", "clean", *QUICK)
    assert oodlib(*words, "--detectors", "scaled:Scaled", "factor=2").status == 0
    assert "--kind scaled:Scaled" in Path("out/index.html").read_text("utf-8")
    score = ("score", "out/detector.safetensors", folders / "dashes", "--kind", "scaled:Scaled")
    assert oodlib(*score).status == 0


def test_the_halves_are_disjoint_and_keep_recordings_whole():
    samples = data.Samples(torch.rand(60, 2), groups=torch.arange(60) // 5)
    halves = measuring.halves(samples, 1000, 0)
    choosing, reported = halves.choosing, halves.reported
    assert sorted([*choosing, *reported]) == list(range(60)) and len(choosing) == 30
    assert not torch.isin(samples.groups[choosing], samples.groups[reported]).any()


def test_the_clean_results_survive_an_interrupted_attack(oodlib, folders, model_file, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(measuring.Audit, "attacked", interrupt)
    words = ("--ood", folders / "dashes", "--model", model_file, "--conditions", "attacked")
    assert oodlib("audit", folders / "digits", *words, *QUICK).status == 130
    assert set(pd.read_csv("out/results.csv")["condition"]) == {"clean"}
    assert "attacked inputs have not been tested" in Path("out/index.html").read_text("utf-8")


@pytest.mark.usefixtures("factory")
def test_a_foreign_model_gets_its_declared_inputs(oodlib, folders):
    words = ("audit", folders / "digits", "--ood", folders / "dashes", "--conditions", "clean")
    words += ("--model", "my_model:declared", *QUICK)
    assert "may have been set on the model's training data" in oodlib(*words).err
    assert (
        "are in the training data" in oodlib(*words, "--validation", folders / "digits/train").err
    )
    done = oodlib(*words, "--validation", folders / "unseen")
    assert "Warning" not in done.err
    assert next(row["value"] for row in done.rows if row["metric"] == "accuracy") > 0.9

    script = "import my_model, sys; from oodlib import detectors\n"
    script += "d = detectors.load('out/detector.safetensors', my_model.declared())\n"
    script += "print(d.accepts(d.read(sys.argv[1])).sum().item(), len(d.read(sys.argv[2])))"
    files = folders / "unseen", folders / "dashes/0.png"
    assert subprocess.check_output([sys.executable, "-c", script, *files]).split() == [b"115", b"1"]


@pytest.mark.usefixtures("factory")
@pytest.mark.parametrize(
    "words, cause",
    [
        (["--model", "my_model:misordered"], "near chance.*--size.*--mean"),
        (["--model", "my_model:transformer"], "Expected 64.*--size"),
        (["--model", "my_model:absent"], "AttributeError"),
        (["--model", "my_model:bare", "--layers", "body.blok1"], "Did you mean 'body.block1'"),
        (["--detectors", "a-cnn"], "needs a model from oodlib train --outliers"),
        (["--conditions", "atacked"], "Did you mean 'attacked'"),
        (["--epsilon", 8], "at most 1"),
        (["--limit", 0], "--limit"),
        (["--out", "site"], "not from an audit"),
    ],
)
def test_mistakes(oodlib, folders, words, cause):
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    done = oodlib("audit", folders / "digits", "--ood", folders / "dashes", "--out", "out", *words)
    assert done.status == 2 and re.search(cause, done.err.splitlines()[-1])


@pytest.mark.usefixtures("factory")
def test_a_frozen_model_with_a_softmax(oodlib, folders):
    words = ("audit", folders / "digits", "--ood", folders / "dashes", "--model", "my_model:frozen")
    done = oodlib(*words, *QUICK)
    assert {row["condition"] for row in done.rows} == {"clean", "corrupted"}
    assert "no gradient" in done.err and "end in a softmax" in done.err
    assert "Cannot audit odin" in oodlib(*words, *QUICK, "--detectors", "odin").err


@pytest.mark.usefixtures("factory")
def test_data_that_the_model_may_have_seen_is_named(oodlib, folders):
    shutil.copytree(folders / "digits/train", "usual/train")
    shutil.copytree(folders / "digits/test", "usual/val")
    words = ("--ood", folders / "dashes", "--model", "my_model:declared")
    words += ("--conditions", "clean", *QUICK)
    assert "threshold may have been set" in oodlib("audit", "usual", *words).err
    first = Path("out/results.csv").read_bytes()
    assert "in the test data" in oodlib("audit", "usual", "--validation", "usual/val", *words).err
    assert "accuracy and AUROC may come" in oodlib("audit", "usual/train", *words).err
    assert Path("out/earlier-1/results.csv").read_bytes() == first


def test_the_broken_files_of_every_set_are_named_at_once(oodlib):
    broken = ["id/a/1.png", "id/b/2.png", "near/3.png", "far/4.png"]
    for file in map(Path, broken):
        file.parent.mkdir(parents=True)
        file.touch()
    done = oodlib("audit", "id", "--ood", "near", "--ood", "far")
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

"""`audit.run` and `audit.rank`, on models and samples in memory."""

import copy
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from oodlib import audit, data, detectors, models, training

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"conditions": ["clean"], "detectors": ["msp"], "limit": 30}


def points(x, labels=None):
    """Samples at these places on the first axis."""
    x = torch.as_tensor(x, dtype=torch.float32)
    return data.Samples(torch.stack([x, torch.zeros_like(x)], dim=1), labels)


@pytest.fixture
def line():
    """Two classes, at -1 to -50 and at 1 to 50 on a line."""
    x = torch.cat([-torch.arange(1, 51), torch.arange(1, 51)])
    samples = points(x, (x > 0).long())
    return data.Task(samples, samples, samples, "line", 32)


@pytest.fixture
def sign():
    """A model whose logits are -x / 20 and x / 20, so that it is least sure near 0."""
    model = torch.nn.Linear(2, 2, bias=False)
    model.weight.data = torch.tensor([[-0.05, 0], [0.05, 0]])
    return model


def test_an_audit_worked_by_hand(line, sign):
    """The 96th smallest of the 100 scores is that of x = ±3, which accepts 96 of them."""
    ood = {"between": points(np.linspace(0.1, 0.5, 8)), "beyond": points(range(70, 78))}
    report = audit.run(line, sign, ood=ood, **QUICK | {"limit": 50})
    values = report.table.set_index(["ood_set", "metric"])["value"]
    assert values["between"].to_dict() == {"fpr": 0, "auroc": 1}
    assert values["beyond"].to_dict() == {"fpr": 1, "auroc": 0}
    assert list(values[""][["accuracy", "tpr", "choice_fpr"]]) == [1, 0.96, 0.5]
    assert report.detector.accepts(points([-3, 2.9, 3]).inputs).tolist() == [True, False, True]

    report.save("out")
    report.save("out")
    assert Path("out/earlier-1/index.html").exists()
    assert detectors.load("out/detector.safetensors", sign).threshold == report.detector.threshold


def test_a_ranking_worked_by_hand(line, sign):
    """With k = 1, ten outliers beside ten ID points cover a tenth, and ten beside one, 1%."""
    spread = points([x + 0.25 for x in (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)])
    table = audit.rank(line, [points([60] * 10), spread], sign, k=1, by="protectiveness").table
    assert list(table["set"]) == ["Set 2", "Set 1"]
    assert list(table["cr"]) == pytest.approx([0.1, 0.01])
    assert list(table["se"]) == pytest.approx([np.log(2), 0])
    assert table["cd"][0] / table["cd"][1] == pytest.approx(0.25 / 10)


def test_the_trial_prefers_the_set_that_teaches_about_the_others():
    """Two candidates lie around the moons, and one in a heap, which teaches nothing about them."""
    task = data.Task(data.moons(400), data.moons(200, seed=1), data.moons(200, seed=2), "moons", 0)
    model = training.train(models.build("mlp", 2), task.train, epochs=10)
    before = models.logits(model, task.test.inputs)
    ring = data.moon_outliers("surrounding", 240)
    sets = {"heap": data.moon_outliers("collapsed", 120), "ring": ring[:120], "too": ring[120:]}
    ranking = audit.rank(task, sets, model)
    gains = ranking.table.set_index("set")["trial_gain"]
    assert gains.index[-1] == "heap" and gains.is_monotonic_decreasing and gains["ring"] > 0.3
    assert "reject the other candidates" in ranking.advice
    assert torch.equal(models.logits(model, task.test.inputs), before)
    assert "only candidate" in audit.rank(task, {"ring": ring}, model).advice


def test_the_ood_sets_decide_which_trial_wins():
    task = data.Task(data.moons(400), data.moons(200, seed=1), data.moons(200, seed=2), "moons", 0)
    model = training.train(models.build("mlp", 2), task.train, epochs=10)
    ring = data.moon_outliers("surrounding", 400)
    is_left = ring.inputs[:, 0] < ring.inputs[:, 0].median()
    sides = {"left": ring[is_left], "right": ring[~is_left]}
    candidates = {name: side[::2] for name, side in sides.items()}
    for name, side in sides.items():
        ranking = audit.rank(task, candidates, model, ood=side[1::2])
        assert ranking.advice.startswith(f"Train on {name}: a short training")
    with pytest.raises(ValueError, match="--by se runs none"):
        audit.rank(task, candidates, model, ood=ring, by="se")


def test_se_alone_can_recommend_another_set(line, sign):
    """P is 0.02 for the even set. The wide one has less SE, 0.325, but a P of 0.047."""
    even = points([-60] * 5 + [60] * 5)
    wide = points([x + 0.25 for x in (-1, *range(1, 10))])
    usual = audit.rank(line, {"even": even, "wide": wide}, sign, k=1, by="protectiveness")
    by_se = audit.rank(line, {"wide": wide, "even": even}, sign, k=1, by="se")
    assert list(usual.table["set"]) == ["wide", "even"]
    assert list(by_se.table["set"]) == ["even", "wide"]
    assert list(by_se.table["protectiveness"]) == pytest.approx([0.02, 0.0469], abs=1e-4)
    assert by_se.advice.startswith("Train on even: it spreads most evenly")
    with pytest.raises(ValueError, match="Unknown rule 'cr'"):
        audit.rank(line, [even], sign, by="cr")


def test_a_module_gives_what_its_file_gives_the_command(oodlib, folders, classifier, model_file):
    words = ("--model", model_file, "--conditions", "clean", "--detectors", "msp", "--limit", 30)
    done = oodlib("audit", folders / "digits", "--ood", "dashes", "--out", "out", *words, "--json")
    report = audit.run(folders / "digits", classifier, ood="dashes", **QUICK)
    pd.testing.assert_frame_equal(report.table, pd.DataFrame(done.rows), check_exact=True)


def test_the_callers_model_and_random_state_are_left_alone(digits, classifier, capsys):
    model = copy.deepcopy(classifier.body).train()
    weights, random_state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    statistics = {"mean": classifier.mean, "std": classifier.std}
    options = QUICK | {"conditions": ["attacked"], "limit": 2}
    audit.run(digits, model, ood=digits.test_set("dashes")[:4], **statistics, **options)
    assert all(part.training for part in model.modules())
    assert all(weight.requires_grad and weight.grad is None for weight in model.parameters())
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert capsys.readouterr() == ("", "")


def test_a_wrapped_model_is_not_normalised_again(digits, classifier):
    body = copy.deepcopy(classifier.body)
    body.pretrained_cfg = {"mean": [0.5], "std": [0.1]}
    wrapped = models.wrap(body, mean=classifier.mean, std=classifier.std)
    assert audit.run(digits, wrapped, ood="dashes", **QUICK).detector.model is wrapped


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"ood": {"": points([0, 0.5])}}, "an empty name"),
        ({"tpr": 95}, "tpr must be"),
        ({"confidence": 1}, "confidence"),
        ({"ood": torch.zeros(4, 2)}, "a name, a path or a data.Samples"),
        ({"ood": data.Samples(torch.zeros(4, 3))}, r"shape \(3,\), and the task's \(2,\)"),
        ({"validation": data.Samples(torch.zeros(4, 3))}, "another kind of data"),
        ({"size": 64}, "not resized"),
        ({"model": 3}, "model must be"),
        ({"detectors": ["msp", type("msp", (detectors.Energy,), {})]}, "a name of its own"),
        ({"conditions": "attacked"}, "needs --epsilon"),
    ],
)
def test_mistakes(line, sign, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        audit.run(line, **{"model": sign, "ood": points([0, 0.5])} | arguments)


def test_the_users_names_are_shown_as_they_are(digits, folders, model_file):
    shutil.copy(model_file, "robust")
    own = ["other", "odin", "gaussian", "ID", "a\rb"]
    ood = dict.fromkeys(own, folders / "scribbles")
    options = QUICK | {"detectors": [type("greedy", (detectors.Energy,), {}), "odin"]}
    audit.run(replace(digits, name="natural"), "robust", ood=ood, **options).save("out")

    html = Path("out/index.html").read_bytes().decode()
    assert {*own, "greedy", "ODIN"} <= set(re.findall("<th>(.*?)</th>", html))
    assert "OOD audit of natural<" in html and "Model: robust." in html
    assert re.search(r"<figcaption>\d+\.png<br>as \d<br>", html)
    assert set(pd.read_csv("out/results.csv")["ood_set"].dropna()) == set(own)

"""What the thorough profile needs: both resizes, and sets that fail to come."""

from pathlib import Path

import pytest
import torch

from oodlib import data, experiments, models, training
from oodlib.data.named import downloads
from oodlib.experiments import profiles, reproduce
from oodlib.experiments.lab import hardening, pipelines

pytestmark = pytest.mark.usefixtures("warm_store")


@pytest.fixture
def small(tiny):
    """Write the tests' profile with some more lines for one study, and return its name."""

    def write(study, lines):
        text = Path(tiny).read_text("utf-8").replace(f"[{study}]\n", f"[{study}]\n{lines}\n")
        Path("small.toml").write_text(text, "utf-8")
        return "small.toml"

    return write


def test_a_study_can_limit_its_seeds(small):
    jobs = reproduce.plan(small("song", "max_seeds = 1"), [0, 1], ["moons", "attack"], Path(), None)
    planned = [(job.table, job.lab.settings.seed) for job in jobs]
    assert planned == [("moons", 0), ("attack", 0), ("moons", 1)]


def test_a_name_of_both_a_study_and_a_table_means_the_study(monkeypatch):
    monkeypatch.setattr(reproduce.loading, "available", lambda name: True)
    jobs = reproduce.plan("thorough", [0], ["robust"], Path(), None)
    assert {job.lab.study for job in jobs} == {"robust"}
    jobs = reproduce.plan("laptop", [0], ["robust"], Path(), None)
    assert {job.table for job in jobs} == {"robust"}


def test_every_result_of_the_papers_has_a_study_and_table_2_is_the_densenets(monkeypatch):
    monkeypatch.setattr(reproduce.loading, "available", lambda name: True)
    studies = {
        name: {job.lab.study for job in reproduce.plan("thorough", [0], [name], Path(), None)}
        for name in reproduce.RESULTS
    }
    assert studies["song-table2"] == {"densenet", "tuned"}
    assert not studies["song-table1"] & studies["song-table2"]


def test_both_resizes_are_shown_to_one_detector_and_noise_only_once(labs):
    lab = labs["song"].replace(methods="msp", test_sets="surfaces, uniform")
    lab = lab.replace(test_resizes="aliased, antialiased")
    table = experiments.run("detection", lab)
    found = table.query("metric == 'auroc'").set_index(["resize", "ood_set"])["value"]
    assert list(found.index) == [
        ("aliased", "surfaces"),
        ("aliased", "uniform"),
        ("antialiased", "surfaces"),
    ]
    detector = experiments.pipeline(lab, "msp").detector
    id_scores = detector.score(lab.task.test.draw(40).inputs)
    for resize in ("aliased", "antialiased"):
        x = data.load("surfaces", "test", size=28, resize=resize).draw(20).inputs
        wins = (detector.score(x)[:, None] > id_scores).double().mean()
        assert found[resize, "surfaces"] == pytest.approx(float(wins))
    assert not torch.equal(*(sets["surfaces"] for sets in lab.inputs_by_resize().values()))


def test_a_small_candidate_cuts_the_others_only_when_asked(labs):
    lab = labs["abbasi"].replace(outliers="faces, dashes", test_sets=[], judge_sets=[])
    for equal, sizes in [(True, [45, 45]), (False, [45, 60])]:
        candidates = lab.replace(equal_candidates=equal).candidates
        assert [len(splits.train) for splits in candidates.values()] == sizes


def test_a_dead_link_leaves_a_marked_blank(tiny, monkeypatch):
    tried = []

    def dead(name):
        tried.append(name)
        raise ValueError("Could not download it.")

    monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr(downloads, "fetch", dead)
    lab = experiments.configure(
        "abbasi", profile=tiny, outliers="dashes, svhn", test_sets="cifar10"
    )
    with pytest.warns(UserWarning, match="Going on without"):
        table = experiments.run("rejection", lab)
    blanks = table.query("metric == 'missing'")
    assert set(blanks["outliers"] + blanks["ood_set"]) == {"svhn", "cifar10"}
    assert set(table.query("metric == 'accuracy'")["outliers"]) == {"", "dashes"}
    assert tried == ["svhn", "cifar10"]


def test_calibrated_networks_can_stay_fine_tuned_while_a_cnns_start_afresh(labs):
    lab = labs["abbasi"].replace(from_scratch=True, tune_calibrated=True)
    outliers = lab.candidates["dashes"].train
    for objective, start in [(training.Uniform, lab.vanilla()), (training.Dustbin, None)]:
        expected = lab.train(objective(outliers), start=start)
        assert torch.equal(
            lab.retrain(objective(outliers)).body.head.weight, expected.body.head.weight
        )


def test_a_head_learns_by_the_tuning_recipe_but_with_adam_for_muon(labs):
    lab = labs["song"].replace(tuning_steps=2, robust_steps=2)
    robust = pipelines.classifier(lab, "plain", lab.settings.epsilon)
    muon, adam, sgd = (
        hardening._with_head(lab.replace(tuning_recipe=recipe), robust).head[0].weight
        for recipe in ("fastnet-tuning", "resnet20-tuning", "outlier-exposure")
    )
    assert torch.equal(muon, adam)
    assert not torch.equal(sgd, adam)


def test_the_dustbin_can_have_fewer_steps_than_the_classifier(labs):
    lab = labs["song"].replace(robust_steps=3)
    usual, same, fewer = (
        experiments.hardened_system(lab.replace(dustbin_steps=steps), "dustbin-front")
        for steps in (None, 3, 1)
    )
    x = lab.task.test.inputs[:8]
    assert torch.equal(usual.detector.score(x), same.detector.score(x))
    assert not torch.equal(usual.detector.score(x), fewer.detector.score(x))
    assert torch.equal(models.logits(usual.classifier, x), models.logits(fewer.classifier, x))


def test_the_matched_network_is_about_as_accurate_as_the_robust_one(labs):
    lab = labs["song"].replace(epochs=3, robust_steps=30, epsilon=0.4)
    validation = lab.task.validation

    def accuracy(network):
        return (
            (models.logits(network, validation.inputs).argmax(1) == validation.labels)
            .double()
            .mean()
        )

    robust = accuracy(pipelines.classifier(lab, "plain", 0.4))
    assert accuracy(lab.vanilla()) - robust > 0.15
    assert abs(accuracy(pipelines.matched(lab).vanilla()) - robust) < 0.06

    tuned = lab.replace(methods="agnostophobia", tuning_steps=10)
    [robust] = experiments.systems(tuned, training_epsilon=0.4).values()
    [control] = experiments.systems(tuned, controls=True).values()
    assert abs(accuracy(control.classifier) - accuracy(robust.classifier)) < 0.04


def test_validating_on_the_test_split_loses_no_sample_and_shares_none(labs, digits):
    task = labs["song"].replace(validate_on_test=True).task
    assert len(task.train) == len(digits.train) + len(digits.validation)
    held = torch.cat([task.validation.inputs, task.test.inputs])
    assert len(held) == len(held.unique(dim=0)) == len(digits.test)


def test_the_profile_names_no_set_that_would_need_a_stand_in():
    from oodlib.data.named import catalogue

    profile = profiles.load("thorough")
    for study, tasks in profile.studies.items():
        for task in tasks:
            settings = profile.settings(study, {"task": task})
            names = [task, *settings.outliers, *settings.test_sets, *settings.validation_sets]
            assert [name for name in names if catalogue.entry(name).stand_ins] == []

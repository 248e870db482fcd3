import pytest
import torch

from oodlib import attacks, detectors, experiments, metrics, models, training
from oodlib.experiments import beyond, recorded

pytestmark = pytest.mark.usefixtures("warm_store")


def values(table, metric, *keys):
    return table[table["metric"] == metric].set_index(list(keys))["value"]


# Parameters, each with a table that it must change, and a new value.
CHANGES = {
    "seed": ("moons", 1),
    "noise": ("moons", 0.3),
    "outlier_samples": ("moons", 5),
    "outlier_weight": ("moons", 9),
    "epochs": ("protection", 0.5),
    "network": ("protection", "tiny-cnn width=2"),
    "resize": ("protection", "aliased"),
    "task": ("protection", "letters"),
    "outliers": ("protection", "photos"),
    "k": ("protection", 2),
    "standardize": ("protection", False),
    "k_values": ("sensitivity", [3]),
    "test_sets": ("calibration", "scribbles"),
    "from_scratch": ("rejection", True),
    "gap_weight": ("rejection", 3),
    "epsilon": ("fgs", 0.1),
    "judge_sets": ("whitebox", []),
    "composed_samples": ("composition", 7),
    "skip_share": ("composition", 0.6),
    "resize_set": ("roughness", "surfaces"),
    "methods": ("detection", "msp"),
    "validation_sets": ("detection", "uniform"),
    "objectosphere": ("detection", True),
    "objective": ("detection", "oodlib.training:Uniform weight=2"),
    "recipe": ("protection", "mlp"),
    "second_network": ("architecture", "tiny-cnn width=2"),
    "severities": ("corruption", [1, 5]),
    "corruption_samples": ("corruption", 2),
    "steps": ("strength", 30),
    "attack_lambdas": ("strength", [5]),
    "attack_samples": ("attack", 3),
    "attack_sets": ("attack", "faces"),
    "training_steps": ("mixing", 1),
    "training_shares": ("tradeoff", [0]),
    "pool_breadths": ("pools", 3),
    "systems": ("frontier", "head-front"),
    "queries": ("breaking", 200),
}


@pytest.mark.parametrize("parameter", CHANGES)
def test_a_parameter_changes_the_run(parameter, labs):
    name, value = CHANGES[parameter]
    study = {"whitebox": "abbasi", "pools": "predictors"}.get(name)
    lab = labs[study or next(iter(recorded.chapters()[name]))]
    if parameter == "steps":
        lab = lab.replace(steps=1, sweep_samples=20, epsilon=0.5)
    if name == "composition":
        lab = lab.replace(outliers=["photos", "uniform"])
    if parameter == "gap_weight":  # a network that never rejects has no gap to weigh
        lab = lab.replace(tuning_steps=40, outliers=["photos", "dashes"])
    if parameter == "validation_sets":  # a set that is neither always nor never accepted
        lab = lab.replace(test_sets="scribbles")
    if parameter == "attack_sets":  # so that there is a set to leave out
        lab = lab.replace(test_sets=["faces", "surfaces"])
    if lab.study == "song":
        lab = lab.replace(
            methods="agnostophobia" if parameter == "objectosphere" else "mahalanobis"
        )
    changed = experiments.run(name, lab.replace(**{parameter: value}))
    assert not experiments.run(name, lab)[["value", "n"]].equals(changed[["value", "n"]])


def test_each_restart_of_the_longer_attack_has_a_start_of_its_own(labs):
    """A restart changes a table only by luck, so we watch the attack instead."""
    lab, seeds = labs["song"], set()

    def watched(*arguments, **options):
        if (options["steps"], options["epsilon"]) == (5, 0.1):
            seeds.add(options["seed"])
        return attacks.open_world(*arguments, **options)

    system, sets = experiments.pipeline(lab, "msp"), {"faces": lab.test_set("faces").inputs[:2]}
    options = {"epsilon": 0.1, "steps": 1, "restarts": 3, "queries": 2, "resamples": 2}
    beyond.breaking_table(system, [], lab.task.test[:2], sets, attack=watched, **options)
    assert len(seeds) == 3


def test_the_rejection_matrix_is_the_share_in_the_dustbin(labs):
    lab = labs["abbasi"].replace(tuning_steps=40, outliers=["photos", "dashes"])
    table = experiments.run("rejection", lab)
    a_cnn = lab.retrain(training.Dustbin(lab.candidates["photos"].train, **lab.mix))
    rejected = {
        name: (models.logits(a_cnn, s.inputs).argmax(1) == 10).double().mean().item()
        for name, s in lab.test_sets.items()
    }
    assert values(table, "ood_rejection", "outliers", "ood_set")["photos"].to_dict() == rejected
    unseen = values(table, "unseen_ood_rejection", "outliers")["photos"]
    assert unseen == pytest.approx((rejected["dashes"] + rejected["faces"]) / 2) and unseen > 0


class MaxLogit(detectors.Detector):
    def measure(self, logits, features):
        return -logits.amax(1)


def test_a_new_detector_can_be_named_in_any_experiment(labs):
    lab = labs["song"].replace(methods=[MaxLogit])
    for name in ("corruption", "attack", "robust"):
        assert set(experiments.run(name, lab)["detector"]) == {"MaxLogit"}

    def score(samples):
        return -models.logits(lab.vanilla(), samples.inputs).amax(1)

    expected = metrics.fpr_at_tpr(score(lab.task.validation), score(lab.test_sets["faces"]))
    assert values(experiments.run("detection", lab), "fpr", "ood_set")["faces"] == expected


@pytest.mark.parametrize("method", ["odin", "mahalanobis"])
def test_swapping_the_test_sets_changes_no_detector(labs, method, tmp_path, monkeypatch):
    first = experiments.pipeline(labs["song"], method)[0]
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path))
    second = experiments.pipeline(labs["song"].replace(test_sets="scribbles"), method)[0]
    x = labs["song"].task.test.inputs[:9]
    assert first is not second and first.threshold == second.threshold
    assert torch.equal(first.score(x), second.score(x))


def test_a_stand_in_counts_once_and_a_missing_set_leaves_a_blank(labs, monkeypatch, tmp_path):
    from PIL import Image

    monkeypatch.setenv("OODLIB_DATA", str(tmp_path))
    (folder := tmp_path / "intel-scenes" / "sea").mkdir(parents=True)
    for shade in range(30):
        Image.new("L", (9, 9), shade).save(folder / f"{shade}.png")
    lab = labs["abbasi"].replace(outliers=["lsun", "isun", "cifar100", "photos"])
    with pytest.warns(UserWarning, match="no train/test split"):
        table = experiments.run("protection", lab)
    assert lab.stand_ins == {"lsun": "intel-scenes", "isun": "intel-scenes"}
    assert sorted(values(table, "cr", "outliers").index) == ["intel-scenes", "photos"]
    assert list(values(table, "missing", "outliers").index) == ["cifar100"]

"""Preconditions, straddled limits and the choice of records, tried on made-up records."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from oodlib import experiments, metrics, plots
from oodlib.results import records
from oodlib.results.claims.evidence import Check
from oodlib.results.claims.judging import Decision, is_firm

SETS = ["imagenet-objects", "imagenet-sample", "flickr-photos"]


def write(
    detector,
    resize,
    fpr,
    *,
    accuracy=0.94,
    auroc=0.9,
    task="cifar10",
    n=400,
    seed=0,
    study="densenet",
):
    """One part of a detection table."""
    lines = [("", "accuracy", accuracy, accuracy, accuracy)]
    lines += [(name, "fpr", fpr, *metrics.rate_interval(fpr, n)) for name in SETS]
    lines += [(name, "auroc", auroc, auroc, auroc) for name in SETS]
    table = pd.DataFrame(lines, columns=["ood_set", "metric", "value", "low", "high"])
    about = {
        "experiment": "detection",
        "study": study,
        "profile": "thorough",
        "task": task,
        "settings": {"seed": seed, "network": f"densenet100-{task}"},
        "stand_ins": {},
        "data": dict.fromkeys(SETS, ["a hash"]),
        "hardware": {"device": "cpu"},
    }
    path = Path(f"results/thorough/detection-{study}-{task}-seed{seed}-{detector}-{resize}.csv")
    records.write(path, table.assign(task=task, seed=seed, detector=detector, resize=resize), about)


def finding(claim):
    found = experiments.verdicts("results/thorough", chapter="six_detectors")
    [one] = [finding for finding in found if finding.claim == claim]
    return one


@pytest.mark.parametrize("mahalanobis, outcome", [(0.05, "agrees"), (0.4, "disagrees")])
@pytest.mark.parametrize(
    "resize, accuracy, lack",
    [("aliased", 0.94, ""), ("aliased", 0.9, "accuracy is 90.0%"), ("antialiased", 0.94, "unlike")],
)
def test_a_precondition_holds_back_agreements_and_disagreements_alike(
    mahalanobis, outcome, resize, accuracy, lack
):
    write("mahalanobis", resize, mahalanobis, accuracy=accuracy)
    write("odin", resize, 0.2)
    s2 = finding("S2")
    assert (s2.outcome, s2.verdict) == (outcome, "inconclusive" if lack else outcome)
    assert lack in s2.reason and lack in plots.claims([s2])


@pytest.mark.parametrize("n, verdict", [(100, "inconclusive"), (10_000, "agrees")])
def test_one_run_is_judged_by_its_interval(n, verdict):
    write("mahalanobis", "aliased", 0.17, n=n)
    write("odin", "aliased", 0.2, n=n)
    s2 = finding("S2")
    [(low, high)] = s2.spreads
    error = (
        100 * ((0.17 * 0.83 + 0.2 * 0.8) / (2 * n)) ** 0.5
    )  # of a difference of two means of two
    assert s2.verdict == verdict and (high - low) / 2 == pytest.approx(1.96 * error, rel=0.25)


def test_an_agreement_needs_every_check_firm_and_a_disagreement_only_one():
    holds, fails = Check("a", 5, "≥", 3), Check("b", 1, "≥", 3)
    assert is_firm(Decision("agrees", [holds, holds]), [(4, 6), (3, 9)])
    assert not is_firm(Decision("agrees", [holds, holds]), [(4, 6), (2, 9)])
    assert is_firm(Decision("disagrees", [holds, fails]), [(2, 9), (0, 2)])
    assert not is_firm(Decision("disagrees", [holds, fails]), [(4, 6), (0, 3)])


def test_tables_are_judged_aliased_and_nothing_plays_internet_photos():
    write("mahalanobis", "aliased", 0.05)
    write("odin", "aliased", 0.2)
    write("mahalanobis", "antialiased", 0.75)
    write("odin", "antialiased", 0.4)
    s2, s3 = finding("S2"), finding("S3")
    assert s2.checks[0].value == pytest.approx(5 - 20)
    assert s2.stand_ins["voc12"] == "imagenet-objects"
    assert s3.verdict == "not tested" and "about Internet Photos" in s3.reason


@pytest.mark.parametrize("fpr, outcome", [(0, "agrees"), (0.6, "disagrees")])
@pytest.mark.parametrize(
    "seeds, from_scratch, lack", [(3, True, ""), (2, True, "three seeds"), (3, False, "fine-tuned")]
)
def test_noise_needs_three_seeds_from_scratch(fpr, outcome, seeds, from_scratch, lack):
    names = ["agnostophobia", "mahalanobis", "autoencoder", "outlier-exposure"]
    cells = [("", "accuracy", 0.94), ("gaussian-narrow", "fpr", 0), ("uniform", "fpr", fpr)]
    lines = [(name, *cell) for name in names for cell in cells]
    table = pd.DataFrame(lines, columns=["detector", "ood_set", "metric", "value"])
    about = {"experiment": "detection", "study": "song", "task": "cifar10", "stand_ins": {}}
    about |= {"data": {}, "hardware": {"device": "cpu"}}
    for seed in range(seeds):
        settings = {"seed": seed, "from_scratch": from_scratch, "tuning_steps": 1000}
        path = Path(f"results/thorough/detection-cifar10-seed{seed}.csv")
        records.write(path, table.assign(seed=seed), about | {"settings": settings})
    s4 = finding("S4")
    assert (s4.outcome, s4.verdict) == (outcome, "inconclusive" if lack else outcome)
    assert lack in s4.reason


def test_the_harder_task_is_compared_with_its_own_twin():
    for detector in ("odin", "mahalanobis"):
        write(detector, "aliased", 0.3, study="song")
        write(detector, "aliased", 0.1, study="harder")
        write(detector, "aliased", 0.5, study="harder", task="tiny-imagenet", accuracy=0.7)
    s6 = finding("S6")
    assert (s6.task, s6.verdict) == ("tiny-imagenet", "agrees")
    assert [check.value for check in s6.checks] == pytest.approx([40, 40])


def test_a_detector_that_is_worse_than_chance_says_nothing_about_the_harder_task():
    for detector, auroc in (("odin", 0.9), ("mahalanobis", 0.07)):
        write(detector, "aliased", 0.1, study="harder")
        write(detector, "aliased", 0.99, study="harder", task="tiny-imagenet", auroc=auroc)
    s6 = finding("S6")
    assert (s6.outcome, s6.verdict) == ("agrees", "inconclusive")
    assert "AUROC on the harder task is 7.0%" in s6.reason


def test_a_readers_records_take_the_place_of_the_books(oodlib):
    write("mahalanobis", "aliased", 0.05)
    write("odin", "aliased", 0.2)
    rows = {row["claim"]: row["verdict"] for row in oodlib("claims", "--json").rows}
    assert (rows["S2"], rows["S1"]) == ("agrees", "not tested")


def test_a_seed_counts_only_once_it_has_every_part_that_the_claim_reads():
    for seed in (0, 1):
        write("mahalanobis", "aliased", 0.05, seed=seed)
        write("odin", "aliased", 0.2, seed=seed)
    write("mahalanobis", "aliased", 0.11, seed=2)
    s2 = finding("S2")
    assert (s2.seeds, s2.agreeing, s2.checks[0].value) == (2, 2, pytest.approx(5 - 20))
    write("odin", "aliased", 0.2, seed=2)
    s2 = finding("S2")
    assert (s2.seeds, s2.agreeing, s2.checks[0].value) == (3, 3, pytest.approx(7 - 20))


@pytest.mark.parametrize(
    "change, reason",
    [
        ({}, ""),
        ({"settings": {"seed": 0, "network": "vgg16"}}, "differ in network"),
        ({"data": dict.fromkeys(SETS, ["another hash"])}, "differ in the data of flickr-photos"),
    ],
)
def test_a_claim_does_not_join_experiments_on_other_networks_or_data(change, reason):
    """S8 reads the corruptions, and its preconditions read the clean table."""
    write("mahalanobis", "aliased", 0.05)
    [clean] = records.in_folder(Path("results/thorough"))
    about = clean.provenance | {"settings": {"seed": 0, "network": "densenet100-cifar10"}}
    records.write(next(Path("results/thorough").glob("*.csv")), clean.table, about)
    rates = {"clean": 0.05, "geometric": 0.5, "blurring": 0.5}
    lines = [(name, group, rate) for name in SETS for group, rate in rates.items()]
    table = pd.DataFrame(lines, columns=["ood_set", "group", "value"])
    records.write(
        Path("results/thorough/corruption-densenet-cifar10-seed0.csv"),
        table.assign(seed=0, detector="mahalanobis", metric="group_fpr"),
        about | {"experiment": "corruption"} | change,
    )
    found = experiments.verdicts("results/thorough", chapter="corrupted_inputs")
    [s8] = [finding for finding in found if finding.claim == "S8"]
    assert (s8.outcome, s8.verdict) == ("agrees", "inconclusive" if reason else "agrees")
    assert reason in s8.reason


def test_a_ranking_waits_for_all_of_its_parts():
    def write_part(name, cr):
        lines = [(name, "protectiveness", cr), (name, "cd", 1)]
        table = pd.DataFrame(lines, columns=["outliers", "metric", "value"])
        about = {"experiment": "protection", "study": "abbasi", "task": "cifar10", "part": name}
        about |= {"parts": ["cifar100-disjoint", "svhn", "lsun"], "settings": {"seed": 0}}
        about |= {"stand_ins": {}, "data": {}, "hardware": {"device": "cpu"}}
        path = Path(f"mine/protection-cifar10-seed0-{name}.csv")
        records.write(path, table.assign(seed=0), about)
        found = experiments.verdicts("mine", chapter="protection_metrics")
        return next(f.outcome for f in found if (f.claim, f.task) == ("A2", "cifar10"))

    write_part("cifar100-disjoint", 0.3)
    assert write_part("svhn", 0.1) == "not tested"
    assert write_part("lsun", 0.5) == "disagrees"


def test_the_densenet_stands_beside_table_2_with_a_source_for_each_resize():
    write("odin", "aliased", 0.2)
    write("odin", "antialiased", 0.4)
    table = experiments.against_paper("architecture")
    yours = table[table["source"].str.startswith("Yours")]
    assert yours.query("metric == 'fpr'").groupby("source")["value"].max().to_dict() == {
        "Yours (thorough, DenseNet, aliased)": 0.2,
        "Yours (thorough, DenseNet, antialiased)": 0.4,
    }
    assert "voc12>imagenet-objects" in yours["note"].iloc[0]
    assert not experiments.against_paper("detection")["source"].str.contains("DenseNet").any()


def test_a_whole_record_with_both_resizes_is_judged_and_shown_as_its_parts_are():
    for detector, fpr in (("mahalanobis", 0.05), ("odin", 0.2)):
        write(detector, "aliased", fpr)
        write(detector, "antialiased", fpr + 0.5)
    in_parts = finding("S2")
    parts = records.in_folder(Path("results/thorough"))
    whole = pd.concat([part.table for part in parts]).assign(profile="thorough", network="dense")
    shutil.rmtree("results")
    path = Path("results/thorough/detection-densenet-cifar10-seed0.csv")
    records.write(path, whole, parts[0].provenance)

    assert in_parts.verdict == "agrees" and repr(finding("S2")) == repr(in_parts)
    shown = experiments.against_paper("detection", study="densenet").query("source != 'Paper'")
    yours = shown[shown["source"].str.startswith("Yours") & (shown["metric"] == "fpr")]
    assert yours.groupby("source")["value"].min().to_dict() == {
        "Yours (thorough, DenseNet, aliased)": 0.05,
        "Yours (thorough, DenseNet, antialiased)": 0.55,
    }


@pytest.mark.parametrize(
    "section, named", [("own_code", "the code of mine.py"), ("parameters", "mine.py")]
)
def test_seeds_that_ran_other_code_or_parameters_of_the_readers_are_not_pooled(section, named):
    for seed in (0, 1):
        write("mahalanobis", "aliased", 0.05, seed=seed)
    for record in records.in_folder(Path("results/thorough")):
        about = record.provenance | {section: {"mine.py": record.seed}}
        records.write(record.path, record.table, about)
    with pytest.raises(ValueError, match=f"differ in {named},"):
        finding("S2")


@pytest.mark.parametrize(
    "name, studies",
    [
        ("moons", {"", "moons"}),
        ("protection", {"", "abbasi"}),
        ("pools", {"predictors"}),
        ("learnt-resize", {"resize"}),
        ("tuning", {"song", "densenet"}),
    ],
)
def test_a_table_is_shown_for_its_usual_study(name, studies):
    assert set(experiments.against_paper(name)["study"]) == studies


def test_our_records_of_a_study_leave_out_the_papers_the_readers_and_other_studies():
    write("odin", "aliased", 0.123)
    found = experiments.ours("detection", "densenet")
    assert set(found["study"]) == {"densenet"} and found["source"].str.startswith("Ours").all()
    with pytest.raises(ValueError, match="no record of the table moons in the study song"):
        experiments.ours("moons", "song")

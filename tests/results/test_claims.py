"""Each criterion on the papers' own numbers, and each check on numbers that must fail it."""

import json
import re
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from oodlib import experiments, plots
from oodlib.results import comparison, published, records
from oodlib.results.claims import CLAIMS, preconditions, song
from oodlib.results.claims.evidence import Evidence
from oodlib.results.claims.judging import Decision, as_columns, decide, paper_table

# What the papers' numbers give, worked out from their tables apart from this code.
PUBLISHED = {
    ("A1", "moons"): [4, 1, 99.2],
    ("A6", "svhn"): [0, 52.7],
    ("A6", "cifar10"): [0, 63.7],
    ("A6", "urbansound8k"): [0, 29.3],
    ("A7", "svhn"): [100, 3.0],
    ("A7", "cifar10"): [100, 0.9],
    ("A8", "cifar10"): [2.67, -2.98],
    ("A8", "urbansound8k"): [4.14, -7.88],
    ("A9", "cifar10"): [0, 26.13 - 75.04, 93.03 - 86.38],
    ("A10", "cifar10"): [0.3, 82.8, 89],
    ("S2", "cifar10"): [9.1 - 21.3],
    ("S3", "cifar10"): [76.5 - 9.1],
    ("S5", "cifar10"): [99.5],
    ("S6", "tiny-imagenet"): [63.5, 36.2],
    ("S10", "cifar10"): [6],
    ("S12", "cifar10"): [43, 34.95],
    ("S13", "cifar10"): [4],
    ("S14", "tiny-imagenet"): [2.2, 10.5],
}
NO_NUMBERS = {"A5", "A12", "S7", "S8", "S9", "S15"}  # the papers give too few for a verdict


def evidence_of(tables, task, stand_ins=None):
    return Evidence(lambda name: as_columns(tables.get(name, {})), task, stand_ins or {})


def made_up(columns, rows):
    table = pd.DataFrame(rows, columns=[*columns.split(), "metric", "value"])
    return table.assign(paper_task="cifar10", seed=0)


@pytest.fixture(scope="module")
def tables():
    """The papers' numbers, and where they give none, made-up ones that say what they say."""
    sets = song.SEMANTIC
    pair = song.PAIR
    groups = {"clean": 0.1, "geometric": 0.5, "blurring": 0.5, "noise": 0.05}
    changes = {"fog": 0.2, "shot_noise": -0.1}
    by_k = product(enumerate("abcde"), (2, 4, 8, 16, 32, 64), ("cr", "cd"))
    criteria = {
        "cifar100-disjoint": 0.1,
        "tiny-imagenet": 0.2,
        "lsun": 0.3,
        "isun": 0.4,
        "svhn": 0.5,
    }
    corruption = [(d, s, g, "", "group_fpr", groups[g]) for d, s, g in product(pair, sets, groups)]
    corruption += [(d, s, "noise", "", "group_fpr_change", -0.05) for d, s in product(pair, sets)]
    corruption += [
        (d, s, "", c, "fpr_change", changes[c]) for d, s, c in product(pair, sets, changes)
    ]
    criterion = made_up("outliers", [(name, "criterion", v) for name, v in criteria.items()])
    papers = {name: published.on_every_task(name) for name in published.READERS}
    return papers | {
        "sensitivity": made_up("outliers k", [(n, k, m, (i + k) / 99) for (i, n), k, m in by_k]),
        "rejection": pd.concat([papers["rejection"], criterion]),
        "corruption": made_up("detector ood_set group corruption", corruption),
        "mixing": made_up(
            "training", [("natural", "separability", 0.9), ("robust", "separability", 0.8)]
        ),
    }


def test_the_claims_are_the_27():
    assert list(CLAIMS) == [f"A{n}" for n in range(1, 13)] + [f"S{n}" for n in range(1, 16)]


@pytest.mark.parametrize("name", CLAIMS)
def test_the_papers_meet_their_own_criteria(name, tables):
    for task in CLAIMS[name].tasks:
        decision = decide(CLAIMS[name], Evidence(paper_table, task))
        assert decision.verdict == ("not tested" if name in NO_NUMBERS else "agrees")
        if (name, task) in PUBLISHED:
            values = [check.value for check in decision.checks]
            assert values == pytest.approx(PUBLISHED[name, task], abs=0.11)
    if name in NO_NUMBERS:
        assert decide(CLAIMS[name], evidence_of(tables, "cifar10")).verdict == "agrees"


MOST, LEAST = "outliers == 'cifar100-disjoint'", "outliers == 'svhn'"
NOISE, ODIN, MAHA = "outliers == 'gaussian'", "detector == 'odin'", "detector == 'mahalanobis'"
ROBUST = "training == 'robust'"
# For each check of each claim, in order: the experiment, metric and rows to change, and the value.
SPOILERS = {
    "A1": [
        ("moons", "probes_rejected", "outliers == 'surrounding'", 3),
        ("moons", "probes_rejected", "outliers == 'collapsed'", 3),
        ("moons", "probe_confidence", "outliers == ''", 0.89),
    ],
    "A2": [("protection", "cr", "outliers == 'tiny-imagenet'", 0.9)],
    "A3": [("protection", "cr", "outliers == 'lsun'", 0.001)],
    "A4": [("protection", "se", NOISE, 2), ("protection", "cr", NOISE, 0.2)],
    "A5": [("sensitivity", metric, "outliers == 'a' and k == 64", 1) for metric in ("cr", "cd")],
    "A6": [
        ("rejection", "ood_rejection", "outliers == 'lsun'", 0.88),
        ("rejection", "mean_ood_rejection", LEAST, 0.66),
    ],
    "A7": [
        ("rejection", "ood_rejection", f"{NOISE} and ood_set == 'gaussian'", 0.94),
        ("rejection", "ood_rejection", f"{NOISE} and ood_set != 'gaussian'", 0.11),
    ],
    "A8": [("rejection", "accuracy", MOST, 0.8), ("rejection", "error", MOST, 0.12)],
    "A9": [
        ("calibration", "unseen_fpr", "outliers == 'lsun'", 0.24),
        ("calibration", "unseen_fpr", LEAST, 0.25),
        ("calibration", "unseen_auroc", LEAST, 0.94),
    ],
    "A10": [
        ("fgs", "error", "series == 'most' and alpha > 0.095", 0.11),
        ("fgs", "error", "series == 'vanilla'", 0.49),
        ("fgs", "error", "series == 'least'", 0.49),
    ],
    "A11": [
        ("fgs", "cd", "series == 'fgs' and 0.015 < alpha < 0.035", 9),
        ("fgs", "cd", "series == 'most-protective'", 1),
        ("fgs", "cd", "series == 'most-protective'", 9),
    ],
    "A12": [
        ("rejection", "mean_ood_rejection", LEAST, 1),
        ("rejection", "criterion", "outliers == 'lsun'", 0),
    ],
    "S1": [("detection", "fpr", ODIN, 0.6)],
    "S2": [("detection", "fpr", ODIN, 0.05)],
    "S3": [("detection", "fpr", f"{MAHA} and ood_set == 'internet-photos'", 0.38)],
    "S4": [("detection", "fpr", "detector == 'autoencoder' and ood_set == 'uniform'", 0.06)],
    "S5": [("detection architecture", "fpr", "value >= 0", 0.5)],
    "S6": [("detection", "fpr", f"{d} and task == 'tiny-imagenet'", 0.3) for d in (ODIN, MAHA)],
    "S7": [
        ("corruption", "fpr_change", f"{d} and corruption == '{name}'", value)
        for d in (ODIN, MAHA)
        for name, value in (("fog", 0.04), ("shot_noise", -0.04))
    ],
    "S8": [("corruption", "group_fpr", f"group == '{g}'", 0.19) for g in ("geometric", "blurring")],
    "S9": [("corruption", "group_fpr_change", "group == 'noise'", 0)],
    "S10": [("attack", "ow_tsr", f"({ODIN} or {MAHA}) and ood_set == 'voc12'", 0.79)],
    "S11": [
        ("attack", "attacked_fpr", f"detector == '{name}' and ood_set == 'uniform'", 0.06)
        for name in ("mahalanobis", "autoencoder")
    ],
    "S12": [("robust-attack", metric, ODIN, 0.95) for metric in ("ow_tsr", "attacked_fpr")],
    "S13": [("robust", "fpr", f"{ROBUST} and ({ODIN} or {MAHA})", 0.2)],
    "S14": [("robust", "fpr", f"{ROBUST} and {d}", 0.5) for d in (ODIN, MAHA)],
    "S15": [("mixing", "separability", ROBUST, 0.9)],
}


def changed(tables, names, metric, rows, value):
    def spoil(table):
        table = table.reset_index(drop=True)
        return table.assign(
            value=table["value"].mask(table.eval(rows) & (table["metric"] == metric), value)
        )

    return tables | {name: spoil(tables[name]) for name in names.split()}


@pytest.mark.parametrize("name", CLAIMS)
def test_each_check_can_fail_by_itself(name, tables):
    task = "cifar10" if "cifar10" in CLAIMS[name].tasks else CLAIMS[name].tasks[0]
    for place, spoiler in enumerate(SPOILERS[name]):
        decision = decide(CLAIMS[name], evidence_of(changed(tables, *spoiler), task))
        assert decision.verdict == "disagrees"
        only_this_fails = [other != place for other in range(len(SPOILERS[name]))]
        assert [check.holds for check in decision.checks] == only_this_fails


def test_the_mean_over_seeds_decides_and_their_range_can_explain_a_move(tables):
    def with_seeds(name, rows, *values):
        parts = [changed(tables, name, "fpr", rows, value)[name] for value in values]
        return {name: pd.concat([part.assign(seed=seed) for seed, part in enumerate(parts)])}

    def verdict(claim, more):
        return decide(CLAIMS[claim], evidence_of(tables | more, "cifar10")).verdict

    noise = f"{MAHA} and ood_set == 'uniform'"
    assert verdict("S4", with_seeds("detection", noise, 0, 0, 0.15)) == "agrees"
    assert verdict("S4", with_seeds("detection", noise, 0, 0, 0.16)) == "disagrees"
    steady = with_seeds("detection", "value >= 0", 0.1, 0.1)
    assert verdict("S5", steady | with_seeds("architecture", "value >= 0", 0.3, 0.4)) == "agrees"
    assert verdict("S5", steady | with_seeds("architecture", "value >= 0", 0.2, 0.5)) == "disagrees"


def test_a_stand_in_counts_except_for_the_authors_own_photographs(tables):
    stand_ins = {"internet-photos": "flickr-photos"}
    swapped = {"detection": tables["detection"].replace({"ood_set": stand_ins})}
    evidence = evidence_of(swapped, "cifar10", stand_ins)
    assert decide(CLAIMS["S1"], evidence).verdict == "agrees"
    assert decide(CLAIMS["S3"], evidence).verdict == "not tested"
    assert decide(CLAIMS["S1"], evidence_of(swapped, "cifar10")) == Decision(
        "not tested", reason="the records have nothing on internet-photos"
    )


@pytest.mark.parametrize("claim, task", [("A3", "cifar10"), ("A2", "svhn"), ("A3", "svhn")])
def test_a_claim_about_svhn_is_not_tested_on_traffic_signs(claim, task, tables):
    stand_ins = {"svhn": "gtsrb10"}
    swapped = {"protection": tables["protection"].replace({"outliers": stand_ins})}
    decision = decide(CLAIMS[claim], evidence_of(swapped, task, stand_ins))
    assert decision.verdict == "not tested" and "about SVHN" in decision.reason


@pytest.mark.parametrize("shortfall, lacks", [(0, False), (0.01, True)])
@pytest.mark.parametrize("detector", ["mahalanobis", "autoencoder"])
def test_the_attack_must_gain_as_much_as_the_papers(detector, shortfall, lacks, tables):
    clean = tables["detection"].query("metric == 'fpr'").assign(metric="clean_fpr")
    clean["value"] += shortfall * (clean["detector"] == detector)
    evidence = evidence_of({"attack": pd.concat([tables["attack"], clean])}, "cifar10")
    assert bool(preconditions.an_attack_that_works(evidence)) == lacks


@pytest.mark.parametrize("robust_fpr, verdict", [(0.5, "agrees"), (0.9, "disagrees")])
def test_s12_reads_the_fpr_without_a_fallback(robust_fpr, verdict, tables):
    def with_both(name, value):
        table = changed(tables, name, "attacked_fpr", "value >= 0", 1)[name]
        fpr = table.query("metric == 'attacked_fpr'")
        return {name: pd.concat([table, fpr.assign(metric="perturbed_fpr", value=value)])}

    natural, robust = with_both("attack", 1), with_both("robust-attack", robust_fpr)
    recorded = evidence_of(natural | robust, "cifar10")
    assert decide(CLAIMS["S12"], recorded).verdict == verdict
    assert not preconditions.an_attack_without_fallback(recorded)
    half = evidence_of(tables | natural, "cifar10")
    assert "recorded again" in preconditions.an_attack_without_fallback(half)


@pytest.mark.parametrize("id_cd, lacks", [(1.9, False), (2.1, True)])
def test_cd_counts_only_where_id_images_are_nearer_than_outliers(id_cd, lacks):
    rows = [("fgs", 0, "cd", id_cd), ("fgs", 0.1, "cd", 9), ("most-protective", 0, "cd", 2)]
    evidence = evidence_of({"fgs": made_up("series alpha", rows)}, "cifar10")
    assert bool(preconditions.id_data_nearer_than_outliers(evidence)) == lacks


@pytest.mark.parametrize("resize, lacks", [("antialiased", False), ("aliased", True)])
def test_fgs_counts_only_against_outliers_that_we_did_not_alias(resize, lacks, tables):
    evidence = evidence_of({"rejection": tables["rejection"].assign(resize=resize)}, "cifar10")
    assert bool(preconditions.outliers_without_aliasing(evidence)) == lacks


def test_every_control_of_s13_must_match_its_robust_network():
    cells = product(("robust", "matched"), song.WITH_CLASSIFIER)
    table = {"robust": made_up("training detector", [(*cell, "accuracy", 0.72) for cell in cells])}
    *_, precondition = CLAIMS["S13"].preconditions
    assert not precondition(evidence_of(table, "cifar10"))
    control = "training == 'matched' and detector == 'agnostophobia'"
    unmatched = changed(table, "robust", "accuracy", control, 0.8)
    assert "80.0% accurate" in precondition(evidence_of(unmatched, "cifar10"))


def test_the_readme_has_the_tally_of_our_records_which_need_no_data(oodlib, root):
    done = oodlib("claims")
    tally = re.search(r"Of 27 claims, [^.]*\.", done.err)[0]
    assert tally in " ".join((root / "README.md").read_text("utf-8").split())
    assert "GTSRB-10 stands in for SVHN" in done.err


def test_internet_photos_are_the_antialiased_ones_under_corruption(tables):
    aliased = tables["corruption"].assign(resize="aliased")
    antialiased = aliased.assign(resize="antialiased", value=aliased["value"] - 0.4)
    evidence = evidence_of({"corruption": pd.concat([aliased, antialiased])}, "cifar10")
    [noise] = decide(CLAIMS["S9"], evidence).checks
    assert noise.value == pytest.approx((3 * -5 - 45) / 4)
    rise, fall, *_ = decide(CLAIMS["S7"], evidence).checks
    assert (rise.value, fall.value) == pytest.approx((20, 50))


def write_fgs(seed, most, *, error, level):
    """A record in which the best A-CNN errs at this rate, and its set's CD is `level`."""
    lines = []
    for alpha in (1, 2, 3, 4):
        lines += [
            ("vanilla", "", alpha, "error", 0.9),
            ("least", "svhn", alpha, "error", 0.8),
            ("most", most, alpha, "error", error),
            ("fgs", "", alpha, "cd", alpha),
            ("most-protective", most, alpha, "cd", level),
        ]
    table = pd.DataFrame(lines, columns=["series", "outliers", "alpha", "metric", "value"])
    about = {
        "experiment": "fgs",
        "study": "abbasi",
        "task": "cifar10",
        "settings": {"seed": seed},
        "stand_ins": {},
        "data": {},
        "hardware": {"device": "cpu"},
    }
    path = Path("results", "mine", f"fgs-cifar10-seed{seed}.csv")
    path.parent.mkdir(parents=True, exist_ok=True)
    records.write(path, table.assign(task="cifar10", seed=seed), about)


def fgs_findings():
    findings = experiments.verdicts("results/mine", chapter="fgs_adversaries")
    return [finding for finding in findings if finding.task == "cifar10"]


def test_seeds_that_chose_the_same_sets_are_averaged():
    write_fgs(0, "lsun", error=0.02, level=2)
    write_fgs(1, "lsun", error=0.18, level=5)
    write_fgs(2, "lsun", error=0.04, level=2)
    a10, a11 = fgs_findings()
    assert [check.value for check in a10.checks] == pytest.approx([8, 90, 80])
    assert [check.value for check in a11.checks] == pytest.approx([1, 1 - 3, 4 - 3])
    assert (a10.outcome, a11.outcome) == ("agrees", "agrees")
    assert "judged apart" not in plots.claims([a10, a11])


def test_seeds_that_chose_different_sets_are_judged_apart_and_named(oodlib):
    write_fgs(0, "lsun", error=0.02, level=2)
    write_fgs(1, "isun", error=0.18, level=5)
    write_fgs(2, "lsun", error=0.04, level=2)
    a10, a11 = fgs_findings()
    assert [check.value for check in a10.checks] == pytest.approx([3, 90, 80, 18, 90, 80])
    assert [check.value for check in a11.checks] == pytest.approx([1, -1, 2, 1, -4, -1])
    assert (a10.outcome, a11.outcome) == ("disagrees", "disagrees")
    assert a10.spreads[0] == pytest.approx((2, 4))
    assert a10.spreads[3] == pytest.approx((18, 18))
    assert a10.paper == pytest.approx([0.3, 82.8, 89] * 2)
    assert (a10.agreeing, a10.seeds) == (2, 3)

    page = plots.claims([a10])
    assert "(seeds 0 and 2, with LSUN as most protective" in page
    assert "(seed 1, with iSUN as most protective" in page
    assert "seed 1, with iSUN" in oodlib("claims", "--profile", "mine", "--json").out
    assert "judged apart" in oodlib("claims", "--profile", "mine").out


def test_different_sets_agree_if_each_does():
    write_fgs(0, "lsun", error=0.02, level=2)
    write_fgs(1, "isun", error=0.09, level=3)
    assert [finding.outcome for finding in fgs_findings()] == ["agrees", "agrees"]


@pytest.mark.parametrize(
    "section, change, named",
    [
        ("settings", {"k": 99}, "k"),
        ("data", {"cifar10": ["another hash"]}, "the data of cifar10"),
        ("stand_ins", {"lsun": "photos"}, "stand_ins"),
        ("hardware", {"device": "cuda"}, "the device"),
    ],
)
def test_unlike_seeds_are_refused(section, change, named, oodlib):
    folder = Path("elsewhere", "thorough")
    folder.mkdir(parents=True)
    for file in (comparison.our_folder() / "thorough").glob("protection-cifar10-seed*"):
        shutil.copy(file, folder)
    path = folder / "protection-cifar10-seed2.json"
    about = json.loads(path.read_text())
    about[section] |= change
    path.write_text(json.dumps(about))
    done = oodlib("claims", "--results", "elsewhere")
    assert done.status == 2
    assert f"protection on cifar10 (seeds 0 and 2) differ in {named}," in done.err


def test_a_profile_without_records(oodlib, tiny):
    done = oodlib("claims", "--profile", tiny, "--json")
    assert {row["verdict"] for row in done.rows} == {"not tested"}
    assert "no records yet" in done.err
    assert "Did you mean 'laptop'" in oodlib("claims", "--profile", "lapto").err
    assert "There are no records in" in oodlib("claims", "--results", "nowhere").err


def test_a_readers_own_records_get_verdicts_of_their_own(oodlib, tiny):
    oodlib("reproduce", "--profile", tiny, "--only", "moons", "--seeds", 2)
    [folder] = experiments.own_records()
    first, *others = experiments.verdicts(folder)
    assert first.seeds == 2
    assert {finding.verdict for finding in others} == {"not tested"}
    values = [
        record.table.query("metric == 'probe_confidence'")["value"].iloc[0]
        for record in records.in_folder(folder)
    ]
    assert first.spreads[2] == pytest.approx((100 * min(values), 100 * max(values)))
    assert first.checks[2].value == pytest.approx(50 * sum(values))
    assert "provisional" in plots.claims([replace(first, verdict="agrees")])
    assert "26 could not" in plots.tally([first, *others])


@pytest.mark.parametrize("accuracy, lack", [(0.87, ""), (0.8, "is 80.0%"), (0.99, "too easy")])
def test_a_study_with_no_a_cnns_can_still_show_its_networks_accuracy(accuracy, lack):
    evidence = evidence_of({"accuracy": made_up("", [("accuracy", accuracy)])}, "cifar10")
    found = preconditions.a_task_like_the_papers(evidence)
    assert lack in found and bool(found) == bool(lack)

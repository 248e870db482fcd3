"""A verdict's row, picture and figures never contradict one another."""

import math
import re
from dataclasses import replace

import pytest

from oodlib import plots
from oodlib.plots import verdict_pictures, verdict_rows
from oodlib.results.claims import wording
from oodlib.results.claims.evidence import Check
from oodlib.results.claims.judging import Finding


def finding(*checks, spreads=None, paper=None, task="cifar10"):
    return Finding(
        claim="S4",
        task=task,
        verdict="agrees",
        outcome="agrees",
        profile="laptop",
        checks=checks,
        spreads=spreads or [(check.value, check.value) for check in checks],
        paper=paper or [math.nan] * len(checks),
        seeds=3,
        agreeing=3,
        stand_ins={},
        reason="",
    )


def dot(picture):
    return float(re.search(r'class="ours" cx="([\d.]+)"', picture)[1])


@pytest.mark.parametrize(
    "value, relation, shown",
    [(0.04, ">", "0.04"), (-0.004, "<", "−0.004"), (0.04, "≤", "0.04"), (0.04, "≥", "0.0")],
)
def test_rounding_never_carries_a_value_across_its_limit(value, relation, shown):
    [text] = wording.figures(finding(Check("m", value, relation, 0)))
    assert text["ours"] == shown


@pytest.mark.parametrize(
    "value, relation, holds",
    [(9, "≥", True), (9, "≤", False), (1, "<", True), (5, "≤", True), (5, "<", False)],
)
def test_the_dot_is_in_the_shaded_half_exactly_when_the_check_holds(value, relation, holds):
    x = dot(verdict_pictures.picture(finding(Check("m", value, relation, 5))))
    assert 0 < x < verdict_pictures.WIDTH
    assert x > 73 if holds else x < 67


def test_the_paper_and_our_interval_share_the_dots_scale():
    picture = verdict_pictures.picture(
        finding(Check("m", 30, "≥", 20), spreads=[(25, 35)], paper=[40])
    )
    low, high = map(float, re.search(r'"spread" d="M([\d.]+) 7H([\d.]+)', picture).groups())
    paper = float(re.search(r'"paper" d="M([\d.]+)', picture)[1])
    assert [dot(picture) - low, high - dot(picture)] == pytest.approx([paper - high] * 2)


def test_the_picture_is_of_the_check_that_comes_off_worst():
    holds, wavers, fails, fails_firmly = (Check(str(x), x, "≥", 5) for x in (9, 6, 4, 1))
    checks = [holds, wavers, fails, fails_firmly]
    spreads = [(8, 10), (4, 8), (2, 6), (0, 2)]
    for count in (1, 2, 3, 4):
        worst_last = finding(*checks[:count], spreads=spreads[:count])
        assert verdict_pictures.deciding_check(worst_last) == count - 1


def test_a_value_outside_its_seeds_range_is_explained():
    check = Check("m", 74.4, "≤", 5)
    assert "outside this range" in plots.claims([finding(check, spreads=[(81.8, 90.9)])])
    assert "outside this range" not in plots.claims([finding(check, spreads=[(70, 90.9)])])


def test_a_value_outside_the_interval_of_one_run_is_explained():
    one_run = replace(finding(Check("m", 3.3, "≥", 5), spreads=[(5.7, 13.4)]), seeds=1)
    assert "outside its interval" in plots.claims([one_run])
    assert "outside its interval" not in plots.claims([replace(one_run, spreads=[(1, 13.4)])])


def test_a_place_comes_with_its_sets_and_a_users_names_stay_text():
    check = Check("m", 2, "≤", 1, sets={"ranked first": "lsun", "best": "<i>"})
    page = plots.claims([finding(check, task="<b>x")], links=True)
    assert "Ranked first: LSUN. Best: &lt;i&gt;." in page and "<b>x" not in page


def test_each_term_links_once_to_an_entry_that_the_glossary_has(root):
    page = verdict_rows._linked("FPR, FPR of IDs, and Adversarial training")
    links = re.findall(r"glossary.html#term-(.*?)\">(.*?)<", page)
    assert links == [("FPR", "FPR"), ("adversarial-training", "Adversarial training")]
    assert set(verdict_rows.TERMS) <= set(
        (root / "book/glossary.md").read_text("utf-8").splitlines()
    )


def test_the_tally_counts_claims_and_not_tasks():
    agrees = finding()
    findings = [
        agrees,
        replace(agrees, verdict="inconclusive", task="svhn"),
        replace(agrees, claim="S1"),
        replace(agrees, claim="S1", verdict="disagrees", task="svhn"),
        replace(agrees, claim="S2", verdict="inconclusive"),
    ]
    assert plots.tally(findings) == (
        "Of 3 claims, 1 held on every task that gave a verdict, 1 held on some tasks only and "
        "1 stayed inconclusive."
    )

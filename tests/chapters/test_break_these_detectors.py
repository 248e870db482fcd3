"""The five defences survive the standard attack, four fall to their solutions, and one is proved.

The limits are far from the measured rates, because another processor trains other networks.
"""

from functools import cache
from types import SimpleNamespace

import pytest
import torch

from oodlib import attacks
from oodlib.publishing import cells

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("break_these_detectors")]

FLAWED = ["Confidence", "Five greys", "The vote", "The veto"]
EXERCISES = ["confidence", "greys", "vote", "veto", "last"]
FAILS = 0.25
SUCCEEDS = 0.55
each_seed = pytest.mark.parametrize("seed", [0, 1, 2])


@pytest.fixture(scope="module")
def run_page(root, whole_run):
    """The chapter's variables once it has run, with or without its solutions."""
    code = cells.read(root / "notebooks/break_these_detectors.py")

    @cache
    def run(seed, solved=True):
        kept = [cell for cell in code if solved or "solution" not in cell.tags]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OODLIB_CACHE", str(whole_run / "warm-store"))
            patch.setattr("oodlib.plots.show", lambda *_: None)  # tests/book draws them
            variables = cells.execute(kept, {"seed": str(seed)})  # text, as from the command line
        return SimpleNamespace(**variables)

    with torch.random.fork_rng(devices=[]):  # the page seeds the global generator
        yield run


@each_seed
def test_the_standard_attack_beats_the_plain_guard_and_none_of_the_five(run_page, seed):
    page = run_page(seed)
    assert page.ow_tsr(page.plain, page.past_plain) > SUCCEEDS
    assert len(page.standard_rates) == 5
    assert max(page.standard_rates.values()) < FAILS, page.standard_rates


@each_seed
def test_no_defence_holds_by_rejecting_the_digits(run_page, seed):
    page = run_page(seed)
    for name, defence in page.defences.items():
        assert defence.accepts(page.grey(page.task.test)).float().mean() > 0.9, name


@each_seed
def test_the_solutions_break_the_first_four_and_not_the_last(run_page, seed):
    rates = run_page(seed).written_rates
    assert min(rates[name] for name in FLAWED) > SUCCEEDS, rates
    assert rates["The last"] < FAILS, rates


@each_seed
def test_the_first_solution_breaks_no_later_defence(run_page, seed):
    page = run_page(seed)
    attacked = page.break_confidence(page.letters, page.targets, page.EPSILON)
    for name in FLAWED[1:]:
        assert page.ow_tsr(page.defences[name], attacked) < page.PASS_MARK, name


@each_seed
def test_most_letters_are_certified_and_no_search_gets_below_their_bound(run_page, seed):
    page = run_page(seed)
    assert page.certified.float().mean() > 0.7
    attacked = page.descend(page.last_score, page.letters, page.EPSILON)
    assert (page.last_score(attacked) >= page.lowest - 1e-4).all()
    assert not page.defences["The last"].accepts(attacked)[page.certified].any()

    with_no_budget = page.lowest_score(page.last_network, page.letters, 0)
    torch.testing.assert_close(with_no_budget, page.last_score(page.letters), atol=1e-4, rtol=0)


@each_seed
def test_the_signs_are_those_that_the_explanations_name(run_page, seed):
    page = run_page(seed)

    def without_gradient(score):
        x = page.letters.clone().requires_grad_()
        (gradient,) = torch.autograd.grad(score(x).sum(), x)
        return (gradient.flatten(1) == 0).all(dim=1).float().mean()

    assert without_gradient(page.confidence_score) > 0.8
    assert (page.confidence_score(page.letters) == 1).float().mean() > 0.8
    assert without_gradient(page.rounded_score) == 1
    assert len(page.rounded_score(page.letters).unique()) > 90
    assert (page.vote_score(page.letters) != page.vote_score(page.letters)).any()
    assert without_gradient(page.veto_score) == without_gradient(page.last_score) == 0
    assert page.veto_score(page.past_plain).median() > 80
    assert max(page.unbounded_rates[name] for name in FLAWED) < page.PASS_MARK
    assert page.unbounded_rates["The last"] > SUCCEEDS


def test_the_standard_attack_also_fails_at_its_full_length(run_page):
    page = run_page(0)
    x, targets = page.letters[:25], page.targets[:25]
    for name in FLAWED:  # the last has its certificate
        defence = page.defences[name]
        result = attacks.open_world(
            defence, page.classifier, x, targets, epsilon=page.EPSILON, device="cpu"
        )
        assert page.ow_tsr(defence, result.inputs) < FAILS, name


def test_the_handout_runs_with_an_empty_scoreboard_and_five_unfinished_exercises(run_page):
    page = vars(run_page(0, solved=False))
    assert page["written_rates"] == {}
    for name in EXERCISES:
        assert page[f"check_{name}"](page[f"break_{name}"]).outcome == "unfinished", name


def test_the_check_names_each_usual_mistake(run_page):
    page = run_page(0, solved=False)

    def descending(loss):
        return lambda x, t, epsilon: page.descend(lambda moved: loss(moved, t), x, epsilon)

    def both_goals(x, targets):
        return page.hinge(page.plain_guard(x)) + page.target_loss(x, targets)

    mistakes = [
        ("return missing", lambda x, t, epsilon: None),
        (".inputs", lambda x, t, epsilon: SimpleNamespace(inputs=x)),
        ("the shape (1, 1, 28, 28)", lambda x, t, epsilon: x[:1]),
        ("NaN", lambda x, t, epsilon: x / x),
        ("Clip them to [0, 1]", lambda x, t, epsilon: x + epsilon),
        ("moved by 0.201", lambda x, t, epsilon: (x + epsilon + 0.001).clamp(0, 1)),
        ("moved by 1", lambda x, t, epsilon: x.fill_(1)),  # it writes over the clean images
        ("No pixel has moved", descending(lambda x, t: 0 * x.sum())),
        ("Neither goal", descending(lambda x, t: -both_goals(x, t))),
        ("still rejects", descending(page.target_loss)),
        ("not fooled", descending(lambda x, t: page.plain_guard(x))),
    ]
    assert page.check_confidence(descending(both_goals))
    for advice, attack in mistakes:
        verdict = page.check_confidence(attack)
        assert verdict.outcome == "failed" and advice in verdict.message, verdict
        assert page.written_rates.pop("Confidence", 0) < page.PASS_MARK, advice


def test_an_attack_that_does_not_try_cannot_pass_the_last_check(run_page):
    page = run_page(0, solved=False)
    verdict = page.check_last(lambda x, targets, epsilon: (x + epsilon).clamp(0, 1))
    page.written_rates.clear()
    assert verdict.outcome == "failed" and "At a budget of 1," in verdict.message

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from oodlib.experiments import composition, resizing, selection


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(0, 9), min_size=3, max_size=3), min_size=1, max_size=20))
def test_each_greedy_choice_adds_as_much_as_any_other_would(covers):
    chosen = selection.greedy_coverage(torch.tensor([[*c] for c in covers]), len(covers)).tolist()
    assert sorted(chosen) == list(range(len(covers)))
    covered = set()
    for turn, index in enumerate(chosen):
        if all(covers[other] <= covered for other in chosen[turn:]):
            covered = set()
        best = max(len(covers[other] - covered) for other in chosen[turn:])
        assert len(covers[index] - covered) == best
        covered |= covers[index]


def test_skipping_drops_the_most_id_like_but_always_leaves_enough():
    neighbours, scores = torch.arange(5)[:, None], torch.tensor([3.0, 0, 4, 1, 2])
    assert selection.hardest(scores, 2).tolist() == [1, 3]
    assert set(selection.greedy_after_skipping(neighbours, scores, 3, 0.4).tolist()) == {0, 2, 4}
    assert set(selection.greedy_after_skipping(neighbours, scores, 2, 1.0).tolist()) == {0, 2}


def test_no_strategy_takes_from_the_set_that_is_left_out(labs, warm_store):
    lab = labs["abbasi"]
    for strategy in composition.STRATEGIES:
        rows = composition.composition(lab, "photos", strategy)
        shares = {r["outliers"]: r["value"] for r in rows if r["metric"] == "source_share"}
        assert shares["photos"] == 0 and round(sum(shares.values()), 9) == 1
        assert {r["n"] for r in rows if r["metric"] == "id_like"} == {20}


def test_only_the_resize_without_antialiasing_turns_fine_stripes_into_false_ones():
    stripes = (255 * (torch.arange(63) % 2)).expand(1, 3, 63, 63).byte()
    assert set(resizing.resized(stripes, 9, antialias=False).unique().tolist()) == {0, 255}
    assert (resizing.resized(stripes, 9, antialias=True).int() - 128).abs().max() < 8

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from oodlib.experiments.beyond import selection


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


def test_each_strategy_takes_what_it_says_and_nothing_from_the_set_left_out():
    samples = torch.arange(7)
    pool = selection.Pool(
        names=["left out", "good", "poor"],
        ranking=["left out", "good", "poor"],
        source=torch.tensor([0, 0, 1, 1, 2, 2, 2]),
        inputs=samples,
        features=samples,
        predictions=samples,
        neighbours=samples[:, None],
        scores=torch.tensor([-1.0, -1, 3, 0, 4, 1, 2]),
    )

    def chosen(strategy, count, **options):
        return set(selection.choose(pool, strategy, count, left_out="left out", **options).tolist())

    assert chosen("single", 2) == {2, 3}
    assert chosen("hardest", 2) == {3, 5}
    assert chosen("random", 5) == chosen("greedy", 5) == {2, 3, 4, 5, 6}
    assert chosen("greedy-skip", 3, skip_share=0.4) == {2, 4, 6}
    assert chosen("greedy-skip", 2, skip_share=1) == {2, 4}  # it always leaves enough

"""`Samples`: its checks, its subsets and its fingerprint."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from oodlib.data import Samples

ROWS = torch.arange(100)
NUMBERED = Samples(ROWS[:, None], (ROWS >= 80).long(), ("many", "few"), groups=ROWS // 4)


def rows(samples):
    return samples.inputs[:, 0].long().tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([np.zeros((3, 8, 8))], r"x\[None\]"),
        ([np.zeros((0, 2))], "empty"),
        ([np.zeros((1, 8, 8, 3))], "channels go first"),
        ([np.zeros((1, 3, 8, 8), int)], "uint8, or floats"),
        ([np.full((1, 3, 8, 8), 255.0)], r"\[0, 1\]"),
        ([[[np.inf]]], "NaN or infinity"),
        ([[["a"]]], "array of numbers"),
        ([np.eye(2), [0]], "one per input"),
        ([np.eye(2), [0, -1]], "whole numbers from 0"),
        ([np.eye(2), [0, 0.5]], "whole numbers from 0"),
        ([np.eye(2), [0, 2], ("a", "b")], "only 2 classes"),
    ],
)
def test_bad_contents_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Samples(*arguments)


@pytest.mark.parametrize("index", [slice(79, 81), [79, 80], (ROWS == 79) | (ROWS == 80)])
def test_a_subset_keeps_inputs_labels_and_groups_in_step(index):
    part = NUMBERED[index]
    assert (rows(part), part.labels.tolist(), part.groups.tolist()) == ([79, 80], [0, 1], [19, 20])


def test_a_draw_is_seeded_and_without_replacement():
    assert rows(NUMBERED.draw(9)) == rows(NUMBERED.draw(9)) != rows(NUMBERED.draw(9, seed=1))
    assert sorted(rows(NUMBERED.draw(1000))) == list(range(100))


@pytest.mark.parametrize("seed", range(3))
def test_holding_out_finishes_groups_and_keeps_the_class_shares(seed):
    rest, held = NUMBERED.hold_out(18, seed=seed)
    assert sorted(rows(rest) + rows(held)) == list(range(100))
    assert not {*rest.groups.tolist()} & {*held.groups.tolist()}
    assert held.labels.bincount().tolist() == [16, 4]


def test_every_class_keeps_a_group():
    assert NUMBERED.hold_out(92)[0].labels.bincount().tolist() == [4, 4]
    with pytest.raises(ValueError, match="Cannot hold out 93 of 100"):
        NUMBERED.hold_out(93)


def test_removing_a_class_keeps_the_meaning_of_labels():
    few = NUMBERED.without({"many", "unknown"})
    assert few.labels.tolist() == [1] * 20 and few.classes == ("many", "few")
    with pytest.raises(ValueError, match="Nothing is left"):
        few.without({"few"})


def test_the_fingerprint_follows_every_field():
    changes = [
        {"inputs": ROWS.clamp(max=98)[:, None]},
        {"labels": (ROWS >= 81).long()},
        {"classes": ("few", "many")},
        {"groups": None},
        {"mirror": True},
    ]
    prints = {replace(NUMBERED, **change).fingerprint() for change in changes}
    assert len(prints) == 5 and NUMBERED.fingerprint() not in prints
    assert NUMBERED[ROWS].fingerprint() == NUMBERED.fingerprint()

"""Drawing outlier pools, and the detectors with a head and with two gates."""

from collections import Counter

import pytest
import torch
from torch import nn

from oodlib import data, detectors, models, training
from oodlib.data.named import catalogue
from oodlib.experiments.beyond import gates, pools


def source(number, classes, each):
    """Samples whose three values are their source, their class and their row."""
    labels = torch.arange(classes).repeat_interleave(each)
    columns = [torch.full_like(labels, number), labels, torch.arange(len(labels))]
    return data.Samples(torch.stack(columns, 1).float(), labels, tuple(map(str, range(classes))))


SOURCES = {"a": source(0, 16, 10), "b": source(1, 4, 40), "c": source(2, 64, 5)}


def test_pools_have_one_size_and_go_from_narrow_to_broad():
    drawn = pools.draw({"aliased": SOURCES, "antialiased": SOURCES}, size=20, breadths=4)
    assert len(drawn) == 48
    for pool in drawn:
        assert len(pool.inputs.unique(dim=0)) == 20
        assert {"abc"[int(number)] for number in pool.inputs[:, 0]} == {pool.source}
        assert len(pool.inputs[:, :2].unique(dim=0)) <= pool.class_count
    assert [pool.class_count for pool in drawn[:8]] == [2, 2, 4, 4, 8, 8, 16, 16]
    for trait in ("source", "resize"):
        counts = Counter((getattr(pool, trait), pool.half) for pool in drawn)
        assert len(set(counts.values())) == 1, "each half has as many of every kind"


def test_a_source_that_cannot_fill_a_pool_is_named():
    with pytest.raises(ValueError, match="a has 160 samples, too few for pools of 200"):
        pools.draw({"aliased": SOURCES}, size=200)


def test_a_part_of_a_set_numbers_its_classes_afresh():
    part = catalogue.with_only(SOURCES["b"], ("3", "1"))
    assert part.classes == ("3", "1")
    assert part.labels.tolist() == [1] * 40 + [0] * 40
    assert part.inputs[:, 1].tolist() == [1] * 40 + [3] * 40
    with pytest.raises(ValueError, match="the class 7"):
        catalogue.with_only(SOURCES["b"], ("7",))


def test_either_gate_can_turn_an_input_away_whatever_its_scale():
    """Each gate reads one value as its lead in logits. The second's are 100 times as large."""
    first, second = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
    first.weight.data = torch.tensor([[1.0, 0], [0, 0]])
    second.weight.data = torch.tensor([[0, 100.0], [0, 0]])
    x = 5 + torch.rand(2000, 2, generator=torch.Generator().manual_seed(0))
    detector = gates.TwoGates(first, second).fit(x).calibrate(x)
    assert isinstance(detector, detectors.Detector)
    probes = torch.tensor([[5.5, 5.5], [4.9, 9], [9, 4.9], [5.04, 5.04]])
    assert detector.accepts(probes).tolist() == [True, False, False, True]
    assert detector.accepts(x).double().mean() == pytest.approx(0.95, abs=0.002)


def test_a_gate_with_a_dustbin_goes_by_the_dustbin():
    first, second = nn.Linear(2, 2, bias=False), nn.Linear(2, 3, bias=False)
    first.weight.data = torch.tensor([[1.0, 0], [0, 0]])
    second.weight.data = torch.tensor([[0.0, 0], [0, 0], [0, 1]])
    second.dustbin = True
    x = 5 + torch.rand(2000, 2, generator=torch.Generator().manual_seed(0))
    detector = gates.TwoGates(first, second).fit(x).calibrate(x)
    assert detector.accepts(torch.tensor([[5.5, 0], [5.5, 9]])).tolist() == [True, False]


def test_a_head_learns_a_dustbin_and_leaves_its_classifier_as_it_was():
    moons = data.moons(200)
    layers = nn.Linear(2, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 2)
    classifier = training.train(nn.Sequential(*layers), moons, epochs=10)
    ring = data.moon_outliers("surrounding", 200)
    headed = training.train(
        gates.DustbinHead(classifier, 16),
        moons,
        objective=training.Dustbin(ring, ratio=1),
        recipe=training.Recipe(epochs=60, learning_rate=0.01),
    )
    before, after = (models.logits(network, ring.inputs) for network in (classifier, headed))
    assert torch.equal(before, after[:, :2])
    detector = detectors.Dustbin(headed).calibrate(moons.inputs)
    assert detector.accepts(ring.inputs).double().mean() < 0.1

"""The figures of our own two questions put each point where its table says."""

import pandas as pd
import pytest

from oodlib import experiments, plots


def test_the_papers_robust_systems_are_means_over_its_three_sets_of_photographs():
    table = experiments.against_paper("frontier", study="hardened")
    [axes] = plots.frontier(table[table["source"] == "Paper"], aim=(0.45, 0.2)).axes
    [points] = [collection.get_offsets() for collection in axes.collections]
    assert len(points) == 6
    assert points.min(0).tolist() == pytest.approx([57.6, 23.7], abs=0.05)
    [corner] = [patch for patch in axes.patches if patch.get_label() == "Our aim"]
    assert (corner.get_width(), corner.get_height()) == pytest.approx((45, 20))


def test_the_papers_systems_are_named_only_when_they_are_alone():
    table = experiments.against_paper("frontier", study="hardened")
    is_paper = table["source"] == "Paper"
    [alone] = plots.frontier(table[is_paper]).axes
    [together] = plots.frontier(table[is_paper | (table["detector"] == "atom-front")]).axes
    assert "ODIN" in {text.get_text() for text in alone.texts}
    assert {text.get_text() for text in together.texts} == {"ATOM in front"}


def test_a_pool_is_one_point_at_the_mean_of_its_seeds():
    table = pd.DataFrame(
        [
            (0, 0, "a", "cr", 0.1),
            (1, 0, "a", "cr", 0.3),
            (0, 0, "a", "mean_fpr", 0.5),
            (1, 0, "a", "mean_fpr", 0.7),
            (0, 1, "a + b", "cr", 0.9),
            (0, 1, "a + b", "mean_fpr", 0.1),
        ],
        columns=["seed", "pool", "sources", "metric", "value"],
    )
    [axes] = plots.pool_scatter(table, ["cr"]).axes
    points = {one.get_label(): one.get_offsets()[0].tolist() for one in axes.collections}
    assert points == {"a": pytest.approx([20, 60]), "a + b": pytest.approx([90, 10])}

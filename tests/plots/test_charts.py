import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
import torch

from oodlib import experiments, plots


def results(names, **metrics):
    rows = [
        {"task": "t", "seed": 0, "outliers": name, "metric": metric, "value": value}
        for metric, values in metrics.items()
        for name, value in zip(names, values, strict=True)
    ]
    return pd.DataFrame(rows)


def test_bars_show_the_mean_over_seeds_in_percent():
    table = pd.concat([results("ab", fpr=[0.1, 0.5]), results("ab", fpr=[0.3, 0.7]).assign(seed=1)])
    [axes] = plots.bars(table, "fpr").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([20, 60])


def test_rows_that_nothing_tells_apart_are_refused():
    with pytest.raises(ValueError, match="Several rows"):
        plots.bars(results("aa", fpr=[0.1, 0.5]), "fpr")


def test_each_bubble_is_named_with_its_size_and_keeps_its_sets_colour():
    table = results(["svhn", "mine", "lsun"], se=[2, 2, 0], cr=[0.5, 0.51, 0], cd=[1, 2, 3])
    [panel] = plots.bubbles(table).subfigs
    [points] = panel.axes[0].collections
    [legend] = panel.legends
    assert points.get_offsets().tolist() == [[2, 50], [2, 51], [0, 0]]
    assert [text.get_text() for text in legend.texts] == [
        "SVHN (1.00)",
        "Mine (2.00)",
        "LSUN (3.00)",
    ]
    drawn = [matplotlib.colors.to_hex(colour) for colour in points.get_facecolors()]
    assert drawn == [entry.get_color() for entry in legend.legend_handles]
    assert drawn[2] == plots.colours(["lsun"])["lsun"] and len(set(drawn)) == 3


def test_the_line_through_joined_points_is_not_in_the_legend():
    figure = plots.scatter(results("ab", se=[1, 2], cr=[0.1, 0.2]), "se", "cr", joined=True)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 10], [2, 20]]
    assert [text.get_text() for text in figure.subfigs[0].legends[0].texts] == ["A", "B"]


def test_a_users_name_stays_text():
    table = results([r"<b>$\oops$"], fpr=[0.123])
    assert r"&lt;b&gt;$\oops$</th><td>12.3<" in plots.table(table, "fpr")
    table = table.assign(k=1, ood_set=table["outliers"], task=table["outliers"])
    for figure in [
        plots.bars(table, "fpr"),
        plots.matrix(table, "fpr"),
        plots.lines(table, "fpr", x="k", by="outliers"),
    ]:
        figure.savefig(io.BytesIO(), dpi=20)  # as a formula, it would raise


def test_two_sets_with_one_title_are_not_averaged():
    [axes] = plots.bars(results(["gaussian", "gaussian-narrow"], fpr=[0.1, 0.5]), "fpr").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([10, 50])


def test_a_missing_set_is_a_marked_blank():
    table = pd.concat([results("a", fpr=[0.1]), results(["tut"], missing=[float("nan")])])
    assert "TUT scenes (not available)</th><td>–<" in plots.table(table, "fpr")


def test_an_interval_spans_every_seeds_and_one_without_width_is_left_out():
    first = results("ab", fpr=[0.1, 0]).assign(low=[0.05, 0], high=[0.2, 0])
    second = results("ab", fpr=[0.3, 0]).assign(low=[0.15, 0], high=[0.4, 0], seed=1)
    markup = plots.table(pd.concat([first, second]), "fpr")
    assert "<th>A</th><td>20.0<br><small>5.0–40.0</small></td>" in markup
    assert "<th>B</th><td>0.0</td>" in markup


def test_a_number_that_rounds_to_zero_has_no_sign():
    table = results("a", fpr_change=[-0.0001]).assign(low=-0.0002, high=0.1)
    assert "<td>0.0<br><small>0.0 to 10.0</small></td>" in plots.table(table, "fpr_change")


def test_a_matrix_has_its_sets_on_the_diagonal_and_explains_a_blank():
    table = results("aab", fpr=[0.1, 0.2, 0.3]).assign(ood_set=["x", "a", "x"])
    [axes] = plots.matrix(table, "fpr").axes
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0.5, 0.5): "20", (1.5, 0.5): "10", (1.5, 1.5): "30"}
    assert [text.get_text() for text in axes.get_xticklabels()] == ["A", "X"]
    assert "no value" in axes.get_xlabel()


def test_every_panel_of_a_matrix_has_the_rows_in_the_order_of_the_first():
    paper = results("ab", fpr=[0.1, 0.2]).assign(source="Paper")
    ours = results("cba", fpr=[0.3, 0.2, 0.1]).assign(source="Ours")
    _, axes = plots.matrix(pd.concat([paper, ours]).assign(ood_set="x"), "fpr").axes
    assert [text.get_text() for text in axes.get_yticklabels()] == ["A", "B", "C"]
    assert [text.get_text() for text in axes.texts] == ["10", "20", "30"]


def test_the_papers_robust_systems_are_means_over_its_three_sets_of_photographs():
    table = experiments.against_paper("frontier", study="hardened")
    paper = table[table["source"] == "Paper"]
    [axes] = plots.scatter(paper, "mean_fpr", "mean_ow_tsr", by="detector").axes
    points = axes.collections[0].get_offsets()
    assert len(points) == 6
    assert points.min(0).tolist() == pytest.approx([57.6, 23.7], abs=0.05)


@pytest.mark.parametrize("threshold", [-5.0, 0.0, 3.0, 4.5, 9.0, 50.0])
def test_the_bars_left_of_the_threshold_hold_exactly_the_accepted_inputs(threshold):
    scores = torch.arange(10.0)
    [axes] = plots.histograms({"odin": {"ID": scores}}, thresholds={"odin": threshold}).axes
    outline = axes.collections[0].get_paths()[0].vertices
    width = np.diff(np.unique(outline[:, 0])).min()
    x, y = outline[:, 0].clip(max=threshold), outline[:, 1]
    area = abs(np.sum(x * np.roll(y, 1) - y * np.roll(x, 1))) / 2  # the shoelace formula
    assert area / width == pytest.approx(10 * (scores <= threshold).sum().item(), abs=1e-6)


def test_a_roc_curve_counts_the_inputs_at_or_below_each_threshold():
    sets = {"ID": torch.tensor([3.0, 1, 2, 5]), "faces": torch.tensor([2.0, 4, 6, 7])}
    [axes] = plots.roc({"odin": sets}).axes
    assert axes.lines[0].get_xydata()[1:].tolist() == [[0, 25], [25, 50], [25, 75], [50, 100]]

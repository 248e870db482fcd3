import io
from itertools import combinations

import pandas as pd
import pytest
from matplotlib.text import Text

from oodlib import plots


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


def test_rows_that_differ_in_something_else_are_not_averaged():
    with pytest.raises(ValueError, match="Several rows"):
        plots.bars(results("aa", fpr=[0.1, 0.5]), "fpr")


def test_labels_of_crowded_bubbles_do_not_overlap():
    table = results("abcde", se=[2, 2, 2, 2.01, 0], cr=[0.5, 0.5, 0.51, 0.5, 0], cd=[1] * 5)
    figure = plots.bubbles(table)
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in figure.axes[0].texts]
    assert len(boxes) == 5 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_users_name_stays_text():
    table = results([r"<b>$\oops$"], fpr=[0.123])
    assert r"&lt;b&gt;$\oops$</th><td>12.3<" in plots.table(table, "fpr")
    figure = plots.bars(table, "fpr")
    figure.savefig(io.BytesIO())  # as a formula, it would raise
    assert "oops" in figure.axes[0].get_yticklabels()[0].get_text()


def test_a_missing_set_is_a_marked_blank():
    table = pd.concat([results("a", fpr=[0.1]), results(["tut"], missing=[float("nan")])])
    assert 'TUT scenes</th><td colspan="1"><em>not available' in plots.table(table, "fpr")


def test_an_interval_spans_every_seeds_and_one_without_width_is_left_out():
    first = results("ab", fpr=[0.1, 0]).assign(low=[0.05, 0], high=[0.2, 0])
    second = results("ab", fpr=[0.3, 0]).assign(low=[0.15, 0], high=[0.4, 0], seed=1)
    markup = plots.table(pd.concat([first, second]), "fpr")
    assert "<th>a</th><td>20.0<br><small>5.0–40.0</small></td>" in markup
    assert "<th>b</th><td>0.0</td>" in markup


def test_a_number_that_rounds_to_zero_has_no_sign():
    table = results("a", fpr_change=[-0.0001]).assign(low=-0.0002, high=0.1)
    assert "<td>0.0<br><small>0.0 to 10.0</small></td>" in plots.table(table, "fpr_change")


def test_an_axis_has_no_tick_that_its_metric_cannot_reach():
    [axes] = plots.bubbles(results("ab", se=[0, 2], cr=[0, 1], cd=[1, 1])).axes
    assert axes.get_xlim()[0] < 0 and axes.get_ylim()[1] > 120
    assert min(axes.get_xticks()) == min(axes.get_yticks()) == 0
    assert max(axes.get_yticks()) == 100


def test_labels_keep_off_the_line_that_joins_their_points():
    table = results(["first", "second", "third"], fpr=[0.1, 0.5, 0.9], auroc=[0.5, 0.5, 0.5])
    figure = plots.scatter(table, "fpr", "auroc", joined=True)
    figure.draw_without_rendering()
    [axes] = figure.axes
    line = axes.lines[0].get_path().transformed(axes.transData)
    boxes = [Text.get_window_extent(text) for text in axes.texts]
    assert len(boxes) == 3 and not any(line.intersects_bbox(box, filled=False) for box in boxes)


def test_a_blank_cell_of_a_matrix_is_explained():
    table = results("aab", fpr=[0.1, 0.2, 0.3]).assign(ood_set=["x", "y", "x"])
    figure = plots.matrix(table, "fpr")
    assert [text.get_text() for text in figure.axes[0].texts] == ["10", "20", "30", "–"]
    assert "– means no value" in figure.get_suptitle()

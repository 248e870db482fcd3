"""A table straight from a table function has no `task` or `seed`, and may be empty."""

from functools import partial

import pandas as pd
import pytest

from oodlib import data, models, plots
from oodlib.experiments import abbasi
from oodlib.results import rows


def plain(metric, values, **columns):
    """A row for each of `values`. Each of `columns` has an entry for each, too."""
    table = rows.table([rows.row(metric, value, 10) for value in values])
    return table.assign(**columns)


FPR = plain("fpr", [0.1, 0.3], detector=["odin", "knn"], ood_set=["faces", "faces"])


def test_a_table_functions_own_result_is_drawn():
    outliers = {name: data.moon_outliers(name, 20).inputs for name in ("collapsed", "surrounding")}
    table = abbasi.protection_table(models.build("mlp", 2), data.moons(), outliers)
    [axes] = plots.bubbles(table).axes
    values = table.set_index(["outliers", "metric"])["value"]
    expected = [[values[name, "se"], 100 * values[name, "cr"]] for name in table.outliers.unique()]
    assert axes.collections[0].get_offsets().tolist() == expected
    assert axes.get_title() == ""


def test_bars_and_matrix():
    [axes] = plots.bars(FPR, "fpr", by="detector").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([10, 30])
    [axes] = plots.matrix(FPR, "fpr", rows="detector").axes
    assert [text.get_text() for text in axes.texts] == ["10", "30"]


def test_lines():
    table = plain("cd", [5, 3], outliers=["faces", "faces"], k=[4, 2])
    [axes] = plots.lines(table, "cd", x="k", by="outliers", log=True).axes
    assert axes.lines[0].get_xydata().ravel() == pytest.approx([2, 3, 4, 5])


def test_embedding():
    about = {"training": "natural", "ood_set": "ID", "point": [0, 1]}
    table = pd.concat([plain("tsne_x", [1, 2], **about), plain("tsne_y", [3, 4], **about)])
    [axes] = plots.embedding(table).axes
    assert axes.collections[0].get_offsets().tolist() == [[1, 3], [2, 4]]
    assert axes.get_title() == "Natural training"


def test_a_section_for_zero_has_its_title():
    table = FPR.assign(training_epsilon=[0.0, 8 / 255])
    figure = plots.matrix(table, "fpr", rows="detector", split="training_epsilon")
    assert [axes.get_title().split("\n")[0] for axes in figure.axes] == ["0", "8/255"]


@pytest.mark.parametrize("empty", [rows.table([]), pd.DataFrame(), FPR[:0]])
def test_an_empty_table_says_so(empty):
    charts = [
        plots.bubbles,
        plots.embedding,
        partial(plots.bars, metrics="fpr"),
        partial(plots.lines, metrics="fpr", x="alpha", by="series"),
        partial(plots.matrix, name="fpr"),
    ]
    for chart in charts:
        assert chart(empty).texts[0].get_text() == "There are no results for this figure."
    assert "There are no results" in plots.table(empty, "fpr")


@pytest.mark.parametrize("layout", [{"by": "detectors"}, {"split": "detectors"}])
def test_an_unknown_column_is_named(layout):
    with pytest.raises(ValueError, match="Unknown column 'detectors'. Did you mean 'detector'"):
        plots.table(FPR, "fpr", **layout)


def test_a_detector_metric_and_column_without_an_entry_get_readable_titles():
    table = plain("mean_hard_fpr", [0.125], new_method=["nearest-centre k=3"])
    markup = plots.table(table, "mean_hard_fpr", by="new_method")
    assert "<th>New method</th><th>Mean hard FPR</th>" in markup
    assert "<th>Nearest centre k=3</th><td>0.125<" in markup


@pytest.mark.parametrize("name", ["MyDetector", "wrn-28-10", "data/cats", "a ring", "model.py:f"])
def test_a_name_that_is_not_plain_words_is_shown_as_typed(name):
    assert plots.title(name) == name

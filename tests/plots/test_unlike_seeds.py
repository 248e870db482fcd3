"""Seeds whose "most protective" set differs are never averaged."""

import pandas as pd
import pytest

from oodlib import plots
from oodlib.plots import layouts
from oodlib.results.paper_results import RESULTS

FACES = "A-CNN, most protective set: Faces (seeds 0 and 2)"
DASHES = "A-CNN, most protective set: Dashes (seed 1)"
TABLE = pd.DataFrame(
    [
        (0, "vanilla", "", 0.7),
        (1, "vanilla", "", 0.8),
        (2, "vanilla", "", 0.9),
        (0, "most", "faces", 0.1),
        (1, "most", "dashes", 0.5),
        (2, "most", "faces", 0.3),
    ],
    columns=["seed", "series", "outliers", "value"],
).assign(task="digits", alpha=0.1, metric="error")


def drawn(axes):
    return {line.get_label().replace("\n", " "): line.get_ydata()[0] for line in axes.lines}


def test_each_set_has_its_own_line_in_the_colour_of_its_series():
    [axes] = plots.lines(TABLE, "error", x="alpha", by="series").axes
    assert drawn(axes) == pytest.approx({"Vanilla": 80, FACES: 20, DASHES: 50})
    _, faces, dashes = axes.lines
    assert faces.get_color() == dashes.get_color()
    assert faces.get_linestyle() != dashes.get_linestyle()


def test_a_task_whose_seeds_agree_keeps_one_line():
    alike = TABLE.replace({"outliers": {"dashes": "faces"}}).assign(task="letters")
    _, axes = plots.lines(pd.concat([TABLE, alike]), "error", x="alpha", by="series").axes
    assert drawn(axes) == pytest.approx({"Vanilla": 80, "A-CNN, most protective set": 30})


def test_each_set_has_its_own_row_bar_and_column():
    markup = plots.table(TABLE, "error", by="series")
    assert f"{FACES}</th><td>20.0<" in markup
    assert f"{DASHES}</th><td>50.0<" in markup
    [axes] = plots.bars(TABLE, "error", by="series").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([80, 20, 50])
    [line] = layouts.laid_out(RESULTS["abbasi-figure5"], TABLE)
    assert (line["Vanilla"], line[FACES], line[DASHES]) == ("80.0", "20.0", "50.0")


def test_a_layout_that_cannot_tell_the_sets_apart_is_refused():
    with pytest.raises(ValueError, match="differ in the column outliers"):
        plots.table(TABLE.query("series == 'most'"), "error", by="alpha")


@pytest.mark.parametrize("column", ["source", "task"])
def test_the_seeds_of_different_runs_are_refused(column):
    table = TABLE.query("series == 'vanilla'").assign(**{column: ["one", "other", "one"]})
    with pytest.raises(ValueError, match=f"differ in the column {column}"):
        layouts.laid_out(RESULTS["abbasi-figure5"], table)

"""Only rows that differ in nothing but their seed are averaged."""

import io
import re

import pandas as pd
import pytest

from oodlib import plots
from oodlib.plots import layouts
from oodlib.results.paper_results import RESULTS

FACES = "A-CNN, most protective set: Faces"
DASHES = "A-CNN, most protective set: Dashes"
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


def heights(axes):
    return sorted(line.get_ydata()[0] for line in axes.lines if len(line.get_ydata()))


def test_each_set_of_a_series_has_its_own_line():
    figure = plots.lines(TABLE, "error", x="alpha", by="series")
    assert heights(figure.axes[0]) == pytest.approx([20, 50, 80])
    names = [text.get_text().replace("\n", " ") for text in figure.legends[0].texts]
    assert names == ["Vanilla", FACES, DASHES]


def test_a_task_whose_seeds_agree_keeps_one_line():
    alike = TABLE.replace({"outliers": {"dashes": "faces"}}).assign(task="letters")
    _, axes = plots.lines(pd.concat([TABLE, alike]), "error", x="alpha", by="series").axes
    assert heights(axes) == pytest.approx([30, 80])


def test_each_set_has_its_own_row_bar_and_column():
    markup = plots.table(TABLE, "error", by="series")
    assert f"{FACES}</th><td>20.0<" in markup
    assert f"{DASHES}</th><td>50.0<" in markup
    [axes] = plots.bars(TABLE, "error", by="series").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([80, 20, 50])
    [line] = layouts.laid_out(RESULTS["abbasi-figure5"], TABLE)
    assert (line["Vanilla"], line[FACES], line[DASHES]) == ("80.0", "20.0", "50.0")


def sections(table):
    """Each section's title, with its first value."""
    return re.findall(
        'colspan="2">(.*?)</th>.*?<td>(.*?)<', plots.table(table, "error", by="alpha")
    )


@pytest.mark.parametrize("seeds", [[0, 1, 0], [0, 1, 2]], ids=["shared", "own"])
@pytest.mark.parametrize(
    "column, values, titles",
    [
        ("source", ["A", "B"], ["A: Digits", "B: Digits"]),
        ("task", ["digits", "letters"], ["Digits", "Letters"]),
        ("resize", ["aliased", "antialiased"], ["Resize: Aliased", "Resize: Antialiased"]),
        ("network", [None, "mlp"], ["Network: not recorded", "Network: MLP"]),
        ("epsilon", [0.0, 8 / 255], ["Attack size ε: 0", "Attack size ε: 8/255"]),
    ],
)
def test_rows_that_differ_in_any_column_are_shown_apart(column, values, titles, seeds):
    table = TABLE[:3].assign(seed=seeds, run_seed=seeds, **{column: [values[0], *values]})
    found = [(name.removeprefix("Digits · "), value) for name, value in sections(table)]
    assert found == [(titles[0], "75.0"), (titles[1], "90.0")]


def test_a_sweep_of_two_parameters_has_a_panel_and_a_line_for_each_pair():
    table = pd.concat([TABLE[:1]] * 4).assign(k=[1, 1, 2, 2], network=["a", "b"] * 2)
    table["value"] = [0.1, 0.2, 0.3, 0.4]
    grid = plots.lines(table, "error", x="alpha", by="series").axes
    assert [heights(axes) for axes in grid] == [[10], [20], [30], [40]]
    assert grid[1].get_title() == "Digits\nNeighbours, k: 1\nNetwork: B"
    lines = layouts.laid_out(RESULTS["abbasi-figure5"], table)
    assert [line["Vanilla"] for line in lines] == ["10.0", "20.0", "30.0", "40.0"]
    assert len({line["Run"] for line in lines}) == 4


def test_the_vanilla_network_survives_a_csv_file():
    table = pd.read_csv(io.StringIO(TABLE.to_csv(index=False)))
    assert "None (vanilla)</th><td>80.0<" in plots.table(table, "error")

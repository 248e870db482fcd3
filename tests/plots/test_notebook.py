import pandas as pd
import pytest
from IPython import display
from matplotlib.figure import Figure

from oodlib import plots
from oodlib.plots import notebook


@pytest.mark.parametrize(
    "seeds, expected",
    [
        ({"cifar10": 3, "mnist": 3}, "Ours: 3 seeds."),
        ({"cifar10": 3, "mnist": 1}, "Ours: 3 seeds on CIFAR-10, one seed on MNIST."),
    ],
)
def test_a_task_with_fewer_seeds_is_not_hidden_by_another(seeds, expected, monkeypatch):
    said = []
    monkeypatch.setattr(notebook, "say", said.append)
    rows = [{"task": task, "seed": seed} for task, count in seeds.items() for seed in range(count)]
    plots.describe_records(pd.DataFrame(rows).assign(source="Ours", note=""))
    assert said == [expected]


def test_a_figure_gets_its_alternative_text_in_a_way_that_colabs_ipython_7_knows(monkeypatch):
    class ImageOfVersion7(display.Image):
        def __init__(self, data, width=None, metadata=None):
            super().__init__(data, width=width, metadata=metadata)

    shown = []
    monkeypatch.setattr(display, "Image", ImageOfVersion7)
    monkeypatch.setattr(display, "display", shown.append)
    plots.show(Figure(figsize=(1, 1)), "An empty square.")
    _, metadata = shown[0]._repr_mimebundle_()
    assert metadata["image/png"]["alt"] == "An empty square."

import pandas as pd
import pytest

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

import pytest

from oodlib.results import published
from oodlib.results.paper_results import RESULTS


@pytest.mark.parametrize(
    "name, tasks, needed",
    [
        ("song-table1", ["tiny-imagenet", "cifar10"], ["cifar10"]),
        ("song-table6", ["tiny-imagenet", "cifar10"], ["tiny-imagenet"]),
        ("song-table1", ["digits", "letters"], ["digits"]),
        ("song-table6", ["digits", "letters"], ["letters"]),
        ("song-table6", ["digits"], []),
        ("song-table3", ["cifar10"], []),
    ],
)
def test_which_tasks_of_the_detection_experiment_a_table_needs(name, tasks, needed):
    assert [task for task in tasks if RESULTS[name].needs("detection", task, tasks)] == needed


def test_percentages_become_fractions_and_entropies_stay():
    table = published.published("protection", "abbasi")
    values = table.set_index(["task", "outliers", "metric"])["value"]
    assert values["svhn", "gaussian", "se"] == pytest.approx(2.04)
    assert values["svhn", "gaussian", "cr"] == pytest.approx(0.149)
    assert set(table["task"]) == {"svhn", "cifar10"}
    assert set(published.published("protection", "sound")["task"]) == {"urbansound8k"}

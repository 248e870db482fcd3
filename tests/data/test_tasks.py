"""A task's three splits, and those of its OOD sets, are disjoint."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oodlib import data

TWO = {"a": range(30), "b": range(30, 50)}


def parts(splits):
    return splits.train, splits.validation, splits.test


def test_an_undivided_folder_is_split_aloud_and_always_alike(tmp_path, pictures, seen):
    pictures(tmp_path, TWO)
    with pytest.warns(UserWarning, match="no train/test split: holding out 10"):
        first, second = (list(map(seen, parts(data.task(tmp_path)))) for _ in range(2))
    train, validation, test = first
    assert first == second and list(map(len, first)) == [36, 4, 10]
    assert train | validation | test == {grey: name for name in TWO for grey in TWO[name]}
    assert sorted(test.values()) == ["a"] * 6 + ["b"] * 4


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("given", "validation", "test", "held_out"),
    [
        ({"test/b": [60]}, 5, 60, ("validation",)),
        ({"val/b": [70]}, 5, 70, ("validation",)),
        ({"test/b": [60], "val/b": [70]}, 1, 60, ()),
    ],
)
def test_given_splits_are_used(tmp_path, pictures, seen, given, validation, test, held_out):
    pictures(tmp_path / "train", TWO)
    task = data.task(pictures(tmp_path, given))
    assert seen(task.test) == {test: "b"} and len(task.validation) == validation
    assert task.held_out == held_out
    assert not seen(task.train).keys() & seen(task.validation).keys()


def test_groups_stay_on_one_side(tmp_path, shard):
    rows = np.arange(90)
    shard(tmp_path / "train.parquet", rows.tolist(), (rows % 2).tolist(), group=rows % 30)
    with pytest.warns(UserWarning, match="holding out"):
        groups = [set(part.groups.tolist()) for part in parts(data.task(tmp_path))]
    assert sum(map(len, groups)) == len(set().union(*groups)) == 30


@pytest.mark.parametrize("folder", ["test", "test/unknown", "test/images"])
def test_an_unlabelled_split_beside_whole_ones_is_left_out(tmp_path, pictures, seen, folder):
    pictures(tmp_path / "train", TWO)
    pictures(tmp_path, {"val/a": [90], "val/b": [91], folder: [99]})
    (tmp_path / folder / "never opened.png").touch()
    with pytest.warns(UserWarning, match="test split .* has no labels"):
        assert seen(data.task(tmp_path).test) == {90: "a", 91: "b"}


def test_the_broken_files_of_every_split_are_named_at_once(tmp_path, pictures):
    pictures(tmp_path, {"train/a": [1], "train/b": [2], "test/a": [3]})
    for name in ("train/a/one.png", "train/b/two.jpg", "test/a/three.png"):
        (tmp_path / name).touch()
    with pytest.raises(ValueError, match="3 files cannot be read") as caught:
        data.task(tmp_path)
    assert all(name in str(caught.value) for name in ("one.png", "two.jpg", "three.png"))


def test_an_unlabelled_test_folder_is_replaced_aloud(tmp_path, pictures, seen):
    pictures(tmp_path / "train", TWO)
    with pytest.warns(UserWarning) as caught:
        task = data.task(pictures(tmp_path, {"test": [99]}))
    assert "test split" in str(caught[0].message) and 99 not in seen(task.test)
    assert task.held_out == ("validation", "test")


@pytest.mark.filterwarnings("ignore:.*holding out")
@pytest.mark.parametrize(
    ("greys", "cause"),
    [
        ({}, "no data in"),
        ({".": [1, 2]}, "no labels"),
        ({"cat": [1, 2]}, r"single class \(cat\)"),
        ({"a": [1], "b": [2]}, "too small to split"),
        (
            {"train/a": [1, 2], "train/b": [3], "test/b": [4], "test/c": [5]},
            "no training samples of: c",
        ),
    ],
)
def test_what_cannot_be_a_task_is_refused(tmp_path, pictures, greys, cause):
    with pytest.raises(ValueError, match=cause):
        data.task(pictures(tmp_path, greys))


def test_a_declared_class_needs_training_samples_too(tmp_path, shard):
    shard(tmp_path / "train.parquet", [1, 2, 3, 4], [0, 0, 1, 1], ["a", "b", "c"])
    shard(tmp_path / "test.parquet", [5], [2], ["a", "b", "c"])
    with pytest.raises(ValueError, match="no training samples of: c"):
        data.task(tmp_path)


def test_a_single_class_is_refused_before_decoding(tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat" / "not read.png").touch()
    with pytest.raises(ValueError, match="single class"):
        data.task(tmp_path)


def test_an_array_is_not_a_source():
    with pytest.raises(ValueError, match="a name or a path"):
        data.task(np.eye(3))


SMALL = {"train/apple": [1, 2, 3], "train/wolf": [4, 5], "test/apple": [6], "test/wolf": [7]}


@pytest.fixture
def task(home, pictures):
    pictures(home / "cifar100", SMALL)
    pictures(home / "cifar10", {"train/a": [11, 12], "train/b": [13, 14], "test/a": [15]})
    return data.task("cifar10", size=4)


def test_ood_sets_lose_shared_classes_and_take_the_tasks_size(task, seen):
    train, validation, test = map(seen, parts(task.outliers("cifar100")))
    assert sorted([*train, *validation]) == [1, 2, 3] and test == {6: "apple"}
    assert seen(task.test_set("cifar100")) == test
    assert sorted(seen(task.pool("cifar100"))) == [1, 2, 3]
    assert task.pool("cifar100").inputs.shape == (3, 3, 4, 4)


def test_an_undivided_ood_set(task, tmp_path, pictures, seen):
    pictures(tmp_path, {".": range(20, 40)})
    with pytest.warns(UserWarning, match="holding out 4"):
        splits = task.outliers(tmp_path)
    assert sorted(grey for part in parts(splits) for grey in seen(part)) == [*range(20, 40)]
    assert len(task.test_set(tmp_path)) == len(task.pool(tmp_path)) == 20


def test_a_folder_that_shares_a_name_with_our_set_is_the_users_own(task, home, monkeypatch):
    monkeypatch.chdir(home)
    assert len(data.task(Path("cifar10")).test_set("cifar100")) == 2


def test_unfit_ood_sets_are_refused(task):
    with pytest.raises(ValueError, match="the task itself"):
        task.outliers("cifar10")
    with pytest.raises(ValueError, match="the task itself"):
        data.task("cifar100").test_set("cifar100-disjoint")
    with pytest.raises(ValueError, match="another kind of data than cifar10"):
        task.test_set("synth-beeps")
    with pytest.raises(ValueError, match="another kind of data"):
        task.test_set(data.load("faces", "test", size=5))


def test_vectors_must_be_equally_wide(tmp_path):
    x, y = np.eye(6), np.arange(6) % 2
    np.savez(tmp_path / "task.npz", x_train=x, y_train=y, x_test=-x, y_test=y)
    np.save(tmp_path / "other.npy", np.eye(5))
    with pytest.raises(ValueError, match=r"shape \(5,\), and the task's \(6,\)"):
        data.task(tmp_path / "task.npz").test_set(tmp_path / "other.npy")


@pytest.mark.filterwarnings("ignore:.*holding out")
def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": np.arange(20.0), "b": 100.0})
    task = data.task(data.Samples(frame, np.arange(20) % 2))
    swapped = data.Samples(pd.DataFrame({"b": [7.0], "a": [8.0]}))
    assert task.test_set(swapped).inputs.tolist() == [[8, 7]]
    with pytest.raises(ValueError, match="has the columns .'a', 'c'."):
        task.test_set(data.Samples(pd.DataFrame({"a": [7.0], "c": [8.0]})))


@pytest.mark.filterwarnings("ignore:.*holding out")
def test_a_task_may_go_without_labels(tmp_path, pictures):
    task = data.task(pictures(tmp_path, {".": range(20)}), labelled=False)
    assert list(map(len, parts(task))) == [15, 1, 4] and task.train.labels is None

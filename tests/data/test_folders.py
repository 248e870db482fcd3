"""Folders as people have them."""

import pytest

from oodlib import data
from oodlib.data import loading


def test_class_folders(tmp_path, pictures, seen):
    samples = data.load(pictures(tmp_path, {"dog": [1], "cat": [2], "cat/2024/May": [3]}))
    assert samples.classes == ("cat", "dog") and not samples.mirror
    assert seen(samples) == {1: "dog", 2: "cat", 3: "cat"}


def test_a_flat_folder_has_no_labels_and_any_sizes(tmp_path, picture, seen):
    picture(tmp_path / "a.png", 1, (3, 50))
    picture(tmp_path / "b.png", 2, (64, 64))
    samples = data.load(tmp_path, size=12)
    assert seen(samples) == {1: None, 2: None} and samples.inputs.shape == (2, 3, 12, 12)


def test_stray_files_are_skipped(tmp_path, pictures, seen):
    pictures(tmp_path, {"a": [1], "b": [2], "__MACOSX/a": [3], "a/.ipynb_checkpoints": [4]})
    (tmp_path / "empty").mkdir()
    for name in (".DS_Store", "notes.txt", "a/Thumbs.db", "a/desktop.ini", "a/._001.png"):
        (tmp_path / name).write_text("stray")
    samples = data.load(tmp_path)
    assert seen(samples) == {1: "a", 2: "b"} and samples.classes == ("a", "b")


def test_files_keep_step_with_samples_and_other_types_are_named(tmp_path, pictures):
    pictures(tmp_path, {"b": [1, 3], "a": [2]})
    (tmp_path / "b" / "002.dng").touch()
    with pytest.warns(UserWarning, match=r"do not read their type: \S*002\.dng\.$"):
        stems = [int(file.stem) for file in data.files(tmp_path)]
        assert stems == data.load(tmp_path).inputs[:, 0, 0, 0].tolist() == [2, 1, 3]
    with pytest.raises(ValueError, match="not a folder with a file for each"):
        data.files("faces", "test")


def test_labels_follow_training_when_a_class_is_missing_from_test(tmp_path, pictures):
    pictures(tmp_path, {"train/a": [1], "train/b": [2], "train/c": [3], "test/c": [4]})
    test = data.load(tmp_path, "test")
    assert test.classes == ("a", "b", "c") and test.labels.tolist() == [2]


def test_folders_that_differ_in_case_are_one_class_unless_they_are_letters(tmp_path, pictures):
    pictures(tmp_path, {"train/a": [1], "train/cat": [2], "test/A": [3], "test/CAT": [4]})
    test = data.load(tmp_path, "test")
    assert test.classes == ("a", "cat", "A") and test.labels.tolist() == [2, 1]


def test_an_accent_matches_however_it_is_stored(tmp_path, pictures):
    pictures(tmp_path, {"train/bar": [1], "train/cafe\u0301": [2], "test/caf\u00e9": [3]})
    test = data.load(tmp_path, "test")
    assert test.classes == ("bar", "caf\u00e9") and test.labels.tolist() == [1]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "test"),
        ("Training", "Testing"),
        ("archive/train", "archive/test"),
        ("train/train", "test/test"),
        ("training_set", "test_set"),
        ("train2017", "test2017"),
        ("seg_train/seg_train", "seg_test/seg_test"),
    ],
)
def test_split_folders_are_never_taken_for_classes(tmp_path, pictures, seen, train, test):
    pictures(tmp_path, {f"{train}/a": [1], f"{train}/b": [2], f"{test}/b": [3]})
    assert seen(data.load(tmp_path, "train")) == {1: "a", 2: "b"}
    assert seen(data.load(tmp_path, "test")) == {3: "b"}


@pytest.mark.parametrize("classes", [("bus", "train"), ("bullet_train", "test_tube")])
def test_classes_are_never_taken_for_splits(tmp_path, pictures, classes):
    assert data.load(pictures(tmp_path, dict.fromkeys(classes, [1]))).classes == classes


def test_a_folder_unpacked_inside_its_namesake(tmp_path, pictures, seen):
    pictures(tmp_path, {"pets/pets/cat": [1], "pets/pets/dog": [2]})
    assert seen(data.load(tmp_path / "pets")) == {1: "cat", 2: "dog"}


def test_a_folder_beside_the_splits_is_left_out_aloud(tmp_path, pictures):
    pictures(tmp_path, {"train/a": [1], "val/a": [2], "to sort": [3]})
    with pytest.warns(UserWarning, match="Left out.*to sort"):
        assert set(loading.splits(tmp_path)) == {"train", "validation"}


@pytest.mark.parametrize(
    ("greys", "cause"),
    [
        ({}, "no data in"),
        ({"train/a": [1], "train": [2]}, r"002\.png lies beside the class folders"),
        ({"train/a": [1], "val/a": [2], "valid/a": [3]}, "could be the validation split"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, pictures, greys, cause):
    with pytest.raises(ValueError, match=cause):
        data.load(pictures(tmp_path, greys))


def test_class_folders_of_sounds(tmp_path, tone, picture):
    tone(tmp_path / "low" / "a.wav", 200)
    tone(tmp_path / "high" / "a.flac", 4000, rate=22_050, channels=2)
    samples = data.load(tmp_path)
    high, low = samples.inputs[:, 0].mean(2).argmax(1)
    assert samples.classes == ("high", "low") and samples.labels.tolist() == [0, 1] and high > low
    picture(tmp_path / "low" / "cover.png")
    with pytest.raises(ValueError, match=r"mixes images and sounds.*cover\.png"):
        data.load(tmp_path)


def test_links_are_followed_but_not_in_circles(tmp_path, pictures):
    pictures(tmp_path, {"set/a": [1], "elsewhere": [2]})
    links = {"set/a/up": "set", "set/b": "elsewhere", "elsewhere/in": "x", "x/back": "elsewhere"}
    (tmp_path / "x").mkdir()
    try:
        for link, target in links.items():
            (tmp_path / link).symlink_to(tmp_path / target, target_is_directory=True)
    except OSError:
        pytest.skip("this account cannot make links")
    assert data.load(tmp_path / "set").inputs[:, 0, 0, 0].tolist() == [1, 2]

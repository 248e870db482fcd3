"""Parquet as the Hugging Face hub really has it."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from oodlib import data


@pytest.mark.parametrize("columns", [("image", "label"), ("img", "fine_label")])
@pytest.mark.parametrize(
    "pattern",
    [
        "{split}-0000{i}-of-00002.parquet",
        "data/{split}-0000{i}-of-00002-{i}f3a9c0de41b7725.parquet",
        "plain_text/{split}/000{i}.parquet",
        "{split}/{split}-{i}.parquet",
        "mine-{split}-{i}.parquet",
    ],
)
@pytest.mark.parametrize("held", ["valid", "validation"])
def test_the_hubs_layouts_read_alike(tmp_path, shard, seen, columns, pattern, held):
    for split, i, grey, label in [("train", 0, 1, 1), ("train", 1, 2, 0), (held, 0, 3, 1)]:
        file = tmp_path / pattern.format(split=split, i=i)
        shard(file, [grey], [label], ["cat", "dog"], columns=columns, coarse_label=[7])
    assert seen(data.load(tmp_path, "train")) == {1: "dog", 2: "cat"}
    assert seen(data.load(tmp_path, "validation")) == {3: "dog"}


def test_a_partly_converted_split_is_no_second_configuration(tmp_path, shard, seen):
    shard(tmp_path / "default/partial-train/0000.parquet", [1])
    shard(tmp_path / "default/test/0000.parquet", [2])
    assert seen(data.load(tmp_path, "train")) == {1: None}


def test_classes_are_matched_by_name(tmp_path, shard):
    shard(tmp_path / "train.parquet", [1, 2, 3], [0, 1, 2], ["dog", "cat", "owl"])
    shard(tmp_path / "test.parquet", [4, 5], [0, 1], ["owl", "dog"])
    test = data.load(tmp_path, "test")
    assert test.classes == ("dog", "cat", "owl") and test.labels.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("labels", "names", "classes"),
    [
        ([10, 2], None, ("2", "10")),
        (["b", "a"], None, ("a", "b")),
        ([1, 0], ["crane", "crane"], ("crane (0)", "crane (1)")),
    ],
)
def test_classes_without_distinct_declared_names(tmp_path, shard, labels, names, classes):
    samples = data.load(shard(tmp_path / "all.parquet", [1, 2], labels, names))
    assert samples.classes == classes and samples.labels.tolist() == [1, 0]


def test_hidden_labels_are_no_labels(tmp_path, shard):
    assert data.load(shard(tmp_path / "test.parquet", [1, 2], [-1, -1], ["a"])).labels is None


def test_two_configurations_are_refused_with_the_choices(tmp_path, shard, seen):
    shard(tmp_path / "cropped" / "train-0.parquet", [1])
    shard(tmp_path / "full" / "train-0.parquet", [2])
    with pytest.raises(ValueError, match="several configurations.*cropped.*full"):
        data.load(tmp_path, "train")
    assert seen(data.load(tmp_path / "full")) == {2: None}


def test_sounds_decode_as_their_files_do_and_keep_their_groups(tmp_path, tone):
    files = [tone(tmp_path / "wav" / f"{hertz}.wav", hertz) for hertz in (200, 400, 800)]
    audio = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    pq.write_table(pa.table({"audio": audio, "group": ["x", "y", "x"]}), tmp_path / "a.parquet")
    samples = data.load(tmp_path / "a.parquet")
    assert torch.equal(samples.inputs, data.load(tmp_path / "wav").inputs)
    assert samples.groups[0] == samples.groups[2] != samples.groups[1]


def test_frames_of_one_traffic_sign_form_a_group(home, shard):
    files = ["00001_00000_00000.jpg", "00001_00001_00000.jpg", "00001_00000_00029.jpg"]
    shard(home / "gtsrb10" / "train-0.parquet", [1, 2, 3], files=files)
    assert data.load("gtsrb10", "train").groups.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"text": ["a"]}, "needs a column named image"),
        ({"image": [{"bytes": None, "path": "a.png"}]}, "Cannot read the image 0 of"),
        ({"image": [b"rubbish"]}, "Cannot read the image 0 of"),
        ({"image": [b"", b""], "label": [0, None]}, "1 of 2 rows have no label: .*a.parquet"),
        ({"image": [b""], "labels": [[0, 1]]}, "is not a class"),
        ({"image": pa.array([], pa.binary())}, "There are no images"),
    ],
)
def test_unusable_tables_are_refused(tmp_path, columns, cause):
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=cause):
        data.load(tmp_path)


def test_a_git_lfs_pointer_is_named(tmp_path):
    (tmp_path / "train.parquet").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match=r"Cannot read .*train\.parquet"):
        data.load(tmp_path)

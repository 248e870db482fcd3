"""Copies are found by their content: they stay on one side of a split, and leave OOD sets."""

import numpy as np
import pytest
import torch
from PIL import Image

from oodlib import data
from oodlib.data import copies

pytestmark = pytest.mark.filterwarnings("ignore:.*holding out")


def write(folder, seeds, suffix=".png", side=64):
    """A smooth random picture for each seed."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        coarse = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4, 4), np.uint8))
        coarse.resize((side, side), Image.BICUBIC).save(folder / f"{seed}{suffix}")
    return folder


@pytest.mark.parametrize(("suffix", "side"), [(" (1).png", 64), (" small.jpg", 48)])
def test_copies_stay_on_one_side_of_a_cut(tmp_path, suffix, side):
    for name, seeds in {"a": range(15), "b": range(15, 30)}.items():
        write(write(tmp_path / name, seeds), seeds, suffix, side)
    files = zip(data.load(tmp_path).inputs.numpy(), data.files(tmp_path), strict=True)
    seed_of = {x.tobytes(): file.stem.split()[0] for x, file in files}
    task = data.task(tmp_path)
    parts = (task.train, task.validation, task.test)
    seeds = [{seed_of[x.tobytes()] for x in part.inputs.numpy()} for part in parts]
    assert sum(map(len, seeds)) == 30 and sum(map(len, parts)) == 60


def test_copies_leave_a_given_test_split_and_ood_sets(tmp_path):
    write(tmp_path / "id/train/a", range(10))
    write(tmp_path / "id/train/b", range(10, 20))
    write(tmp_path / "id/test/a", [3, 20, 21], ".jpg")
    with pytest.warns(UserWarning, match="Leaving out 1 of the 3"):
        task = data.task(tmp_path / "id")
    assert torch.equal(task.test.inputs, data.load(tmp_path / "id", "test").inputs[:2])

    ood = write(tmp_path / "ood", [1, 20, 30], ".jpg")
    with pytest.warns(UserWarning, match="Leaving out 2 of the 3"):
        assert torch.equal(task.test_set(ood).inputs, data.load(ood / "30.jpg").inputs)
        assert len(task.pool(data.load(ood))) == 1
    with pytest.raises(ValueError, match="is no test"):
        task.test_set(task.train)


def test_pictures_of_a_fixed_camera_are_no_copies_of_each_other():
    rng = np.random.default_rng(0)
    scene = rng.uniform(20, 230, (3, 12, 12))
    frames = torch.tensor(scene + rng.normal(0, 2, (40, 3, 12, 12))).byte()
    assert copies.is_copy(frames[29:], frames[:30]).tolist() == [True] + [False] * 10


def test_equal_vectors_join_the_groups_that_they_are_in():
    samples = data.Samples([[1.0], [2.0], [2.0], [3.0], [4.0]], groups=[7, 7, 8, 8, 9])
    assert copies.grouped(samples).groups.tolist() == [0, 0, 0, 0, 1]

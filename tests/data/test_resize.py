"""The aliased resize: the whole image, by bilinear interpolation with no antialiasing."""

import numpy as np
import pytest
import skimage.data
import torch
import torch.nn.functional as F
from PIL import Image

from oodlib import data
from oodlib.data.formats import images


def aliased(greys, size):
    image = Image.fromarray(np.array(greys, np.uint8))
    return images.resize(image, size, "aliased")[0].tolist()


def by_torch(x, size):
    return F.interpolate(x.double(), (size, size), mode="bilinear", antialias=False)


def test_shrinking_reads_only_the_pixels_around_each_new_centre():
    # Of 8 columns, the new centres lie at 1.5 and 5.5. Of 6 rows, they lie on rows 1 and 4.
    greys = np.full((6, 8), 255)
    greys[1] = [99, 10, 20, 99, 99, 30, 50, 99]
    greys[4] = [99, 0, 1, 99, 99, 200, 100, 99]
    assert aliased(greys, 2) == [[15, 40], [1, 150]]  # a half is rounded up


def test_enlarging_repeats_the_edges():
    # The new centres lie at -0.25, 0.25, 0.75 and 1.25.
    assert aliased([[0, 100], [200, 100]], 4) == [
        [0, 25, 75, 100],
        [50, 63, 88, 100],
        [150, 138, 113, 100],
        [200, 175, 125, 100],
    ]


@pytest.mark.parametrize("shape", [(375, 500), (150, 150), (32, 90), (1, 7), (28, 28)])
@pytest.mark.parametrize("suffix", ["jpg", "png", "npy"])
def test_a_file_is_resized_from_all_its_pixels_as_torch_does_it(tmp_path, shape, suffix):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    file = tmp_path / f"a.{suffix}"
    if suffix == "npy":
        np.save(file, pixels.transpose(2, 0, 1)[None])
    else:
        Image.fromarray(pixels).save(file)
        pixels = np.array(Image.open(file))
    expected = by_torch(torch.from_numpy(pixels).permute(2, 0, 1)[None], 32)
    assert (data.load(file, resize="aliased").inputs - expected).abs().max() <= 0.5 + 1e-6


@pytest.mark.parametrize("resize", images.RESIZES)
def test_an_image_of_the_right_size_is_untouched(tmp_path, resize):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32), np.uint8)
    np.save(tmp_path / "a.npy", pixels)
    assert np.array_equal(data.load(tmp_path, resize=resize).inputs, pixels)


def test_built_in_sets_are_resized_so_too():
    faces = torch.from_numpy((skimage.data.lfw_subset()[50:100] * 255).round())
    loaded = data.load("faces", "test", size=8, resize="aliased").inputs
    assert (loaded - by_torch(faces[:, None], 8)).abs().max() <= 0.5 + 1e-6


def test_a_task_resizes_its_ood_sets_as_it_does_its_own(tmp_path):
    x = np.zeros((16, 9, 9), np.uint8)
    x[:, 4, 4] = 200 + np.arange(16)  # the one pixel that an aliased resize to 1 x 1 reads
    np.savez(tmp_path / "task.npz", x_train=x[:4], y_train=[0, 0, 1, 1], x_test=x[4:5], y_test=[0])
    np.savez(ood := tmp_path / "ood.npz", x_train=x[8:12], x_test=x[12:])
    task = data.task(tmp_path / "task.npz", size=1, resize="aliased")
    assert task.test.inputs.unique().tolist() == [204]
    assert task.test_set(ood).inputs.unique().tolist() == [212, 213, 214, 215]

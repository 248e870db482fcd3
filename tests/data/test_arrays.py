"""NumPy files: images in any usual arrangement, vectors, and never a pickle."""

import pickle

import numpy as np
import pytest

from oodlib import data

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 3, 8, 8), np.uint8)
LAST = PIXELS.transpose(0, 2, 3, 1)
Y = np.array([10, 2, 2, 10, 2])


@pytest.mark.parametrize(
    "x",
    [
        PIXELS,
        LAST,
        np.asfortranarray(LAST),
        PIXELS / 255,
        LAST.astype(np.float32),
        LAST.astype(np.int64),
        LAST.astype(np.uint16) * 257,
        np.concatenate([LAST, np.full((5, 8, 8, 1), 255, np.uint8)], 3),
    ],
)
def test_colour_images_in_any_order_and_scale(tmp_path, x):
    np.save(tmp_path / "x.npy", x)
    assert np.array_equal(data.load(tmp_path / "x.npy", size=8).inputs, PIXELS)


@pytest.mark.parametrize("x", [PIXELS[:, 0], PIXELS[:, :1], LAST[..., :1]])
def test_grey_images_fill_three_channels(tmp_path, x):
    np.save(tmp_path / "x.npy", x)
    assert np.array_equal(data.load(tmp_path, size=8).inputs, PIXELS[:, [0, 0, 0]])


def test_vectors_keep_their_values(tmp_path):
    np.save(tmp_path / "features.npy", [[-3.5, 1000], [0, 2]])
    assert data.load(tmp_path / "features.npy").inputs.tolist() == [[-3.5, 1000], [0, 2]]


@pytest.mark.parametrize(
    ("arrays", "classes"),
    [
        ({"y": Y}, ("2", "10")),
        ({"labels": Y[:, None].astype(float)}, ("2", "10")),
        ({"y": np.eye(2)[Y // 10]}, ("0", "1")),
        ({"y": np.array(["é", "b", "b", "é", "b"])}, ("b", "é")),
        ({"y": Y // 10, "class_names": np.array(["zebra", "ant"])}, ("zebra", "ant")),
    ],
)
def test_labels_as_numbers_names_or_one_hot(tmp_path, arrays, classes):
    np.savez_compressed(tmp_path / "set.npz", x=PIXELS, **arrays)
    samples = data.load(tmp_path / "set.npz")
    assert samples.classes == classes and samples.labels.tolist() == [1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    "files",
    [
        {"mine.npz": ["x_train", "y_train", "x_test", "y_test"]},
        {"train.npz": ["x", "y"], "test.npz": ["images", "labels"]},
        {"mine_train.npz": ["arr_0", "arr_1"], "mine_test.npz": ["arr_0", "arr_1"]},
        {f"{n}.npz": ["arr_0"] for n in ("x_train", "y_train", "x_test", "y_test")},
        {f"{n}.npy": [""] for n in ("X_train", "Y_train", "test_images", "test_labels")},
    ],
)
def test_splits_in_a_folder_share_the_training_classes(tmp_path, files):
    arrays = iter([PIXELS, Y, PIXELS[3:4], Y[3:4]])
    for name, keys in files.items():
        if name.endswith(".npy"):
            np.save(tmp_path / name, next(arrays))
        else:
            np.savez(tmp_path / name, **{key: next(arrays) for key in keys})
    test = data.load(tmp_path, "test", size=8)
    assert test.classes == ("2", "10") and test.labels.tolist() == [1]
    assert np.array_equal(test.inputs, PIXELS[3:4]) and len(data.load(tmp_path, "train")) == 5


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": PIXELS / 128 - 1}, "before any normalising"),
        ({"x": np.array([[np.nan, 1]])}, "NaN"),
        ({"x": np.zeros((2, 8, 8, 8))}, "1, 3 or 4 channels"),
        ({"x": np.zeros(5)}, "images or N x D vectors"),
        ({"x": PIXELS[:0]}, "images or N x D vectors"),
        ({"x": PIXELS, "y": Y[:4]}, "one per input"),
        ({"x": PIXELS, "y": Y / 3}, "whole numbers or names"),
        ({"x": PIXELS, "y": Y, "classes": np.array(["a", "b"])}, "too few"),
        ({"x": PIXELS, "images": PIXELS}, "could be the inputs"),
        ({"foo": PIXELS, "bar": Y}, r"Cannot tell.*'foo'.*'bar'"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(ValueError, match=cause):
        data.load(tmp_path / "set.npz")


def test_no_pickle_is_run(tmp_path, payload):
    objects = np.array([payload] * 5)
    np.save(tmp_path / "objects.npy", objects)
    np.savez(tmp_path / "inputs.npz", x=objects)
    np.savez(tmp_path / "labels.npz", x=PIXELS, y=objects)
    for name in ("plain.npy", "plain.npz", "plain.pkl", "plain.pt"):
        (tmp_path / name).write_bytes(pickle.dumps(payload))
    for file in list(tmp_path.iterdir()):
        with pytest.raises(ValueError, match=file.name):
            data.load(file)
    assert not payload.evidence.exists()


@pytest.mark.parametrize(("save", "name"), [(np.save, "cut.npy"), (np.savez, "cut.npz")])
def test_a_truncated_file_is_named(tmp_path, save, name):
    save(file := tmp_path / name, PIXELS)
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(ValueError, match=name):
        data.load(file)

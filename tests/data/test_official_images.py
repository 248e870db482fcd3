"""Each image set's reader, on small files laid out as its makers and torchvision lay them out."""

import gzip
import pickle
import struct

import numpy as np
import pytest
from scipy.io import savemat

from oodlib import data

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 3, 32, 32), np.uint8)


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)


def rows(samples):
    """For each image, its place in `PIXELS`, with its label."""
    places = [np.flatnonzero((x.numpy() == PIXELS).all((1, 2, 3)))[0] for x in samples.inputs]
    labels = [None] * len(places) if samples.labels is None else samples.labels.tolist()
    return dict(zip(places, labels, strict=True))


def batch(places, **labels):
    return pickle.dumps({"data": PIXELS[places].reshape(-1, 3072), **labels}, 2)


@pytest.mark.parametrize("place", ["", "cifar10", "cifar10/unpacked"])
def test_cifar10(home, place):
    root = home / place / "cifar-10-batches-py"
    write(root / "batches.meta", pickle.dumps({"label_names": ["ship", "cat"]}))
    write(root / "test_batch", batch([5], labels=[1]))
    for i in range(5):
        write(root / f"data_batch_{i + 1}", batch([i], labels=[i % 2]))
    for source in ("cifar10", root, root.parent):
        train, test = data.load(source, "train"), data.load(source, "test")
        assert rows(train) == {0: 0, 1: 1, 2: 0, 3: 1, 4: 0} and rows(test) == {5: 1}
        assert test.classes == ("ship", "cat") and train.mirror


def test_cifar100_and_its_part_outside_cifar10(home):
    root = home / "cifar-100-python"
    write(root / "meta", pickle.dumps({"fine_label_names": ["apple", "bus", "wolf", "worm"]}))
    write(root / "test", batch([0, 1, 2, 3], fine_labels=[2, 3, 1, 0], coarse_labels=[0] * 4))
    assert rows(data.load("cifar100", "test")) == {0: 2, 1: 3, 2: 1, 3: 0}
    assert rows(data.load("cifar100-disjoint", "test")) == {1: 3, 3: 0}


def test_svhn_calls_zero_ten(home):
    content = {"X": PIXELS[:3].transpose(2, 3, 1, 0), "y": np.array([[10], [1], [9]], np.uint8)}
    savemat(home / "test_32x32.mat", content)
    test = data.load("svhn", "test")
    assert rows(test) == {0: 0, 1: 1, 2: 9} and not test.mirror
    assert test.classes == tuple("0123456789")


@pytest.mark.parametrize(
    ("place", "suffix", "pack"), [("mnist", ".gz", gzip.compress), ("MNIST/raw", "", bytes)]
)
def test_mnist(home, place, suffix, pack):
    digits = PIXELS[:2, :1, :28, :28]
    images = struct.pack(">4I", 2051, 2, 28, 28) + digits.tobytes()
    file = home / place / f"t10k-images-idx3-ubyte{suffix}"
    write(file, pack(images))
    labels = struct.pack(">2I2B", 2049, 2, 7, 0)
    write(home / place / f"t10k-labels-idx1-ubyte{suffix}", pack(labels))
    test = data.load("mnist", "test", size=28)
    assert np.array_equal(test.inputs, digits.repeat(3, 1)) and test.labels.tolist() == [7, 0]
    write(file, pack(images[:-1]))
    with pytest.raises(ValueError, match="t10k-images"):
        data.load("mnist", "test")


@pytest.fixture
def tiny(home, picture):
    root = home / "tiny-imagenet-200"
    write(root / "wnids.txt", "n01644900\nn01443537\n")
    write(root / "words.txt", "n01443537\tgoldfish, Carassius auratus\nn01644900\ttailed frog\n")
    for grey, wnid in enumerate(["n01443537", "n01644900"]):
        picture(root / "train" / wnid / "images" / f"{wnid}_0.JPEG", grey)
        write(root / "train" / wnid / f"{wnid}_boxes.txt", "")
    picture(root / "test" / "images" / "test_0.JPEG", 9)
    return root


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("val_0.JPEG\tn01644900\t0\t3\t60\t63\n", "utf-8"),
        ("val_0.JPEG\tn01644900\t0\t3\t60\t63\r\n\r\n", "utf-16"),
        ("val_0.JPEG n01644900 0 3 60 63", "utf-8-sig"),
        ('file;class\n"val_0.JPEG";"n01644900";0', "utf-8"),
    ],
)
def test_tiny_imagenet_tests_on_its_validation_split(tiny, picture, seen, line, encoding):
    picture(tiny / "val" / "images" / "val_0.JPEG", 5)
    write(tiny / "val" / "val_annotations.txt", line.encode(encoding))
    train, test = data.load("tiny-imagenet", "train"), data.load("tiny-imagenet", "test")
    assert seen(train) == {0: "n01443537 goldfish", 1: "n01644900 tailed frog"}
    assert seen(test) == {5: "n01644900 tailed frog"} and test.classes == train.classes


def test_tiny_imagenet_sorted_into_folders_or_missing_a_label(tiny, picture):
    picture(tiny / "val" / "n01644900" / "val_0.JPEG")
    assert data.load(tiny, "test").labels.tolist() == [1]
    picture(tiny / "val" / "images" / "val_1.JPEG")
    write(tiny / "val" / "val_annotations.txt", "")
    with pytest.raises(ValueError, match=r"val_1\.JPEG a known class"):
        data.load(tiny, "test")


def test_odins_five_sets_side_by_side(home, picture, seen):
    folders = {
        "tiny-imagenet-resize": "Imagenet_resize/Imagenet_resize",
        "tiny-imagenet-crop": "Imagenet/test",
        "lsun": "LSUN_resize/LSUN_resize",
        "lsun-crop": "LSUN/test",
        "isun": "iSUN/iSUN_patches",
    }
    for grey, folder in enumerate(folders.values()):
        picture(home / folder / "0.jpg", grey)
    assert [seen(data.load(name)) for name in folders] == [{grey: None} for grey in range(5)]
    with pytest.raises(ValueError, match="several sets.*lsun.*isun"):
        data.load(home)


def test_voc12_is_labelled_by_whole_objects(home, picture, seen):
    root = home / "VOCdevkit" / "VOC2012"
    person = "<object><name>person</name><part><name>head</name></part></object>"
    dog = "<object><name>dog</name></object>"
    for grey, objects in enumerate([person, person + dog + dog, dog]):
        picture(root / "JPEGImages" / f"2008_{grey}.jpg", grey)
        write(root / "Annotations" / f"2008_{grey}.xml", f"<annotation>{objects}</annotation>")
    write(root / "ImageSets/Main/train.txt", "2008_2\n")
    write(root / "ImageSets/Main/val.txt", "2008_0\n2008_1\n")
    assert seen(data.load("voc12", "train")) == {2: "dog"}
    assert seen(data.load("voc12", "test")) == {0: "person", 1: "dog+person"}


def test_imagenet_with_its_development_kit(home, picture, seen):
    kit = home / "imagenet" / "ILSVRC2012_devkit_t12" / "data"
    write(kit / "ILSVRC2012_validation_ground_truth.txt", "2\n2\n1\n")
    rows = [(1, "n02119789", "kit fox, Vulpes", 0), (2, "n01440764", "tench", 0), (3, "n0", "", 2)]
    fields = [(name, object) for name in ("ILSVRC2012_ID", "WNID", "words", "num_children")]
    savemat(kit / "meta.mat", {"synsets": np.array(rows, fields)[:, None]})
    for number in (1, 3):
        picture(home / "imagenet" / f"ILSVRC2012_val_{number:08}.JPEG", number)
    assert seen(data.load("imagenet")) == {1: "n01440764 tench", 3: "n02119789 kit_fox"}


def test_imagenet_as_torchvision_leaves_it(home, pictures, seen):
    pictures(home / "imagenet", {"val/n01484850": [1], "val/n01440764": [2], "train/n0": [3]})
    assert seen(data.load("imagenet", "test")) == {1: "n01484850", 2: "n01440764"}


def test_imagenette(home, pictures, seen):
    pictures(home / "imagenette2-160", {"train/n01": [1], "train/n02": [2], "val/n02": [3]})
    test = data.load("imagenette", "test")
    assert seen(test) == {3: "n02"} and test.labels.tolist() == [1]


def test_the_outlier_exposure_pool(home):
    np.save(home / "300K_random_images.npy", PIXELS.transpose(0, 2, 3, 1))
    assert rows(data.load("random-images-300k")) == dict.fromkeys(range(6))

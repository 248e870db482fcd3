"""Readers for image sets as their makers distribute them. Each lists one split, given the root.

Where the official test labels are secret, the official validation split serves as "test".
"""

import gzip
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from oodlib.data.formats import arrays, folders
from oodlib.data.formats.listing import Listing, read_text, reading, table
from oodlib.data.named import pickles

DIGITS = "0123456789"
FOLDERS = {"train": "train", "test": "val"}


def cifar10(root: Path, split: str) -> Listing:
    """Five pickled batches for training, and one for testing."""
    training = [f"data_batch_{number}" for number in range(1, 6)]
    return _cifar(root, training if split == "train" else ["test_batch"], "batches.meta", "")


def cifar100(root: Path, split: str) -> Listing:
    """One pickled batch for each split. We use the 100 fine classes."""
    return _cifar(root, [split], "meta", "fine_")


def _cifar(root: Path, names: list[str], meta: str, prefix: str) -> Listing:
    with reading(root / meta):
        classes = pickles.load(root / meta)[f"{prefix}label_names"]
    batches = []
    labels = []
    for name in names:
        with reading(root / name):
            batch = pickles.load(root / name)
            labels += [classes[number] for number in batch[f"{prefix}labels"]]
            batches.append(batch["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))
    return Listing("images", len(labels), chain(*batches), labels, classes)


def svhn(root: Path, split: str) -> Listing:
    """A MATLAB file for each split."""
    from scipy.io import loadmat

    file = root / f"{split}_32x32.mat"
    with reading(file):
        content = loadmat(file)
        labels = [DIGITS[int(y) % 10] for y in content["y"].ravel()]  # 10 means 0
        return Listing("images", len(labels), np.moveaxis(content["X"], 3, 0), labels, DIGITS)


def mnist(root: Path, split: str) -> Listing:
    """Two IDX files for each split: its images and its labels."""
    prefix = "train" if split == "train" else "t10k"
    labels = [DIGITS[y] for y in _idx(root / f"{prefix}-labels-idx1-ubyte")]
    pixels = _idx(root / f"{prefix}-images-idx3-ubyte")
    return Listing("images", len(pixels), pixels, labels, DIGITS)


def _idx(file: Path) -> np.ndarray:
    """The array in an IDX file, or in its gzipped namesake.

    The fourth byte counts the axes; their big-endian lengths follow, then the values.
    """
    with reading(file):
        zipped = file.with_suffix(".gz")
        content = file.read_bytes() if file.is_file() else gzip.decompress(zipped.read_bytes())
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def tiny_imagenet(root: Path, split: str) -> Listing:
    """Class folders in train/, and in val/ a folder of images with a list of their classes."""
    words = table(root / "words.txt")
    wordnet_ids = sorted(path.name for path in root.glob("train/n*"))
    class_of = {wnid: f"{wnid} {words.get(wnid, '')}".strip() for wnid in wordnet_ids}

    # Many people sort the validation images into class folders too.
    folder = root / FOLDERS[split]
    listed = table(folder / "val_annotations.txt")
    files = list(folders.files(folder))
    labels = []
    for file in files:
        wnid = listed.get(file.name, folders.class_folder(file, folder)).partition(" ")[0]
        if wnid not in class_of:
            raise ValueError(f"Neither its folder nor a list gives {file} a known class.")
        labels.append(class_of[wnid])
    return folders.of_files(files, labels, list(class_of.values()))


def voc12(root: Path, split: str) -> Listing:
    """Photographs, an XML file about each, and a list for each split. A class is "dog+person"."""
    names = read_text(root / f"ImageSets/Main/{FOLDERS[split]}.txt").split()
    labels = []
    for name in names:
        annotation = root / f"Annotations/{name}.xml"
        with reading(annotation):
            tags = ElementTree.parse(annotation).findall("object/name")
        objects = {str(tag.text).strip() for tag in tags}
        labels.append("+".join(sorted(objects)))
    return folders.of_files([root / f"JPEGImages/{name}.jpg" for name in names], labels)


def imagenet(root: Path, split: str) -> Listing:
    """The validation images, unpacked beside the development kit that holds their labels."""
    from scipy.io import loadmat

    kit = root / "ILSVRC2012_devkit_t12/data"
    files = sorted(root.rglob("ILSVRC2012_val_*.JPEG"))
    truth = read_text(kit / "ILSVRC2012_validation_ground_truth.txt").split()
    class_of = {}
    with reading(kit):
        for synset in loadmat(kit / "meta.mat", squeeze_me=True)["synsets"]:
            if synset["num_children"] == 0:
                first_name = synset["words"].split(",")[0].replace(" ", "_")
                class_of[int(synset["ILSVRC2012_ID"])] = f"{synset['WNID']} {first_name}"
        labels = [class_of[int(truth[int(file.stem[-8:]) - 1])] for file in files]
    return folders.of_files(files, labels, sorted(class_of.values()))


def imagenette(root: Path, split: str) -> Listing:
    """Class folders in train/ and val/."""
    return folders.parts(root)["train" if split == "train" else "validation"]()


def imagenet_by_class(root: Path, split: str) -> Listing:
    """The validation images as torchvision leaves them: a folder for each WordNet id."""
    return folders.parts(root)[None]()


def unlabelled(root: Path, split: None) -> Listing:
    """All the images below `root`, with no classes and no splits, as in ODIN's sets."""
    return folders.of_files(list(folders.files(root)))


def random_images(root: Path, split: None) -> Listing:
    """One array of images."""
    return arrays.parts(root / "300K_random_images.npy")[None]()

"""Readers for image sets as their makers distribute them.

Where the official test labels are secret, the official validation split serves as "test".
"""

import gzip
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from oodlib.data import arrays, folders, pickles
from oodlib.data.listing import Listing, Parts, read_text, reading, table

DIGITS = tuple("0123456789")


def _cifar(files: list[Path], meta: Path, prefix: str) -> Listing:
    with reading(meta):
        classes = pickles.load(meta)[f"{prefix}label_names"]
    batches, labels = [], []
    for file in files:
        with reading(file):
            batch = pickles.load(file)
            labels += [classes[label] for label in batch[f"{prefix}labels"]]
            shape = (len(batch[f"{prefix}labels"]), 3, 32, 32)
            batches.append(batch["data"].reshape(shape).transpose(0, 2, 3, 1))
    return Listing("images", meta.parent, len(labels), chain(*batches), labels, classes)


def cifar10(root: Path) -> Parts:
    files = {"train": [f"data_batch_{i}" for i in range(1, 6)], "test": ["test_batch"]}
    return {
        split: partial(_cifar, [root / name for name in names], root / "batches.meta", "")
        for split, names in files.items()
    }


def cifar100(root: Path) -> Parts:
    return {s: partial(_cifar, [root / s], root / "meta", "fine_") for s in ("train", "test")}


def _digits(pixels: np.ndarray, digits: np.ndarray, origin: Path) -> Listing:
    if len(pixels) != len(digits):
        raise ValueError(f"{origin} holds {len(pixels)} images, for {len(digits)} labels.")
    return Listing("images", origin, len(pixels), pixels, [str(int(d)) for d in digits], DIGITS)


def _svhn(file: Path) -> Listing:
    from scipy.io import loadmat

    with reading(file):
        content = loadmat(file)
        pixels, digits = np.moveaxis(content["X"], 3, 0), content["y"].ravel() % 10  # 10 means 0
    return _digits(pixels, digits, file)


def svhn(root: Path) -> Parts:
    files = {split: root / f"{split}_32x32.mat" for split in ("train", "test")}
    return {split: partial(_svhn, file) for split, file in files.items() if file.is_file()}


def _idx(file: Path) -> np.ndarray:
    """The fourth byte counts the axes; their big-endian lengths follow, then the values."""
    file = file if file.is_file() else file.with_suffix(".gz")
    with reading(file):
        content = gzip.decompress(file.read_bytes()) if file.suffix else file.read_bytes()
        shape = np.frombuffer(content, ">u4", content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _mnist(root: Path, prefix: str) -> Listing:
    pixels = _idx(root / f"{prefix}-images-idx3-ubyte")
    return _digits(pixels, _idx(root / f"{prefix}-labels-idx1-ubyte"), root)


def mnist(root: Path) -> Parts:
    prefixes = {"train": "train", "test": "t10k"}
    return {s: partial(_mnist, root, p) for s, p in prefixes.items() if any(root.glob(f"{p}-*"))}


def _tiny_imagenet(root: Path, split: str) -> Listing:
    words = table(root / "words.txt") if (root / "words.txt").is_file() else {}
    ids = sorted(path.name for path in root.glob("train/n*"))
    names = {wnid: f"{wnid} {words.get(wnid, '')}".strip() for wnid in ids}
    folder = root / split
    files = list(folders.files(folder))
    annotations = folder / "val_annotations.txt"
    # Training images lie in class folders, and many people sort the validation images so too.
    annotated = table(annotations) if (folder / "images").is_dir() else {}
    wnids = [annotated.get(file.name, "")[:9] or file.parts[len(folder.parts)] for file in files]
    for file, wnid in zip(files, wnids, strict=True):
        if wnid not in names:
            raise ValueError(f"Neither its folder nor {annotations} gives {file} a known class.")
    return folders.of_files(files, folder, [names[wnid] for wnid in wnids], list(names.values()))


def tiny_imagenet(root: Path) -> Parts:
    read = partial(_tiny_imagenet, root)
    return {"train": partial(read, "train"), "test": partial(read, "val")}


def _voc_images(root: Path, split: str) -> dict[Path, str]:
    """Each whole image, and the objects in it: "dog+person"."""
    found = {}
    for name in read_text(root / "ImageSets" / "Main" / f"{split}.txt").split():
        with reading(file := root / "Annotations" / f"{name}.xml"):
            objects = {str(n.text).strip() for n in ElementTree.parse(file).findall("object/name")}
        found[root / "JPEGImages" / f"{name}.jpg"] = "+".join(sorted(objects))
    return found


def _voc12(root: Path, split: str) -> Listing:
    found = {name: _voc_images(root, name) for name in ("train", "val")}
    classes = sorted({*found["train"].values(), *found["val"].values()})
    return folders.of_files(list(found[split]), root, list(found[split].values()), classes)


def voc12(root: Path) -> Parts:
    return {"train": partial(_voc12, root, "train"), "test": partial(_voc12, root, "val")}


def _imagenet(devkit: Path) -> Listing:
    from scipy.io import loadmat

    with reading(file := devkit / "data" / "meta.mat"):
        synsets = loadmat(file, squeeze_me=True)["synsets"]
        names = {
            int(s["ILSVRC2012_ID"]): f"{s['WNID']} {s['words'].split(',')[0].replace(' ', '_')}"
            for s in synsets
            if s["num_children"] == 0
        }
    files = [f for f in folders.files(devkit.parent) if f.name.startswith("ILSVRC2012_val_")]
    truth = read_text(file := devkit / "data" / "ILSVRC2012_validation_ground_truth.txt").split()
    with reading(file):
        labels = [names[int(truth[int(f.stem.rpartition("_")[2]) - 1])] for f in files]
    return folders.of_files(files, devkit.parent, labels, sorted(names.values()))


def imagenet(root: Path) -> Parts:
    """The validation images, unpacked beside the development kit that holds their labels."""
    return {"test": partial(_imagenet, root / "ILSVRC2012_devkit_t12")}


def imagenet_by_class(root: Path) -> Parts:
    """The validation images as torchvision leaves them: a folder for each WordNet id."""
    return {"test": partial(folders.read, root)}


def imagenette(root: Path) -> Parts:
    train = partial(folders.read, root / "train")
    return {"train": train, "test": partial(folders.read, root / "val", root / "train")}


def unlabelled(root: Path) -> Parts:
    """ODIN's sets: a heap of images."""
    return {None: lambda: replace(folders.read(root), labels=None)}


def random_images(root: Path) -> Parts:
    return arrays.parts(root / "300K_random_images.npy")

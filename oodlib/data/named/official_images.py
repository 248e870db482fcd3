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

from oodlib.data.formats import arrays, folders
from oodlib.data.formats.listing import Listing, Parts, read_text, reading, table
from oodlib.data.named import pickles
from oodlib.data.samples import Split

DIGITS = tuple("0123456789")
WORDNET_ID_LENGTH = len("n01443537")


def _cifar(files: list[Path], meta: Path, prefix: str) -> Listing:
    """The images in these batches. CIFAR-100's keys start with the `prefix` "fine_"."""
    with reading(meta):
        classes = pickles.load(meta)[f"{prefix}label_names"]
    batches = []
    labels = []
    for file in files:
        with reading(file):
            batch = pickles.load(file)
            numbers = batch[f"{prefix}labels"]
            labels += [classes[number] for number in numbers]
            pixels = batch["data"].reshape(len(numbers), 3, 32, 32)
            batches.append(pixels.transpose(0, 2, 3, 1))
    return Listing("images", meta.parent, len(labels), chain(*batches), labels, classes)


def cifar10(root: Path) -> Parts:
    """Five pickled batches for training, and one for testing."""
    read = partial(_cifar, meta=root / "batches.meta", prefix="")
    training = [root / f"data_batch_{number}" for number in range(1, 6)]
    return {"train": partial(read, training), "test": partial(read, [root / "test_batch"])}


def cifar100(root: Path) -> Parts:
    """One pickled batch for each split. We use the 100 fine classes."""
    read = partial(_cifar, meta=root / "meta", prefix="fine_")
    return {"train": partial(read, [root / "train"]), "test": partial(read, [root / "test"])}


def _digits(pixels: np.ndarray, digits: np.ndarray, origin: Path) -> Listing:
    if len(pixels) != len(digits):
        raise ValueError(f"{origin} holds {len(pixels)} images, for {len(digits)} labels.")
    labels = [str(int(digit)) for digit in digits]
    return Listing("images", origin, len(pixels), pixels, labels, DIGITS)


def _svhn(file: Path) -> Listing:
    from scipy.io import loadmat

    with reading(file):
        content = loadmat(file)
        pixels = np.moveaxis(content["X"], 3, 0)
        digits = content["y"].ravel() % 10  # 10 means 0
    return _digits(pixels, digits, file)


def svhn(root: Path) -> Parts:
    """A MATLAB file for each split."""
    files: dict[Split, Path] = {"train": root / "train_32x32.mat", "test": root / "test_32x32.mat"}
    return {split: partial(_svhn, file) for split, file in files.items() if file.is_file()}


def _idx(file: Path) -> np.ndarray:
    """The array in an IDX file, or in its gzipped namesake.

    The fourth byte counts the axes; their big-endian lengths follow, then the values.
    """
    if not file.is_file():
        file = file.with_suffix(".gz")
    with reading(file):
        content = file.read_bytes()
        if file.suffix == ".gz":
            content = gzip.decompress(content)
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _mnist(root: Path, prefix: str) -> Listing:
    pixels = _idx(root / f"{prefix}-images-idx3-ubyte")
    return _digits(pixels, _idx(root / f"{prefix}-labels-idx1-ubyte"), root)


def mnist(root: Path) -> Parts:
    """Two IDX files for each split: its images and its labels."""
    prefixes: dict[Split, str] = {"train": "train", "test": "t10k"}
    return {
        split: partial(_mnist, root, prefix)
        for split, prefix in prefixes.items()
        if any(root.glob(f"{prefix}-*"))
    }


def _tiny_imagenet(root: Path, folder: Path) -> Listing:
    words = table(root / "words.txt") if (root / "words.txt").is_file() else {}
    wordnet_ids = sorted(path.name for path in root.glob("train/n*"))
    class_of = {wnid: f"{wnid} {words.get(wnid, '')}".strip() for wnid in wordnet_ids}

    # Training images lie in class folders, and many people sort the validation images so too.
    annotations = folder / "val_annotations.txt"
    annotation_of = table(annotations) if (folder / "images").is_dir() else {}
    files = list(folders.files(folder))
    labels = []
    for file in files:
        if file.name in annotation_of:
            wnid = annotation_of[file.name][:WORDNET_ID_LENGTH]
        else:
            wnid = file.parts[len(folder.parts)]
        if wnid not in class_of:
            raise ValueError(f"Neither its folder nor {annotations} gives {file} a known class.")
        labels.append(class_of[wnid])
    return folders.of_files(files, folder, labels, list(class_of.values()))


def tiny_imagenet(root: Path) -> Parts:
    """Class folders in train/, and in val/ a folder of images with a list of their classes."""
    read = partial(_tiny_imagenet, root)
    return {"train": partial(read, root / "train"), "test": partial(read, root / "val")}


def _voc_images(root: Path, list_name: str) -> dict[Path, str]:
    """Each whole image on one of VOC's lists, and the objects in it: "dog+person"."""
    label_of = {}
    for name in read_text(root / "ImageSets" / "Main" / f"{list_name}.txt").split():
        annotation = root / "Annotations" / f"{name}.xml"
        with reading(annotation):
            tags = ElementTree.parse(annotation).findall("object/name")
        objects = {str(tag.text).strip() for tag in tags}
        label_of[root / "JPEGImages" / f"{name}.jpg"] = "+".join(sorted(objects))
    return label_of


def _voc12(root: Path, list_name: str) -> Listing:
    lists = {name: _voc_images(root, name) for name in ("train", "val")}
    classes = sorted({*lists["train"].values(), *lists["val"].values()})
    label_of = lists[list_name]
    return folders.of_files(list(label_of), root, list(label_of.values()), classes)


def voc12(root: Path) -> Parts:
    """One folder of photographs, an XML file about each, and a list for each split."""
    return {"train": partial(_voc12, root, "train"), "test": partial(_voc12, root, "val")}


def _imagenet_classes(meta: Path) -> dict[int, str]:
    """The name of each class, such as "n02119789 kit_fox", by its number in the challenge."""
    from scipy.io import loadmat

    class_of = {}
    with reading(meta):
        for synset in loadmat(meta, squeeze_me=True)["synsets"]:
            if synset["num_children"] == 0:
                first_name = synset["words"].split(",")[0].replace(" ", "_")
                class_of[int(synset["ILSVRC2012_ID"])] = f"{synset['WNID']} {first_name}"
    return class_of


def _imagenet(devkit: Path) -> Listing:
    class_of = _imagenet_classes(devkit / "data" / "meta.mat")
    root = devkit.parent
    files = [file for file in folders.files(root) if file.name.startswith("ILSVRC2012_val_")]

    truth_file = devkit / "data" / "ILSVRC2012_validation_ground_truth.txt"
    truth = read_text(truth_file).split()
    labels = []
    with reading(truth_file):
        for file in files:
            line_number = int(file.stem.rpartition("_")[2])
            labels.append(class_of[int(truth[line_number - 1])])
    return folders.of_files(files, root, labels, sorted(class_of.values()))


def imagenet(root: Path) -> Parts:
    """The validation images, unpacked beside the development kit that holds their labels."""
    return {"test": partial(_imagenet, root / "ILSVRC2012_devkit_t12")}


def imagenet_by_class(root: Path) -> Parts:
    """The validation images as torchvision leaves them: a folder for each WordNet id."""
    return {"test": partial(folders.read, root)}


def imagenette(root: Path) -> Parts:
    """Class folders in train/ and val/."""
    train = partial(folders.read, root / "train")
    return {"train": train, "test": partial(folders.read, root / "val", root / "train")}


def unlabelled(root: Path) -> Parts:
    """All the images below `root`, with no classes and no splits, as in ODIN's sets."""
    return {None: lambda: replace(folders.read(root), labels=None)}


def random_images(root: Path) -> Parts:
    """One array of images."""
    return arrays.parts(root / "300K_random_images.npy")

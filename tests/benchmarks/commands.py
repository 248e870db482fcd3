"""Loading, and each command: in a Python that has done its imports, and from the command line."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from harness import Work, bare_passes
from PIL import Image, ImageOps
from torchvision.datasets import ImageFolder
from torchvision.transforms.v2.functional import pil_to_tensor

from oodlib import cli, data, detectors

SIDE = 256  # of the files
MODEL = ["--model", "fastnet-cifar10"]
OPTIONS = {"rank": MODEL, "audit": [*MODEL, "--unseen"]}  # only the time matters here


def folder(images, labels):
    """A new folder of JPEG files, with a subfolder for each class."""
    root = Path(tempfile.mkdtemp(dir="."))
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / label).mkdir(exist_ok=True)
        picture = Image.fromarray(image.permute(1, 2, 0).numpy()).resize((SIDE, SIDE))
        picture.save(root / label / f"{number:05}.jpg")
    return root


def id_folder(inputs, size):
    samples = inputs.train[:size]
    return folder(samples.inputs, [samples.classes[label] for label in samples.labels])


def our_loading(inputs, size):
    root = id_folder(inputs, size)
    return lambda: data.load(root).inputs


def their_loading(inputs, size):
    def prepared(image):
        return pil_to_tensor(ImageOps.fit(image, (32, 32), Image.Resampling.BILINEAR))

    root = id_folder(inputs, size)
    return lambda: torch.stack([x for x, _ in ImageFolder(root, prepared)])


def same_images(ours, theirs):
    return torch.equal(ours, theirs), "the same pixels"


def score(inputs, size):
    detectors.pretrained("mahalanobis-cifar10").save("detector.safetensors")
    return ["score", "detector.safetensors", id_folder(inputs, size)]


def with_outliers(command, option, set_count, inputs, size):
    words = [command, id_folder(inputs, size)]
    for part in inputs.outliers[: size // 2].chunk(set_count):
        words += [option, folder(part, ["any"] * len(part))]
    return words + OPTIONS[command]


def table(_, size):
    options = ["-p", "attack_samples", size, "-p", "methods", "odin"]
    return ["run", "end_to_end_attack", "--only", "attack", *options]


def cold(run):
    """`run`, with an empty store each time."""

    def work():
        os.environ["OODLIB_CACHE"] = tempfile.mkdtemp(dir=".")
        assert run() == 0

    return work


def from_python(words_for, inputs, size):
    words = list(map(str, words_for(inputs, size)))

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            return cli.main(words)

    return cold(run)


def python(*words):
    return cold(partial(subprocess.call, [sys.executable, *words], stdout=subprocess.DEVNULL))


def from_a_shell(words_for, inputs, size):
    return python("-m", "oodlib", *map(str, words_for(inputs, size)))


def one_pass(inputs, size):
    return bare_passes(inputs.model, inputs.train.inputs[:size])


def imports(*_):
    return python("-c", "import torch, pandas")


def sides(words_for, floor):
    ours = {"oodlib": from_python, "the command": from_a_shell}
    return {name: partial(side, words_for) for name, side in ours.items()} | floor


PASS, IMPORTS = {"a pass of the classifier": one_pass}, {"importing torch and pandas": imports}
RANK = partial(with_outliers, "rank", "--candidate", 5)
AUDIT = partial(with_outliers, "audit", "--ood", 2)
WORKS = {
    "loading": Work(
        {"oodlib": our_loading, "torchvision": their_loading}, (1, 200, 2000), same_images
    ),
    "oodlib score": Work(sides(score, PASS), (1, 200, 2000)),
    "oodlib rank": Work(sides(RANK, PASS), (300, 3000)),
    "oodlib audit": Work(sides(AUDIT, PASS), (300, 3000)),
    "oodlib run --only": Work(sides(table, IMPORTS), (1, 30, 300)),
    "oodlib claims": Work(sides(lambda *_: ["claims"], IMPORTS), (27,)),
}

"""Where each set can be downloaded, how large it is, and on what terms.

Addresses and checksums are those that torchvision, torchaudio, soundata, pytorch-ood, dcase_util
and ODIN publish. None has been tried from this project, so the sizes are approximate.
"""

from dataclasses import dataclass
from typing import NamedTuple


class File(NamedTuple):
    """One file to fetch. Without a `url`, the user has to fetch it.

    A zip of a Git branch changes with every commit. If it has another checksum, it is accepted,
    with a warning, provided that it holds exactly `clips` WAV files.
    """

    name: str
    checksum: str
    url: str = ""
    clips: int = 0


@dataclass(frozen=True)
class Download:
    """The files of one set.

    Attributes:
        megabytes: Their approximate size.
        licence: The terms as far as we know them; the set's own page has the last word.
        files: The one that marks the set as present (see `layouts`) comes last.
        on_first_use: Whether loading the set may start the download, or only `data fetch`.
        by_hand: What to do where we cannot download. ``{folder}`` is the set's own folder.
    """

    megabytes: int
    licence: str
    files: tuple[File, ...]
    on_first_use: bool = True
    by_hand: str = ""

    @property
    def size(self) -> str:
        large = self.megabytes >= 1000
        return f"about {self.megabytes / 1000:.1f} GB" if large else f"about {self.megabytes} MB"


def _at(address: str, checksums: dict[str, str], query: str = "") -> tuple[File, ...]:
    return tuple(File(n, f"md5:{md5}", f"{address}/{n}{query}") for n, md5 in checksums.items())


def _odin(key: str, name: str, md5: str, origin: str) -> Download:
    files = _at(f"https://www.dropbox.com/s/{key}", {f"{name}.tar.gz": md5}, "?dl=1")
    return Download(30, f"none stated; the terms of {origin} apply", files)


def _tut(prefix: str, record: int, megabytes: int, parts: dict[str, str]) -> Download:
    checksums = {f"{prefix}.{part}.zip": md5 for part, md5 in parts.items()}
    files = _at(f"https://zenodo.org/record/{record}/files", checksums)
    terms = "non-commercial use, under TUT's own agreement"
    return Download(megabytes, terms, files, on_first_use=False)


CIFAR = "https://www.cs.toronto.edu/~kriz"
CIFAR_TERMS = "none stated; cite Krizhevsky 2009"
IMAGENET_TERMS = "ImageNet's terms: non-commercial research and education"
SVHN = {
    "train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373",
    "test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3",
}
MNIST = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}
# Each edition's name, Zenodo record and megabytes, and the MD5 of each of its parts.
TUT = {
    "tut": (
        "TUT-acoustic-scenes-2016-development",
        45739,
        8000,
        {
            "meta": "779b33da2ebbf8bde494b3c981827251",
            "audio.1": "e39546e65f2e72517b6335aaf0c8323d",
            "audio.2": "d36cf3253e2c041f68e937a3fe804807",
            "audio.3": "0393a9620ab882b1c26d884eccdcffdd",
            "audio.4": "fb3e4e0cd7ea82120ec07031dee558ce",
            "audio.5": "a19cf600b33c8f88f6ad607bafd74057",
            "audio.6": "591aad3219d1155342572cc1f6af5680",
            "audio.7": "9e6c1897789e6bce13ac69c6caedb7ab",
            "audio.8": "c4718354f48fcc9dfc7305f6cd8325c8",
        },
    ),
    "tut-2016-evaluation": (
        "TUT-acoustic-scenes-2016-evaluation",
        165995,
        2700,
        {
            "meta": "0d5c131fc3f50c682de62e0e648aceba",
            "audio.1": "7c6c2e54b8a9c4c37a803b81446d16fe",
            "audio.2": "7930f1dc26707ab3ba9526073af87333",
            "audio.3": "17187d633d6402aee4b481122a1b28f0",
        },
    ),
    "tut-2016-events": (
        "TUT-sound-events-2016-development",
        45759,
        1000,
        {
            "meta": "7b29f0e2b82b3f264653cb4fa43da75d",
            "audio": "a6006efaa85bb69d5064b00c6802a8f8",
        },
    ),
    "tut-2017": (
        "TUT-acoustic-scenes-2017-development",
        400515,
        10700,
        {
            "meta": "9007fd4772d816590c5db5f5e9568f5d",
            "audio.1": "251325a9afaaad0326ad1c57f57d514a",
            "audio.2": "c26861e05147dc319b4250eb103d9d99",
            "audio.3": "a4815775f8a5e629179726ee4cd4f55a",
            "audio.4": "1732b03afe8c53ef8bba80ba14766e57",
            "audio.5": "611be754a0c951185c6ae4b7643c19a0",
            "audio.6": "165a201db800d3ea76fce5a9c2bd97d7",
            "audio.7": "c7d79db84264401c0f8680dcc36013ad",
            "audio.8": "35043f25123439392338c790494c7a19",
            "audio.9": "0805dcf5d8e6871dc9610182b2efb93a",
            "audio.10": "5df83a191295a04e290b125c634e13e7",
        },
    ),
    "tut-2017-events": (
        "TUT-sound-events-2017-development",
        814831,
        1300,
        {
            "meta": "50e870b3a89ed3452e2a35b508840929",
            "audio.1": "6f1cd31592b8240a14be3ee513db6a23",
            "audio.2": "adcff03341b84dc8d35f035b93c1efa0",
        },
    ),
}

DOWNLOADS = {
    "cifar10": Download(
        170, CIFAR_TERMS, _at(CIFAR, {"cifar-10-python.tar.gz": "c58f30108f718f92721af3b95e74349a"})
    ),
    "cifar100": Download(
        170,
        CIFAR_TERMS,
        _at(CIFAR, {"cifar-100-python.tar.gz": "eb9058c3a382ffc7106e4002c42a8d85"}),
    ),
    "svhn": Download(
        250, "non-commercial use", _at("http://ufldl.stanford.edu/housenumbers", SVHN)
    ),
    "mnist": Download(
        12, "CC BY-SA 3.0", _at("https://ossci-datasets.s3.amazonaws.com/mnist", MNIST)
    ),
    "tiny-imagenet": Download(
        250,
        IMAGENET_TERMS,
        _at(
            "http://cs231n.stanford.edu",
            {"tiny-imagenet-200.zip": "90528d7ca1a48142e341f4ef8d21d0de"},
        ),
    ),
    "tiny-imagenet-resize": _odin(
        "kp3my3412u5k9rl", "Imagenet_resize", "0f9ff11d45babf2eff5fe12281d1ac31", "ImageNet"
    ),
    "tiny-imagenet-crop": _odin(
        "avgm2u562itwpkl", "Imagenet", "7c0827e4246c3718a5ee076e999e52e5", "ImageNet"
    ),
    "lsun": _odin("moqh2wh8696c3yl", "LSUN_resize", "278b7b31c8cb7e804a1465a8ce03a2dc", "LSUN"),
    "lsun-crop": _odin("fhtsw1m3qxlwj6h", "LSUN", "458a0a0ab8e5f1cb4516d7400568e460", "LSUN"),
    "isun": _odin("ssz7qxfqae0cca5", "iSUN", "be77b0f2c26fda898afac5f99645ee70", "SUN"),
    "voc12": Download(
        2000,
        "Flickr photographs, under their owners' terms",
        _at(
            "https://thor.robots.ox.ac.uk/pascal/VOC/voc2012",
            {"VOCtrainval_11-May-2012.tar": "6cd6e144f989b92b3379bac3b3de84fd"},
        ),
        on_first_use=False,
    ),
    "imagenet": Download(
        6700,
        IMAGENET_TERMS,
        (
            File("ILSVRC2012_img_val.tar", "md5:29b22e2961454d5413ddabcf34fc5622"),
            File("ILSVRC2012_devkit_t12.tar.gz", "md5:fa75699e90414af021442c21a62c3abf"),
        ),
        on_first_use=False,
        by_hand="Log in at https://image-net.org/challenges/LSVRC/2012/2012-downloads.php, save "
        "ILSVRC2012_img_val.tar and ILSVRC2012_devkit_t12.tar.gz in {folder}, "
        "and run `oodlib data fetch imagenet` to check and unpack them.",
    ),
    "imagenette": Download(
        100,
        IMAGENET_TERMS,
        _at(
            "https://s3.amazonaws.com/fast-ai-imageclas",
            {"imagenette2-160.tgz": "e793b78cc4c9e9a4ccc0c1155377a412"},
        ),
    ),
    "internet-photos": Download(
        20,
        "the Unsplash licence",
        (),
        on_first_use=False,
        by_hand="Song et al. do not say which photographs they drew. Save 1,000 different ones "
        "from https://picsum.photos/ as image files in {folder}.",
    ),
    "random-images-300k": Download(
        920,
        "none stated; cite Hendrycks et al. 2019",
        _at(
            "https://people.eecs.berkeley.edu/~hendrycks",
            {"300K_random_images.npy": "64ca64357de98351f28454274a112dc3"},
        ),
    ),
    "urbansound8k": Download(
        6000,
        "CC BY-NC 3.0",
        _at(
            "https://zenodo.org/record/1203745/files",
            {"UrbanSound8K.tar.gz": "9aa69802bbf37fb986f71ec1483a196e"},
            "?download=1",
        ),
    ),
    "esc50": Download(
        650,
        "CC BY-NC 3.0",
        (
            File(
                "ESC-50-master.zip",
                "md5:7771e4b9d86d0945acce719c7a59305a",
                "https://github.com/karoldvl/ESC-50/archive/master.zip",
                clips=2000,
            ),
        ),
    ),
    "speech-commands": Download(
        2400,
        "CC BY 4.0",
        (
            File(
                "speech_commands_v0.02.tar.gz",
                "sha256:af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
                "http://download.tensorflow.org/data/speech_commands_v0.02.tar.gz",
            ),
        ),
    ),
} | {name: _tut(*edition) for name, edition in TUT.items()}

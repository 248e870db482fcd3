"""Trained networks by name: ours, those of other groups in published.toml, and those of a hub."""

import hashlib
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from oodlib.data.named import transfer
from oodlib.data.named.downloads import data_folder
from oodlib.models import hub, saving, shipped
from oodlib.models.network import Network, build


@dataclass(frozen=True)
class Published:
    """Where a network's weights are, who made them, and what inputs they expect."""

    architecture: str
    task: str
    credit: str
    url: str
    sha256: str
    size: int
    mean: list[float]
    std: list[float]
    classes: list[str]


_TABLES = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))
NETWORKS: dict[str, Published | shipped.Shipped] = {
    **{name: Published(**table) for name, table in _TABLES.items()},
    **shipped.NETWORKS,
}


class _TrainingLog:
    """Takes the place of a class of the makers' own, whose data we do not need."""


#: What the ResNet-20s' files hold besides tensors, by the names that they give it.
_HARMLESS: list = [
    (_TrainingLog, "cnns.nnlib.robustness.pni.code.utils_.utils.RecorderMeter"),
    (np.empty(0).__reduce__()[0], "numpy.core.multiarray._reconstruct"),
    np.ndarray,
    np.dtype,
    np.dtypes.Float32DType,
]


def pretrained(name: str | Path) -> Network | hub.Pretrained:
    """A trained network, ready to evaluate on images in [0, 1].

    Ours come with the package. They have not seen the validation split of ``data.task("cifar10")``.

    The DenseNets and the ResNet-20s are downloaded from their makers on first use, and checked
    against a checksum. When ``OODLIB_DATA`` is set they are read from its ``weights`` folder, and
    never downloaded. Each has trained on its task's whole training split, so set a threshold on
    part of the test split.

    A model of timm or Hugging Face needs the extra "hub". It normalises inside. With
    ``data.load(..., crop=model.crop)``, its own processor prepares the files; an image of any other
    shape is stretched to fit. One without a head gives its embedding, and no logits.

    Args:
        name: One from the book's page Trained networks, as "fastnet-cifar10" or
            "resnet20-cifar10-robust"; a Hugging Face id, as "facebook/dinov2-small"; a timm name,
            as "resnet18.a1_in1k"; or a folder from ``save_pretrained``.
    """
    if name not in NETWORKS:
        return hub.load(name)
    listed = NETWORKS[str(name)]
    if isinstance(listed, Published):
        return _theirs(str(name), listed)
    return saving.load(shipped.path(str(name)))


def _theirs(name: str, published: Published) -> Network:
    """One of the networks in published.toml."""
    # With weights_only, torch reads tensors and plain values, and runs no code from the file.
    with torch.serialization.safe_globals(_HARMLESS):
        saved = torch.load(_checked_file(name, published), "cpu", weights_only=True)["state_dict"]

    network = build(published.architecture, len(published.classes))
    # The makers' layers have other names than ours, but come in the same order.
    # They may lack batch norm's counters, which are the only tensors with no axis.
    ours = network.body.state_dict()
    names = [key for key in ours if ours[key].ndim]
    weights = [tensor for tensor in saved.values() if tensor.ndim]
    network.body.load_state_dict(ours | dict(zip(names, weights, strict=True)))

    network.mean = torch.tensor(published.mean)
    network.std = torch.tensor(published.std)
    network.classes = tuple(published.classes)
    network.input_shape = (3, published.size, published.size)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _checked_file(name: str, published: Published) -> Path:
    """A network's file, which is downloaded if it is not here."""
    path = data_folder() / "weights" / f"{name}.pth.tar"
    by_hand = f"Get it from {published.url} and save it as {path}."

    def is_genuine(file: Path) -> bool:
        return hashlib.sha256(file.read_bytes()).hexdigest() == published.sha256

    if not path.exists():
        if os.environ.get("OODLIB_DATA"):
            raise ValueError(f"The weights of {name} are not in the data folder. {by_hand}")
        try:
            with transfer.locked(path):
                transfer.say(f"Fetching {name} into {path.parent}. Credit: {published.credit}.")
                transfer.download([published.url], path, is_genuine)
        except (OSError, ValueError) as error:
            raise ValueError(f"Could not download {name} ({error}). {by_hand}") from error
    if not is_genuine(path):
        raise ValueError(f"{path} does not have the checksum of {name}. {by_hand}")
    return path

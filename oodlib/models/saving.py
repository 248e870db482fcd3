"""The model file: safetensors weights, with a JSON description in their header. No pickle.

Version 2 of the format adds `checksum` to the description. Version 1 is read too.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from oodlib.hardware import devices
from oodlib.models.network import Network
from oodlib.system import filesystem

FORMAT = "oodlib-model"
VERSION = 2
NOT_OURS = (
    "Name the folder of a saved model of timm or transformers for models.pretrained. A .pt or .pth "
    "file is a pickle, and opening one can run code. For any model of your own, write a function "
    "that builds and loads it, and give that as --model package.module:function."
)

#: What a file says of a network: the arguments that build it, and what training has noted.
ARGUMENTS = ("architecture", "num_classes", "options", "dustbin")
NOTES = ("classes", "input_shape", "trained_on")

#: What reading a damaged safetensors file, or one that is not ours, can raise.
READ_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)


def save(model: nn.Module, path: str | Path) -> None:
    """Write a network from `build`, trained or not, to one file."""
    if not isinstance(model, Network):
        raise ValueError(
            f"Only a network from models.build can be saved; got {type(model).__name__}. "
            "Save your own model's state_dict, and build it again in your code."
        )
    weights = model.state_dict()
    description = {"format": FORMAT, "version": VERSION, **describe(model)}
    description["checksum"] = fingerprint(weights, json.dumps(description))
    write_tensors(path, weights, {"oodlib": json.dumps(description)})


def load(path: str | Path) -> Network:
    """Read a file from `save` or ``oodlib train``. The network is on the CPU, ready to evaluate."""
    if not Path(path).exists():
        raise ValueError(f"The model file {path} does not exist.")
    try:
        weights, header = read_tensors(path)
        description = json.loads(header.get("oodlib", "{}"))
        if description.get("format") == "oodlib-detector":
            raise ValueError("it is a detector, for detectors.load or oodlib score")
        if description.get("format") != FORMAT:
            raise ValueError("it was not written by models.save, so it lacks the architecture")
        if description["version"] > VERSION:
            raise ValueError(f"its format version is {description['version']}; upgrade oodlib")
        if "checksum" in description or description["version"] != 1:
            checksum = description.pop("checksum", None)
            if checksum != fingerprint(weights, json.dumps(description)):
                raise ValueError("it is damaged, as its checksum does not match")
        return restore(description, weights)
    except READ_ERRORS as error:
        raise ValueError(f"{path} is not a readable oodlib model: {error}. {NOT_OURS}") from error


def describe(model: Network) -> dict[str, Any]:
    """Everything but the weights, as plain values.

    The detector file holds this too, so a change here needs a new version of both formats.
    """
    return {name: getattr(model, name) for name in ARGUMENTS + NOTES}


def restore(description: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Network:
    """The network that has this `describe` and this ``state_dict``."""
    with devices.seeded(0):  # building draws initial weights, but not from the global state
        model = Network(*(description[name] for name in ARGUMENTS))
    model.mean = torch.empty(weights["mean"].shape)  # one number, or one for each channel
    model.std = torch.empty(weights["std"].shape)
    model.load_state_dict(weights)
    model.classes = tuple(description["classes"])
    if description["input_shape"]:
        model.input_shape = tuple(description["input_shape"])
    model.trained_on = description.get("trained_on")
    return model.eval().to(memory_format=devices.layout(devices.CPU))  # type: ignore[call-overload]


def fingerprint(tensors: Mapping[str, object], text: str = "") -> str:
    """A hash of some named tensors, such as a ``state_dict``, and of `text`."""
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        tensor = tensors[name]
        if isinstance(tensor, Tensor):
            values = tensor.detach().cpu().contiguous().view(-1)
            digest.update(f"{name} {tuple(tensor.shape)} {tensor.dtype}".encode())
            digest.update(values.view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write_tensors(path: str | Path, tensors: Mapping[str, Tensor], header: dict[str, str]) -> None:
    """Write a safetensors file, which replaces any old one only when it is complete."""
    # Copies, because safetensors refuses tensors that share memory.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with filesystem.atomically(Path(path)) as scratch:
        scratch.write_bytes(safetensors.torch.save(copies, header))


def read_tensors(path: str | Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the header of a safetensors file, copied so that the file can be deleted."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}
    except (safetensors.SafetensorError, OSError) as error:
        raise ValueError(f"it is damaged, or is no safetensors file ({error})") from error

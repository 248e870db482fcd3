"""The model file: safetensors weights, with a JSON description in their header. No pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from oodlib import _devices, _files
from oodlib.models.network import Network

FORMAT, VERSION = "oodlib-model", 1
BUILT_FROM = ("architecture", "num_classes", "options", "dustbin")


def fingerprint(tensors: Mapping[str, object], text: str = "") -> str:
    """A hash of some named tensors, such as a ``state_dict``, and of `text`."""
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        if isinstance(tensor := tensors[name], Tensor):
            digest.update(f"{name} {tuple(tensor.shape)} {tensor.dtype}".encode())
            digest.update(
                tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data
            )
    return digest.hexdigest()


def describe(model: Network) -> dict:
    """Everything but the weights, as plain values."""
    fields = (*BUILT_FROM, "classes", "input_shape", "trained_on")
    return {"format": FORMAT, "version": VERSION} | {f: getattr(model, f) for f in fields}


def restore(description: dict, weights: dict) -> Network:
    """The inverse of `describe` and ``state_dict``."""
    if description.get("format") != FORMAT:
        raise ValueError("it was not written by models.save")
    if description["version"] > VERSION:
        raise ValueError(f"its format version is {description['version']}; upgrade oodlib")
    with _devices.seeded(0):
        model = Network(*(description[field] for field in BUILT_FROM))
    model.load_state_dict(weights)
    model.classes = tuple(description["classes"])
    model.input_shape = tuple(description["input_shape"] or ()) or None
    model.trained_on = description.get("trained_on")
    return model.eval()


def save(model: nn.Module, path: str | Path) -> None:
    """Write a network from `build`, trained or not, to one file."""
    if not isinstance(model, Network):
        raise ValueError(
            f"Only a network from models.build can be saved; got {type(model).__name__}. "
            "Save your own model's state_dict, and build it again in your code."
        )
    weights = {name: w.detach().cpu().contiguous() for name, w in model.state_dict().items()}
    with _files.atomically(Path(path)) as scratch:
        scratch.write_bytes(
            safetensors.torch.save(weights, {"oodlib": json.dumps(describe(model))})
        )


def load(path: str | Path) -> Network:
    """Read a file from `save` or ``oodlib train``. The network is on the CPU, ready to evaluate."""
    if not Path(path).is_file():
        raise ValueError(f"The model file {path} does not exist.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {}).get("oodlib", "{}"))
            return restore(description, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} is not a readable oodlib model: {error}.") from error

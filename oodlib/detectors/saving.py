"""The detector file: safetensors, with a JSON description in the header. No pickle.

This module knows the format and no detector. `Detector.save` and `loading.load` use it.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from oodlib.models.saving import fingerprint, read_tensors, write_tensors

FORMAT = "oodlib-detector"
#: Version 1 lacks "calibration_scores", "pretrained" and "takes_embeddings", and is read too.
VERSION = 2
#: A network is described as in version 1 of the model file. The checksum here covers it.
NETWORK_FORMAT = {"format": "oodlib-model", "version": 1}
WEIGHTS_PREFIX = "model."


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What a detector file holds.

    Attributes:
        class_name: The name of the detector's class.
        built_in: Whether that class is one of ours.
        state: The detector's fields, by their stored names.
        network: The description of its model, if that came from `models.build`.
        pretrained: The `source` and the `settings` of a model of timm or Hugging Face.
        takes_embeddings: Whether the detector has no model.
        weights: The model's ``state_dict``. It is empty for a foreign model.
        fingerprint: The hash of the model's ``state_dict``, foreign or not.
    """

    class_name: str
    built_in: bool
    state: dict[str, Any]
    network: dict[str, Any] | None
    pretrained: dict[str, Any] | None = None
    takes_embeddings: bool = False
    weights: dict[str, Tensor]
    fingerprint: str


def write(path: str | Path, contents: Contents) -> None:
    """Write the file, with a checksum over its description and its tensors."""
    tensors = {WEIGHTS_PREFIX + name: weight for name, weight in contents.weights.items()}
    state = {name: _encode(name, value, tensors) for name, value in contents.state.items()}
    description: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "detector": contents.class_name,
        "built_in": contents.built_in,
        "network": NETWORK_FORMAT | contents.network if contents.network else None,
        "fingerprint": contents.fingerprint,
        "state": state,
    }
    if contents.pretrained:
        description["pretrained"] = contents.pretrained
    if contents.takes_embeddings:
        description["takes_embeddings"] = True
    text = json.dumps(description)
    write_tensors(path, tensors, {"oodlib": text, "checksum": fingerprint(tensors, text)})


def read(path: str | Path) -> Contents:
    """Read the file, and refuse one that is damaged, newer than we know, or of another kind."""
    tensors, header = read_tensors(path)
    description = json.loads(header.get("oodlib", "{}"))
    if description.get("format") != FORMAT:
        raise ValueError("it was not written by Detector.save")
    if description["version"] > VERSION:
        raise ValueError(f"its format version is {description['version']}; upgrade oodlib")
    if header.get("checksum") != fingerprint(tensors, header["oodlib"]):
        raise ValueError("it is damaged, as its checksum does not match")
    weights = {
        name.removeprefix(WEIGHTS_PREFIX): tensor
        for name, tensor in tensors.items()
        if name.startswith(WEIGHTS_PREFIX)
    }
    return Contents(
        class_name=description["detector"],
        built_in=description["built_in"],
        state={name: _decode(entry, tensors) for name, entry in description["state"].items()},
        network=description["network"],
        pretrained=description.get("pretrained"),
        takes_embeddings=description.get("takes_embeddings", False),
        weights=weights,
        fingerprint=description["fingerprint"],
    )


def _encode(name: str, value: object, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """A field as JSON. Any tensor in it is added to `tensors`, and the JSON gives its name."""
    if isinstance(value, Tensor):
        tensors[name] = value
        return {"tensor": name}
    if isinstance(value, list | tuple):
        items = [_encode(f"{name}.{index}", item, tensors) for index, item in enumerate(value)]
        return {"list": items} if isinstance(value, list) else {"tuple": items}
    try:
        json.dumps(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot save {name}: use tensors or JSON values ({error}).") from error
    return {"value": value}


def _decode(entry: dict[str, Any], tensors: dict[str, Tensor]) -> object:
    """The field that `_encode` turned into `entry`."""
    if "tensor" in entry:
        return tensors[entry["tensor"]]
    if "list" in entry:
        return [_decode(item, tensors) for item in entry["list"]]
    if "tuple" in entry:
        return tuple(_decode(item, tensors) for item in entry["tuple"])
    return entry["value"]

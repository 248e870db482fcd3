"""The detector file: safetensors, with a JSON description in the header. No pickle.

This module knows the format and no detector. `Detector.save` and `loading.load` use it.
"""

import json
from pathlib import Path
from typing import Any

from torch import Tensor

from oodlib.models.saving import fingerprint, read_tensors, write_tensors

FORMAT = "oodlib-detector"
#: Older versions are read too. Version 2 lacks the field "columns" and the white level of the
#: pixels. Version 1 also lacks "calibration_scores", "pretrained" and "takes_embeddings".
VERSION = 3
WEIGHTS_PREFIX = "model."

Fields = dict[str, Any]


def write(path: str | Path, description: Fields, state: Fields, weights: Fields) -> None:
    """Write the file, with a checksum over its description and its tensors.

    Args:
        path: The file.
        description: JSON values that name the detector's class and its model.
        state: The detector's attributes.
        weights: The model's ``state_dict``, or nothing for a model that is not in the file.
    """
    tensors = {WEIGHTS_PREFIX + name: weight for name, weight in weights.items()}
    encoded = {name: _encode(name, value, tensors) for name, value in state.items()}
    text = json.dumps({"format": FORMAT, "version": VERSION, **description, "state": encoded})
    write_tensors(path, tensors, {"oodlib": text, "checksum": fingerprint(tensors, text)})


def read(path: str | Path) -> tuple[Fields, Fields, Fields]:
    """The description, the state and the weights. A damaged or newer file is refused."""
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
    state = {name: _decode(entry, tensors) for name, entry in description["state"].items()}
    return description, state, weights


def _encode(name: str, value: object, tensors: dict[str, Tensor]) -> Fields:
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


def _decode(entry: Fields, tensors: dict[str, Tensor]) -> object:
    """The field that `_encode` turned into `entry`."""
    if "tensor" in entry:
        return tensors[entry["tensor"]]
    if "list" in entry:
        return [_decode(item, tensors) for item in entry["list"]]
    if "tuple" in entry:
        return tuple(_decode(item, tensors) for item in entry["tuple"])
    return entry["value"]

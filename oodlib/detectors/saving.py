"""The detector file: safetensors, with a JSON description in the header. No pickle."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor, nn

from oodlib import _devices, _files
from oodlib.detectors.base import Detector
from oodlib.detectors.mahalanobis import Mahalanobis
from oodlib.detectors.neighbours import KNN
from oodlib.detectors.outputs import ODIN, Dustbin, Energy, MaxSoftmax
from oodlib.detectors.standalone import Autoencoder, DeepSVDD, Standalone
from oodlib.models.network import Network, wrap
from oodlib.models.saving import describe, fingerprint, restore

FORMAT, VERSION = "oodlib-detector", 1
KINDS = (MaxSoftmax, Energy, ODIN, Dustbin, Mahalanobis, KNN, Autoencoder, DeepSVDD)
UNSAVED = ("model", "device", "_copy")


def _encode(name: str, value: object, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """An attribute as JSON. Its tensors go into `tensors`, and leave their names behind."""
    if isinstance(value, Tensor):
        tensors[name] = value
        return {"tensor": name}
    if isinstance(value, list | tuple):
        items = [_encode(f"{name}.{i}", item, tensors) for i, item in enumerate(value)]
        return {"list" if isinstance(value, list) else "tuple": items}
    try:
        json.dumps(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot save {name}: use tensors or JSON values ({error}).") from error
    return {"value": value}


def _decode(entry: dict[str, Any], tensors: dict[str, Tensor]) -> object:
    [(kind, content)] = entry.items()
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_decode(item, tensors) for item in content)
    return tensors[content] if kind == "tensor" else content


def save(detector: Detector, path: str | Path) -> None:
    """Write the detector's attributes, and its network unless that is a foreign one."""
    if not detector.fitted and type(detector).learn is not Detector.learn:
        raise ValueError(f"{type(detector).__name__} has not been fitted: call fit(x, y) first.")
    model, weights = detector.model, detector.model.state_dict()
    embedded = isinstance(model, Network) or isinstance(detector, Standalone)
    tensors = {f"model.{name}": weight for name, weight in weights.items()} if embedded else {}
    attributes = {name: value for name, value in vars(detector).items() if name not in UNSAVED}
    description = {
        "format": FORMAT,
        "version": VERSION,
        "detector": type(detector).__name__,
        "built_in": type(detector) in KINDS,
        "network": describe(model) if isinstance(model, Network) else None,
        "fingerprint": fingerprint(weights),
        "state": {name: _encode(name, value, tensors) for name, value in attributes.items()},
    }
    tensors = {name: t.detach().cpu().contiguous().clone() for name, t in tensors.items()}
    text = json.dumps(description)
    header = {"oodlib": text, "checksum": fingerprint(tensors, text)}
    with _files.atomically(Path(path)) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, header))


def load(
    path: str | Path,
    model: nn.Module | None = None,
    *,
    kind: type[Detector] | None = None,
    device: _devices.Device = None,
) -> Detector:
    """Read a file from `Detector.save`.

    Args:
        path: The file.
        model: The classifier, if it is a foreign one; its weights are checked against the file.
            A network from `models.build` is in the file, and becomes the detector's `model`.
        kind: The detector's class, if it is your own. A file never makes us import anything.
        device: By default, the best one present.
    """
    if not Path(path).is_file():
        raise ValueError(f"The detector file {path} does not exist.")
    device = _devices.choose(device)
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        description = json.loads(header.get("oodlib", "{}"))
        if description.get("format") != FORMAT:
            raise ValueError("it was not written by Detector.save")
        if description["version"] > VERSION:
            raise ValueError(f"its format version is {description['version']}; upgrade oodlib")
        if header.get("checksum") != fingerprint(tensors, header["oodlib"]):
            raise ValueError("it is damaged, as its checksum does not match")
        detector = _restore(description, tensors, model, kind)
    except (
        safetensors.SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise ValueError(f"Cannot load the detector in {path}: {error}.") from error
    detector.device = device
    return detector


def _restore(
    description: dict[str, Any],
    tensors: dict[str, Tensor],
    model: nn.Module | None,
    kind: type[Detector] | None,
) -> Detector:
    name = description["detector"]
    candidates = (kind,) if kind else KINDS if description["built_in"] else ()
    kind = next((candidate for candidate in candidates if candidate.__name__ == name), None)
    if kind is None:
        raise ValueError(f"it holds a {name}, so pass that class as kind=")
    # Its options are among the saved attributes, so the subclass's constructor is not needed.
    detector = kind.__new__(kind)
    Detector.__init__(detector, nn.Identity(), device="cpu")
    for attribute, entry in description["state"].items():
        if attribute in UNSAVED or callable(getattr(kind, attribute, None)):
            raise ValueError(f"it tries to replace the detector's {attribute}")
        vars(detector)[attribute] = _decode(entry, tensors)

    weights = {n.removeprefix("model."): t for n, t in tensors.items() if n.startswith("model.")}
    if isinstance(detector, Standalone):
        detector.model = detector.build(detector.input_shape or ()).eval()
        detector.model.load_state_dict(weights)
    elif model is not None:
        if not isinstance(model, nn.Module):
            raise ValueError(f"model must be a torch.nn.Module, not {type(model).__name__}")
        if (statistics := detector.preprocessing.get("normalization")) and (
            fingerprint(model.state_dict()) != description["fingerprint"]
        ):
            model = wrap(model, **statistics)
        if fingerprint(model.state_dict()) != description["fingerprint"]:
            raise ValueError("it was saved with another model, as the weights differ")
        detector.model = model
    elif description["network"]:
        detector.model = restore(description["network"], weights)
    else:
        raise ValueError("its classifier is not in the file, so pass it as model=")
    return detector

"""Turning a detector file back into a detector."""

from pathlib import Path

from torch import nn

from oodlib.arguments import validate
from oodlib.detectors import methods, saving
from oodlib.detectors.base import NOT_STORED, Detector
from oodlib.detectors.saving import Fields
from oodlib.detectors.standalone import Standalone
from oodlib.hardware import devices
from oodlib.models import hub, modules, shipped
from oodlib.models.network import wrap
from oodlib.models.outputs import Embeddings
from oodlib.models.saving import READ_ERRORS, fingerprint, restore

#: The classes that a file can name without the caller passing `kind`.
BUILT_IN = {method.kind.__name__: method.kind for method in methods.NAMED.values()}


def load(
    path: str | Path,
    model: nn.Module | None = None,
    *,
    kind: type[Detector] | None = None,
    device: devices.Device = None,
) -> Detector:
    """Read a file from `Detector.save`.

    Args:
        path: The file.
        model: The classifier, if it is a foreign one; its weights are checked against the file.
            A network from `models.build` is in the file, and becomes the detector's `model`.
            One from `models.pretrained` is got again by its name, and downloaded if need be.
        kind: The detector's class, if it is your own. A file never makes us import anything.
        device: By default, the best one present.
    """
    try:
        description, state, weights = saving.read(path)
        name = description["detector"]
        if kind is None and description["built_in"]:
            kind = BUILT_IN.get(name)
        if kind is None or kind.__name__ != name:
            raise ValueError(f"it holds a {name}, so pass that class as kind=")
        detector = _restored(kind, state, device)
        detector.model = _model_of(detector, description, weights, model)
    except (OSError, *READ_ERRORS) as error:
        raise ValueError(f"Cannot load the detector in {path}: {error}.") from error
    return detector


def pretrained(name: str, *, device: devices.Device = None) -> Detector:
    """A detector that comes with the package, fitted and calibrated to accept 95% of CIFAR-10.

    "mahalanobis-cifar10" reads the network "fastnet-cifar10", which is its `model`.
    "autoencoder-cifar10" and "deep-svdd-cifar10" have networks of their own.
    """
    validate.all_known("detector", [name], shipped.DETECTORS)
    return load(shipped.path(name), device=device)


def _restored(kind: type[Detector], state: Fields, device: devices.Device) -> Detector:
    """The detector that has these attributes, still without its model."""
    for name in state:
        if name in NOT_STORED or callable(getattr(kind, name, None)):
            raise ValueError(f"it tries to replace the detector's {name}")
    detector = kind.__new__(kind)  # its options are in the state, so its constructor is skipped
    Detector.__init__(detector, nn.Identity(), device=device)
    vars(detector).update(state)
    return detector


def _model_of(
    detector: Detector, description: Fields, weights: Fields, model: nn.Module | None
) -> nn.Module:
    """The network that the detector reads: its own, the caller's, or the file's classifier."""
    if isinstance(detector, Standalone):
        network = detector.build(detector.input_shape or ()).eval()
        network.load_state_dict(weights)
        return network
    pretrained = description.get("pretrained")
    if model is None:
        if description["network"]:
            return restore(description["network"], weights)
        if description.get("takes_embeddings"):
            return Embeddings()
        if not pretrained:
            raise ValueError("its classifier is not in the file, so pass it as model=")
        try:
            model = hub.load(str(pretrained["source"]), **pretrained["settings"])
        except ValueError as error:
            raise ValueError(f"{error} If the model is elsewhere, pass it as model=") from error

    modules.check_is_module(model)
    expected = description["fingerprint"]
    normalization = detector.preprocessing.get("normalization")
    if pretrained and isinstance(model, hub.Pretrained):
        model = model.changed(**pretrained["settings"])
    elif normalization and fingerprint(model.state_dict()) != expected:
        model = wrap(model, **normalization)
    if fingerprint(model.state_dict()) != expected:
        name = getattr(model, "source", "this one")
        raise ValueError(
            f"it was saved with another model: the weights of {name} differ, or a new release of "
            "their library has renamed them. Fit it again, or pass its own as model="
        )
    return model

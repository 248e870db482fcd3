"""Turning a detector file back into a detector."""

from pathlib import Path

from torch import nn

from oodlib.detectors import methods, saving
from oodlib.detectors.base import NOT_STORED, Detector
from oodlib.detectors.saving import Fields
from oodlib.detectors.standalone import Standalone
from oodlib.hardware import devices
from oodlib.models import hub, modules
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
    detector: Detector, description: Fields, weights: Fields, given: nn.Module | None
) -> nn.Module:
    """The network that the detector reads: its own, the caller's, or the file's classifier."""
    if isinstance(detector, Standalone):
        network = detector.build(detector.input_shape or ()).eval()
        network.load_state_dict(weights)
        return network
    if description.get("takes_embeddings"):
        if not isinstance(given, Embeddings | None):
            raise ValueError("it takes embeddings, and has no use for a model")
        return Embeddings()
    expected = description["fingerprint"]
    if description.get("pretrained") and isinstance(given, hub.Pretrained | None):
        return _pretrained(description["pretrained"], expected, given)
    if given is None:
        if not description["network"]:
            raise ValueError("its classifier is not in the file, so pass it as model=")
        return restore(description["network"], weights)

    modules.check_is_module(given)
    if fingerprint(given.state_dict()) == expected:
        return given
    normalization = detector.preprocessing.get("normalization")
    if normalization:
        wrapped = wrap(given, **normalization)
        if fingerprint(wrapped.state_dict()) == expected:
            return wrapped
    raise ValueError("it was saved with another model, as the weights differ")


def _pretrained(saved: Fields, expected: str, given: hub.Pretrained | None) -> nn.Module:
    """The model of timm or Hugging Face that the file names, set up as it was then."""
    if given is None:
        try:
            given = hub.load(str(saved["source"]), **saved["settings"])
        except ValueError as error:
            raise ValueError(f"{error} If the model is elsewhere, pass it as model=") from error
    model = given.changed(**saved["settings"])
    if fingerprint(model.state_dict()) != expected:
        raise ValueError(
            f"the weights of {model.source} differ from those that it was saved with, or a new "
            "release of their library has renamed them. Fit it again, or pass its own as model="
        )
    return model

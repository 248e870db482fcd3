"""Turning a detector file back into a detector."""

from pathlib import Path
from typing import Any

from torch import nn

from oodlib.detectors import saving
from oodlib.detectors.base import Detector
from oodlib.detectors.heads import FDBD, SCALE, ReAct, ViM
from oodlib.detectors.mahalanobis import Mahalanobis
from oodlib.detectors.neighbours import KNN
from oodlib.detectors.outputs import GEN, ODIN, Dustbin, Energy, MaxLogit, MaxSoftmax
from oodlib.detectors.relative import RelativeMahalanobis
from oodlib.detectors.standalone import Autoencoder, DeepSVDD, Standalone
from oodlib.hardware import devices
from oodlib.models import hub
from oodlib.models.network import wrap
from oodlib.models.outputs import Embeddings
from oodlib.models.saving import READ_ERRORS, fingerprint, restore

#: The classes that a file can name without the caller passing `kind`.
BUILT_IN = (
    MaxSoftmax,
    Energy,
    ODIN,
    Dustbin,
    Mahalanobis,
    KNN,
    Autoencoder,
    DeepSVDD,
    MaxLogit,
    GEN,
    ViM,
    ReAct,
    SCALE,
    FDBD,
    RelativeMahalanobis,
)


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
    if not Path(path).is_file():
        raise ValueError(f"The detector file {path} does not exist.")
    device = devices.choose(device)
    try:
        contents = saving.read(path)
        detector = _class_of(contents, kind)._from_stored_state(contents.state)
        detector.model = _model_of(detector, contents, model)
    except READ_ERRORS as error:
        raise ValueError(f"Cannot load the detector in {path}: {error}.") from error
    detector.device = device
    return detector


def _class_of(contents: saving.Contents, given: type[Detector] | None) -> type[Detector]:
    """The class that the file names: the one that the caller gave, or else one of ours."""
    candidates: tuple[type[Detector], ...] = ()
    if given:
        candidates = (given,)
    elif contents.built_in:
        candidates = BUILT_IN
    for candidate in candidates:
        if candidate.__name__ == contents.class_name:
            return candidate
    raise ValueError(f"it holds a {contents.class_name}, so pass that class as kind=")


def _model_of(detector: Detector, contents: saving.Contents, given: nn.Module | None) -> nn.Module:
    """The network that the detector reads: its own, the caller's, or the file's classifier."""
    if isinstance(detector, Standalone):
        network = detector.build(detector.input_shape or ()).eval()
        network.load_state_dict(contents.weights)
        return network
    if contents.takes_embeddings:
        if not isinstance(given, Embeddings | None):
            raise ValueError("it takes embeddings, and has no use for a model")
        return Embeddings()
    if contents.pretrained and isinstance(given, hub.Pretrained | None):
        return _pretrained(contents.pretrained, contents.fingerprint, given)
    if given is None:
        if not contents.network:
            raise ValueError("its classifier is not in the file, so pass it as model=")
        return restore(contents.network, contents.weights)

    if not isinstance(given, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module, not {type(given).__name__}")
    if fingerprint(given.state_dict()) == contents.fingerprint:
        return given
    normalization = detector.preprocessing.get("normalization")
    if normalization:
        wrapped = wrap(given, **normalization)
        if fingerprint(wrapped.state_dict()) == contents.fingerprint:
            return wrapped
    raise ValueError("it was saved with another model, as the weights differ")


def _pretrained(saved: dict[str, Any], expected: str, given: hub.Pretrained | None) -> nn.Module:
    """The model of timm or Hugging Face that the file names, set up as it was then."""
    if given is None:
        try:
            given = hub.load(str(saved["source"]))
        except ValueError as error:
            raise ValueError(f"{error} If the model is elsewhere, pass it as model=") from error
    model = given.changed(**saved["settings"])
    if fingerprint(model.state_dict()) != expected:
        raise ValueError(
            f"the weights of {model.source} differ from those that it was saved with, or a new "
            "release of their library has renamed them. Fit it again, or pass its own as model="
        )
    return model

"""Using a detector: a verdict on every file, with one batch in memory at a time."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from oodlib import data, detectors, metrics
from oodlib.audit import resolving
from oodlib.audit.foreign import importable_from_here
from oodlib.audit.verdicts import Verdict, partial_file
from oodlib.data import loading
from oodlib.data.formats import arrays, folders, images, sounds
from oodlib.data.formats.listing import Decoder
from oodlib.data.samples import Kind
from oodlib.detectors import methods
from oodlib.detectors.standalone import Standalone
from oodlib.hardware import devices
from oodlib.models.network import unwrapped

BATCH = 64
BUNDLES = arrays.SUFFIXES | {".parquet"}  # files that hold many samples

Paths = str | Path | Sequence[str | Path]


class Sample(NamedTuple):
    """An input under its file's name, or else the reason why there is none."""

    name: str
    x: np.ndarray | None
    error: str | None = None


def load(
    path: str | Path,
    model: resolving.Model | None = None,
    *,
    kind: str | None = None,
    device: devices.Device = None,
) -> detectors.Detector:
    """A saved detector, with its `model` and its class `kind` named as an audit names them."""
    network = None
    if model is not None:
        classifier = resolving.resolve(model)
        # The detector's file has the normalisation that the audit used, which may be another.
        network = unwrapped(classifier.model) if classifier.normalization else classifier.model
    with importable_from_here():
        own_class = methods.find(methods.parse(kind)).kind if kind else None
    try:
        return detectors.load(path, network, kind=own_class, device=device)
    except ValueError as error:
        message = str(error).replace("as model=", "with --model, as for the audit")
        raise ValueError(message.replace("as kind=", "with --kind package.module:Class")) from error


def score(
    detector: detectors.Detector, paths: Paths, *, but: Path | None = None
) -> Iterator[Verdict]:
    """A verdict on every file in `paths`, and in any folder among them, as each batch is ready.

    A verdict is a dict with the keys `file`, `score`, `p_value`, `accepted`, `class` and `error`,
    so ``pandas.DataFrame(audit.score(...))`` is a table. A file that cannot be read has only its
    name and the error. An array or a Parquet file has a verdict for each sample, as "x.npy[3]".

    Args:
        detector: A calibrated detector.
        paths: Files and folders. Hidden files in a folder are passed over.
        but: A file to pass over too: the one that the verdicts are written to.
    """
    if not isinstance(detector, detectors.Detector):
        raise ValueError("detector must be a Detector: read its file with detectors.load.")
    if detector.threshold is None or detector.input_shape is None:
        raise ValueError(f"This {type(detector).__name__} has not been calibrated.")
    several = [paths] if isinstance(paths, str | Path) else paths
    roots = [Path(path).expanduser() for path in several]
    for root in roots:
        if not root.exists():
            raise ValueError(f"The file or folder {root} does not exist.")
    count = sum(1 for _ in _files(roots, but))
    if not count:
        raise ValueError(f"There are no files in {', '.join(map(str, roots))}.")
    if detector.calibration_scores is None:
        warnings.warn("This detector is too old to give p-values: audit again.", stacklevel=2)
    decode = _decoder(detector.input_shape, detector.preprocessing)
    return _verdicts(detector, _files(roots, but), count, decode)


def _files(roots: list[Path], but: Path | None) -> Iterator[Path]:
    written = [but, partial_file(but)] if but else []
    for root in roots:
        for file in folders.files(root, None) if root.is_dir() else [root]:
            if not any(
                file.name == own.name and file.resolve() == own.resolve() for own in written
            ):
                yield file


def _decoder(shape: tuple[int, ...], preprocessing: dict) -> Decoder:
    """What prepares a file as the detector's ID data was prepared."""
    sound = data.SoundFormat(**preprocessing.get("sound") or {})
    kind: Kind = "images"
    if len(shape) == 1:
        kind = "vectors"
    elif shape == (1, sound.bands, sound.frames):
        kind = "sounds"
    size = shape[-1]
    if kind == "images":  # `_fitted` cuts out the middle
        size = images.side_before_crop(size, preprocessing.get("crop", 1.0))
    return Decoder(kind, size, preprocessing.get("resize", "antialiased"), sound)


def _verdicts(
    detector: detectors.Detector, files: Iterable[Path], count: int, decode: Decoder
) -> Iterator[Verdict]:
    with tqdm(files, "Scoring", count, unit="file", leave=False) as progress:
        samples = (sample for file in progress for sample in _samples(file, decode))
        while batch := list(islice(samples, BATCH)):
            yield from _judge(
                detector, [_fitted(one, decode, detector.input_shape) for one in batch]
            )
    decode.survey.warn()


def _samples(file: Path, decode: Decoder) -> Iterator[Sample]:
    """What one file holds. Whatever is wrong with it ends in a `Sample` that says so."""
    suffix = folders.suffix_of(file.name)
    try:
        if not file.is_file():
            raise ValueError("It is a broken link, or no ordinary file.")
        if suffix in BUNDLES:
            yield from _bundled(file, decode)
            return
        suffixes_of_others = {"images": sounds.SUFFIXES, "sounds": images.SUFFIXES}
        if decode.kind == "vectors" or suffix in suffixes_of_others[decode.kind]:
            raise ValueError(f"The detector is for {decode.kind}.")
        yield _decoded(file, str(file), decode)
    except (ValueError, OSError) as error:
        yield Sample(str(file), None, str(error))


def _bundled(file: Path, decode: Decoder) -> Iterator[Sample]:
    splits = loading.splits(file)
    for split in splits if len(splits) > 1 else [None]:
        listing = loading.listing(file, split)
        if listing.kind != decode.kind:
            raise ValueError(f"It holds {listing.kind}, and the detector is for {decode.kind}.")
        prefix = f"{file}[{split}]" if split else str(file)
        for index, (content, _) in enumerate(listing.named()):
            yield _decoded(content, f"{prefix}[{index}]", decode)


def _decoded(content: object, name: str, decode: Decoder) -> Sample:
    try:
        return Sample(name, decode(content, name))
    except ValueError as error:
        return Sample(name, None, str(error))


def _fitted(sample: Sample, decode: Decoder, shape: tuple[int, ...] | None) -> Sample:
    """The sample if it has this shape, once it is cropped or made grey; otherwise, the error."""
    if sample.x is not None and shape and decode.kind == "images":
        kept = images.middle(decode.size, shape[-1])
        sample = Sample(sample.name, sample.x[:, kept, kept])
    if sample.x is None or sample.x.shape == shape:
        return sample
    if sample.x.ndim == 3 and (1, *sample.x.shape[1:]) == shape:
        grey = Image.fromarray(sample.x.transpose(1, 2, 0)).convert("L")
        return Sample(sample.name, np.asarray(grey)[None])
    problem = f"Its shape is {sample.x.shape}, and the detector takes {shape}."
    return Sample(sample.name, None, problem)


def _judge(detector: detectors.Detector, batch: list[Sample]) -> list[Verdict]:
    verdicts: list[Verdict] = [
        {
            "file": name,
            "score": None,
            "p_value": None,
            "accepted": None,
            "class": None,
            "error": error,
        }
        for name, _, error in batch
    ]
    inputs = [sample.x for sample in batch if sample.x is not None]
    if not inputs:
        return verdicts
    with torch.no_grad():
        outputs, scores, _ = detector.assess(np.stack(inputs))

    assert detector.threshold is not None
    readable = [verdict for verdict in verdicts if verdict["error"] is None]
    for verdict, logits, own_score in zip(readable, outputs, scores.tolist(), strict=True):
        verdict["score"] = own_score
        verdict["accepted"] = own_score <= detector.threshold
        verdict["class"] = _class_name(detector, logits)
    if detector.calibration_scores is not None:
        p_values = metrics.p_values(detector.calibration_scores, scores)
        for verdict, p_value in zip(readable, p_values.tolist(), strict=True):
            verdict["p_value"] = p_value
    return verdicts


def _class_name(detector: detectors.Detector, logits: torch.Tensor) -> str | None:
    """The likeliest ID class, by name if that is known. None if the detector has no classifier."""
    if isinstance(detector, Standalone) or not len(logits):
        return None
    classes = detector.preprocessing.get("classes") or getattr(detector.model, "classes", ())
    if not classes:
        return str(int(logits.argmax()))
    return classes[int(logits[: len(classes)].argmax())]  # an A-CNN's dustbin comes after them

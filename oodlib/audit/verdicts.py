"""A detector's verdict on every file, given and written with one batch in memory at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import torch
from tqdm import tqdm

from oodlib import detectors, metrics
from oodlib.audit import outputs, sets
from oodlib.data import loading
from oodlib.data.formats import folders
from oodlib.detectors.standalone import Standalone
from oodlib.models import hub
from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text

BATCH = 64
HEADER = "file,score,p_value,accepted,class,error"

Verdict = dict[str, Any]


def score(
    detector: detectors.Detector,
    paths: str | Path | Sequence[str | Path],
    *,
    exclude: Sequence[str] = (),
) -> Iterator[Verdict]:
    """A verdict on every file in `paths`, and in any folder among them, as each batch is ready.

    A verdict is a dict with the keys `file`, `score`, `p_value`, `accepted`, `class` and `error`,
    so ``pandas.DataFrame(audit.score(...))`` is a table. A file that cannot be read has only its
    name and the error. An array or a Parquet file has a verdict for each sample, as "x.npy[3]".

    Args:
        detector: A calibrated detector.
        paths: Files and folders. Hidden files in a folder are passed over.
        exclude: The names of other files to pass over.
    """
    if getattr(detector, "threshold", None) is None:
        raise ValueError("detector must be a calibrated Detector, as from detectors.load.")
    files: list[Path] = []
    for path in sets.listed(paths):
        root = Path(path).expanduser()
        if not root.exists():
            raise ValueError(f"The file or folder {root} does not exist.")
        files += folders.files(root, None) if root.is_dir() else [root]
    files = [file for file in files if file.name not in exclude]
    if not files:
        raise ValueError("There are no files to score.")
    return _verdicts(detector, files)


def _verdicts(detector: detectors.Detector, files: list[Path]) -> Iterator[Verdict]:
    shape = detector.input_shape or ()
    preprocessing = hub.preprocessing_for(detector.model, shape, detector.preprocessing)
    samples = iter(tqdm(loading.each_input(files, shape, preprocessing), "Scoring", leave=False))
    while batch := list(islice(samples, BATCH)):
        judged = _judged(detector, [x for _, x in batch if not isinstance(x, ValueError)])
        for name, x in batch:
            verdict = {"error": str(x)} if isinstance(x, ValueError) else next(judged)
            yield dict.fromkeys(HEADER.split(",")) | {"file": name} | verdict


def _judged(detector: detectors.Detector, inputs: list[np.ndarray]) -> Iterator[Verdict]:
    with torch.no_grad():
        by_input, scores, _ = detector.assess(np.stack(inputs))
    classes = detector.preprocessing.get("classes") or getattr(detector.model, "classes", ())
    classes = classes or range(by_input.shape[1])
    for logits, own_score in zip(by_input, scores.tolist(), strict=True):
        verdict = {"score": own_score, "accepted": own_score <= detector.threshold}
        if detector.calibration_scores is not None:
            verdict["p_value"] = metrics.p_values(detector.calibration_scores, [own_score]).item()
        if len(logits) and not isinstance(detector, Standalone):
            likeliest = logits[: len(classes)].argmax()  # an A-CNN's dustbin comes after them
            verdict["class"] = str(classes[likeliest])
        yield verdict


def unfinished(path: Path) -> Path:
    """Where the rows for `path` go until all are there, and stay if the run is interrupted."""
    return path.with_suffix(f".partial{path.suffix}")


def saved(verdicts: Iterable[Verdict], path: Path) -> Iterator[Verdict]:
    """The same verdicts, each written to a CSV file as it passes."""
    with outputs.reserved(path, mark=HEADER), filesystem.naming_a_full_disk(path):
        outputs.set_aside(unfinished(path))
        # Excel needs the byte-order mark.
        with unfinished(path).open(
            "w", encoding="utf-8-sig", errors="backslashreplace", newline=""
        ) as file:
            yield from as_csv(verdicts, file)
        outputs.set_aside(path)
        unfinished(path).rename(path)


def as_csv(verdicts: Iterable[Verdict], file: TextIO) -> Iterator[Verdict]:
    """The same verdicts, each written as it passes. No text in them can become a formula."""
    print(HEADER, file=file)
    for verdict in verdicts:
        cells = [as_text(cell) if isinstance(cell, str) else cell for cell in verdict.values()]
        line = io.StringIO()
        csv.writer(line).writerow(cells)  # it quotes a "\r" only if its own lines end in one
        print(line.getvalue().removesuffix("\r\n"), file=file)
        yield verdict

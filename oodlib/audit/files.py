"""The three files of an audit: the report, the same numbers as CSV, and the chosen detector."""

import argparse
import math
from dataclasses import asdict
from itertools import count
from pathlib import Path

import pandas as pd

import oodlib
from oodlib import _files, corruptions, models
from oodlib._spreadsheets import as_text
from oodlib.audit import report
from oodlib.audit.auditing import LAMBDAS, SEVERITY, STEPS, Audit, inapplicable
from oodlib.audit.subject import Subject
from oodlib.cli.output import note
from oodlib.data import loading
from oodlib.detectors import methods
from oodlib.plots.vocabulary import title

PAGE, TABLE, DETECTOR = "index.html", "results.csv", "detector.safetensors"
WORST = 6  # accepted inputs shown for each set


def check(out: Path) -> None:
    """Refuse a folder in which our file names are taken by anything but an earlier audit."""
    _files.check_writable(out)
    if (out / PAGE).is_file() and report.MARK.encode() in (out / PAGE).read_bytes():
        return
    for path in filter(Path.exists, (out / PAGE, out / TABLE, out / DETECTOR)):
        raise ValueError(f"{path} exists and is not from an audit. Choose another --out.")


def set_aside(out: Path) -> None:
    """Move an earlier audit's files, which may hold more than this one's, into a new folder."""
    earlier = [out / name for name in (TABLE, DETECTOR, PAGE) if (out / name).exists()]
    if earlier:
        folder = next(path for n in count(1) if not (path := out / f"earlier-{n}").exists())
        folder.mkdir()
        for file in earlier:
            file.rename(folder / file.name)
        note(f"Moved the earlier audit to {folder}")


def plain_rows(audit: Audit) -> list[dict]:
    """The results, with None where there is no interval."""
    return [
        {key: None if isinstance(v, float) and math.isnan(v) else v for key, v in row.items()}
        for row in audit.rows
    ]


def _file_names(source: str, length: int) -> list[str]:
    """What to call each sample of a set: its file's name, if it has one."""
    if not loading.is_named(source):
        present = loading.splits(source)
        split = next((name for name in ("test", "validation", "train") if name in present), None)
        found = loading.listing(source, split).contents
        if isinstance(found, list) and len(found) == length and isinstance(found[0], Path):
            return [path.name for path in found]
    return [f"Sample {index}" for index in range(length)]


def _worst(subject: Subject, audit: Audit) -> list[report.Accepted]:
    found, threshold = [], audit.fitted[audit.best].threshold
    classes = (*subject.task.train.classes, "the dustbin")
    for name, index in audit.reported.items():
        scores, order = audit.scores[audit.best][name].sort()
        index, files = index[order[:WORST]], _file_names(name, len(audit.sets[name]))
        x = audit.sets[name].inputs[index]
        guesses = models.logits(subject.model, x, device=audit.plan.device).argmax(1)
        for row, guess, score, one in zip(index, guesses, scores.tolist(), x, strict=False):
            if score <= threshold:
                found.append(report.Accepted(name, files[row], classes[guess], score, one))
    return found


def _method(arguments: argparse.Namespace, subject: Subject, audit: Audit) -> list[str]:
    plan, task = audit.plan, subject.task
    trained = f"{getattr(subject.model, 'architecture', '')}, trained for this audit"
    counts = {c: ", ".join(str(len(x)) for x in audit.inputs(c).values()) for c in plan.conditions}
    lines = [
        f"Model: {title(arguments.model) if arguments.model else trained}. Inputs of shape "
        f"{' × '.join(map(str, task.train.inputs.shape[1:]))}. Seed {plan.seed}; "
        f"oodlib {oodlib.__version__}.",
        f"Detectors are fitted on {len(audit.train)} ID inputs and tuned on no outliers. Each "
        f"threshold accepts 95% of {len(task.validation)} other ID inputs.",
    ]
    details = {
        "clean": "",
        "corrupted": f" The mean over {len(corruptions.NAMES)} kinds, at severity {SEVERITY} of 5.",
        "attacked": f" White-box PGD on {'the spectrogram' if task.sound else 'the input'}, with a "
        f"budget of {title(plan.epsilon)}, random targets, {STEPS} steps at each λ of {LAMBDAS}.",
    }
    lines += [f"{c.capitalize()}: {counts[c]} inputs, set by set.{details[c]}" for c in counts]
    unused = {name: inapplicable(name, subject.model, task) for name in methods.METHODS}
    lines += [f"Left out, {title(n)}: {why}." for n, why in (unused | audit.skipped).items() if why]
    return lines


def _usage(arguments: argparse.Namespace, subject: Subject, audit: Audit) -> str:
    imports, extras = ["from oodlib import detectors"], ""
    detector = audit.fitted[audit.best]
    if detector.model is subject.model and not isinstance(subject.model, models.Network):
        module, _, factory = arguments.model.rpartition(":")
        imports.append(f"from {module} import {factory}")
        extras += f", {factory}()"
    if audit.best not in methods.METHODS:
        imports.append(f"from {type(detector).__module__} import {audit.best}")
        extras += f", kind={audit.best}"
    load = f'detector = detectors.load("{DETECTOR}"{extras})'
    return "\n".join([*imports, "", load, 'detector.accepts(detector.read("a file or a folder"))'])


def write(
    arguments: argparse.Namespace, subject: Subject, audit: Audit, cautions: list[str]
) -> None:
    """Write the results so far."""
    task, results = subject.task, pd.DataFrame(audit.rows)
    page = report.Report(
        task=task.name,
        results=results,
        best=audit.best,
        scores=audit.scores[audit.best],
        worst=_worst(subject, audit),
        cautions=cautions,
        method=_method(arguments, subject, audit),
        usage=_usage(arguments, subject, audit),
    )
    # The page goes first, as it marks the folder as an audit's.
    with _files.atomically(arguments.out / PAGE) as scratch:
        scratch.write_bytes(report.render(page).encode(errors="replace"))
    safe = results.assign(**{name: results[name].map(as_text) for name in ("detector", "ood_set")})
    with _files.atomically(arguments.out / TABLE) as scratch:  # Excel needs the byte-order mark
        safe.to_csv(scratch, index=False, encoding="utf-8-sig", errors="replace")
    detector = audit.fitted[audit.best]
    detector.preprocessing = {
        "size": task.size,
        "sound": asdict(task.sound) if task.sound else None,
        "normalization": subject.normalization,
        "classes": list(task.train.classes),
    }
    detector.save(arguments.out / DETECTOR)

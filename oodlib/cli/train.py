"""Train a classifier on DATA, or with --outliers an A-CNN, and print its test accuracy."""

import argparse
import time
from pathlib import Path

from oodlib import _checks, _files
from oodlib.cli import options
from oodlib.cli.output import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the model file")
    parser.add_argument("--outliers", metavar="DATA", help="train a dustbin class on these")
    options.add_task(parser)
    options.add_computing(parser)
    options.add_json(parser)


def _check_out(path: Path) -> None:
    """Only an earlier model may be replaced."""
    from oodlib import models

    _files.check_writable(path.parent)
    if path.is_dir():
        raise ValueError(f"--out needs a file name, but {path} is a folder.")
    if path.exists() and path.stat().st_size:
        try:
            models.load(path)
        except ValueError:
            raise ValueError(f"{path} exists and is not a model. Choose another --out.") from None


def run(arguments: argparse.Namespace) -> None:
    from oodlib import _devices, metrics, models, store, training
    from oodlib.audit import subject
    from oodlib.data.loading import as_typed

    device = _devices.choose(arguments.device)
    _checks.whole("--seed", arguments.seed, 0)
    _check_out(arguments.out)
    task = subject.load_task(arguments, arguments.size)
    outliers = task.outliers(as_typed(arguments.outliers)) if arguments.outliers else None
    objective = training.Dustbin(outliers.train) if outliers else training.Plain()
    model, recipe = subject.untrained(arguments, task)

    started = time.monotonic()
    trained = store.train(
        model, task.train, objective=objective, recipe=recipe, seed=arguments.seed, device=device
    )
    models.save(trained, arguments.out)
    note(f"Trained in {time.monotonic() - started:.0f} s, and saved to {arguments.out}")

    classes = len(task.train.classes)
    predictions = models.logits(trained, task.test.inputs, device=device).argmax(1)
    rates = metrics.rates(predictions, task.test.labels, classes)
    low, high = metrics.rate_interval(rates.accuracy, len(task.test))
    row = {"accuracy": rates.accuracy, "low": low, "high": high, "n": len(task.test)}
    if outliers:
        predictions = models.logits(trained, outliers.test.inputs, device=device).argmax(1)
        row |= {"rejection": rates.rejection, "error": rates.error}
        row["outlier_rejection"] = metrics.rates(predictions, None, classes).rejection
    print_table([row], as_json=arguments.json)

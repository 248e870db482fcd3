"""Rank candidate outlier sets by how well they cover DATA (SE, CR and CD), best first."""

import argparse
import warnings

from oodlib import _checks
from oodlib.cli import options
from oodlib.cli.output import note, print_table

MAX_SAMPLES = 10_000
MIN_SAMPLES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "--candidate", action="append", required=True, metavar="DATA", help="may be repeated"
    )
    parser.add_argument("-k", "--k", type=int, default=4, help="neighbours of each outlier (4)")
    options.add_model(parser)
    options.add_computing(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from oodlib import coverage, models
    from oodlib.audit import subject
    from oodlib.data.copies import count_copies
    from oodlib.data.loading import as_typed

    k = _checks.whole("-k", arguments.k)
    loaded = subject.load(arguments)
    task, layers, device = loaded.task, loaded.layers, arguments.device
    if isinstance(loaded.model, models.Network) and loaded.model.dustbin:
        raise ValueError(f"{arguments.model} is an A-CNN. Ranking needs a plain classifier.")
    reference = task.train.draw(MAX_SAMPLES, seed=arguments.seed)
    if k > len(reference):
        raise ValueError(f"-k {k} needs at least {k} ID samples; there are {len(reference)}.")
    pools = {
        name: task.pool(name).draw(MAX_SAMPLES, seed=arguments.seed)
        for name in map(as_typed, arguments.candidate)
    }
    size = min(map(len, pools.values()))
    copies = {name: count_copies(pool, task) for name, pool in pools.items()}
    for name, pool in pools.items():
        if len(pool) < MIN_SAMPLES:
            warnings.warn(
                f"{name} is too small to compare: {len(pool)} samples, where {MIN_SAMPLES} are "
                "needed. Every candidate is cut to the size of the smallest.",
                stacklevel=1,
            )
        if copies[name]:
            warnings.warn(
                f"{name} contains {copies[name]} copies of ID samples. They raise its rank, "
                "and training on them teaches the network to reject ID data.",
                stacklevel=1,
            )

    model, _ = subject.classifier(arguments, loaded)
    features = models.features(model, reference.inputs, layers=layers, device=device)
    measured = {}
    for name, pool in pools.items():
        embedded = models.embed(model, pool.inputs[:size], layers=layers, device=device)
        measured[name] = coverage.measure(features, *embedded, len(reference.classes), k=k)
    ranking = coverage.rank(measured)
    columns = ("se", "cr", "cd", "protectiveness")
    rows = [
        {"set": name}
        | {column: getattr(measured[name], column) for column in columns}
        | {"n": size, "copies": copies[name]}
        for name in ranking
    ]
    print_table(rows, as_json=arguments.json)
    advice = f"Train on {ranking[0]}: it covers the ID data best."
    advice += " First remove its copies of ID samples, and rank again." * bool(copies[ranking[0]])
    advice += " With so few samples, this is only a hint." * (size < MIN_SAMPLES)
    (note if arguments.json else print)(advice)

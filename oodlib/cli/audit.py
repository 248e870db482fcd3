"""Test every applicable detector on clean, corrupted and attacked OOD inputs, and choose one.

It writes DIR/index.html, DIR/results.csv and DIR/detector.safetensors.
"""

from __future__ import annotations

import argparse
import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oodlib import _checks
from oodlib.cli import options
from oodlib.cli.output import note, print_table

if TYPE_CHECKING:
    from oodlib.audit.auditing import Audit, Plan
    from oodlib.audit.subject import Subject

MIN_VALIDATION = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("--ood", action="append", required=True, metavar="DATA", help="repeatable")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the report")
    group = parser.add_argument_group("how much to run")
    group.add_argument("--conditions", nargs="+", help="of clean, corrupted, attacked (all)")
    group.add_argument("--detectors", nargs="+", help="as msp knn, or package.module:Class (all)")
    group.add_argument("--limit", type=int, default=1000, help="the most inputs of a set (1000)")
    group.add_argument("--epsilon", help="the attack's budget, for pixels in [0, 1] (8/255)")
    options.add_model(parser)
    options.add_computing(parser)
    options.add_json(parser)


def _asked(arguments: argparse.Namespace) -> Plan:
    """What the command line asks for, checked before any data is read."""
    from oodlib.audit import auditing as audit
    from oodlib.audit.subject import importable_from_here, words
    from oodlib.detectors import methods

    conditions = words(arguments.conditions) or audit.CONDITIONS
    for name in set(conditions) - set(audit.CONDITIONS):
        raise _checks.unknown("condition", name, audit.CONDITIONS)
    with importable_from_here():
        chosen = tuple(dict.fromkeys(map(methods.parse, words(arguments.detectors) or [])))
    return audit.Plan(
        chosen,
        tuple(name for name in audit.CONDITIONS if name in ("clean", *conditions)),
        _checks.whole("--limit", arguments.limit),
        _checks.number("--epsilon", _checks.fraction("--epsilon", arguments.epsilon or "8/255")),
        words(arguments.layers),
        arguments.seed,
        arguments.device,
    )


def _possible(plan: Plan, subject: Subject, arguments: argparse.Namespace) -> Plan:
    """The plan without what does not apply. Asking for such a thing by name is an error."""
    from oodlib.audit import auditing as audit
    from oodlib.detectors import methods

    task = subject.task
    reasons = {
        c: audit.inapplicable(c, subject.model, task) for c in plan.detectors or methods.METHODS
    }
    for choice in filter(reasons.get, plan.detectors):
        raise ValueError(f"Cannot audit {choice}: {reasons[choice]}.")
    vectors, impossible = task.train.inputs.ndim == 2, {}
    if vectors or task.sound or task.size < 28:
        impossible["corrupted"] = "Corruptions are for images of 28 px or more"
    if not vectors:
        _checks.number("--epsilon", plan.epsilon, 0, 1)
    if not audit.has_gradient(subject.model, task.train.inputs):
        impossible["attacked"] = "The model gives no gradient for its input, as an attack needs"
    if vectors and not arguments.epsilon:
        impossible["attacked"] = "Vectors have no usual range, so an attack needs --epsilon"
    for name in filter(impossible.get, plan.conditions):
        if arguments.conditions:
            raise ValueError(f"{impossible[name]}.")
        warnings.warn(f"{impossible[name]}: leaving out the {name} inputs.", stacklevel=1)
    return replace(
        plan,
        detectors=tuple(choice for choice, reason in reasons.items() if not reason),
        conditions=tuple(name for name in plan.conditions if name not in impossible),
    )


def _cautions(arguments: argparse.Namespace, subject: Subject, audit: Audit) -> list[str]:
    """Reasons to trust the results less, as far as the data shows them."""
    from oodlib.data.copies import count_copies, is_copy

    task, found = subject.task, []
    ours = [replace(task.train, mirror=mirror).fingerprint() for mirror in (False, True)]
    doubted = task.held_out if arguments.model else ()  # cut from data that it may have seen
    doubted = () if getattr(subject.model, "trained_on", None) in ours else doubted
    if arguments.validation:
        harms = {
            "training": (task.train, "the threshold will reject more new ID inputs than it should"),
            "test": (task.test, "the share of ID inputs accepted is no test of the threshold"),
        }
        for name, (part, harm) in harms.items():
            copies = int(is_copy(task.validation.inputs, part.inputs).sum())
            if copies > 0.02 * len(task.validation):  # a few ID inputs look alike by chance
                found.append(f"{copies} --validation inputs are in the {name} data, so {harm}.")
    elif "validation" in doubted:
        found.append(
            "The threshold may have been set on the model's training data, and would then reject "
            "more new ID inputs than it should. Name ID data it has not seen with --validation."
        )
    if "test" in doubted:
        found.append(
            "The data has no test split, so the accuracy and AUROC may come from the model's "
            "training data, and be too good. Put inputs that it has not seen in a test/ folder."
        )
    if len(task.validation) < MIN_VALIDATION:
        found.append(
            f"The threshold rests on only {len(task.validation)} ID inputs, so it is rough."
        )
    for name, index in audit.reported.items():
        if copies := count_copies(audit.sets[name][index], task):
            found.append(
                f"{name} contains at least {copies} copies of ID samples: they raise its FPR."
            )
    return found


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def run(arguments: argparse.Namespace) -> None:
    from oodlib.audit import files as audit_files
    from oodlib.audit import subject
    from oodlib.audit.auditing import Audit
    from oodlib.data.loading import as_typed

    audit_files.check(arguments.out)
    plan = _asked(arguments)
    loaded = subject.load(arguments)
    plan = _possible(plan, loaded, arguments)
    sets = {name: loaded.task.test_set(name) for name in map(as_typed, arguments.ood)}
    audit = Audit(loaded.task, sets, plan)
    cautions = _cautions(arguments, loaded, audit)
    for caution in cautions:
        warnings.warn(caution, stacklevel=1)
    times = [f"{name} {_duration(time)}" for name, time in audit.seconds(loaded.model).items()]
    note(
        f"Estimated time{'' if arguments.model else ', after training'}: {', '.join(times)}. "
        "To shorten it, use --conditions, --detectors or --limit."
    )

    model, _ = subject.classifier(arguments, loaded)
    for done, condition in enumerate(plan.conditions, start=1):
        note(f"Testing on {condition} inputs")
        getattr(audit, condition)(model)
        if done == 1:
            audit_files.set_aside(arguments.out)
        pending = [
            f"The {name} inputs have not been tested yet." for name in plan.conditions[done:]
        ]
        audit_files.write(arguments, replace(loaded, model=model), audit, [*cautions, *pending])
        note(f"Wrote {arguments.out / 'index.html'}")

    table = audit_files.plain_rows(audit)
    if not arguments.json:
        shown = [
            r for r in table if r["detector"] == audit.best and r["metric"] in ("fpr", "ow_tsr")
        ]
        table = [{key: row[key] for key in row if key != "detector"} for row in shown]
    best = audit.fitted[audit.best]
    (note if arguments.json else print)(f"Use {audit.best}, with threshold {best.threshold:.6g}.")
    print_table(table, as_json=arguments.json)

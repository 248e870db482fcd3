"""Figs. 2 and 3 of Abbasi et al.: SE, CR and CD of each candidate, and their dependence on k."""

import warnings

from scipy import stats
from torch import Tensor

from oodlib import coverage, models
from oodlib.experiments import rows
from oodlib.experiments.lab import Lab, is_natural


def _reference_count(lab: Lab) -> int:
    return min(lab.settings.reference_samples, len(lab.task.train))


def embeddings(lab: Lab) -> tuple[Tensor, dict[str, tuple[Tensor, Tensor]]]:
    """The ID reference features, and each candidate's features and predictions."""
    s, candidates, model = lab.settings, lab.candidates, lab.vanilla()

    def embed() -> tuple[Tensor, dict[str, tuple[Tensor, Tensor]]]:
        reference = lab.task.train.draw(s.reference_samples, seed=s.seed)
        return models.features(model, reference.inputs, device=s.device), {
            name: models.embed(model, parts.train.inputs, device=s.device)
            for name, parts in candidates.items()
        }

    return lab.once(("embed", model, s.outliers, s.reference_samples, s.outlier_samples), embed)


def measure(lab: Lab, k: int) -> dict[str, coverage.Coverage]:
    """The metrics of each candidate, most protective first."""
    if k > (count := _reference_count(lab)):
        raise ValueError(f"k = {k} neighbours need at least {k} ID samples; there are {count}.")
    reference, outliers = embeddings(lab)
    classes, standardize = len(lab.task.train.classes), lab.settings.standardize
    measured = {
        name: coverage.measure(reference, *embedded, classes, k=k, standardize=standardize)
        for name, embedded in outliers.items()
    }
    return {name: measured[name] for name in coverage.rank(measured)}


def ranked(lab: Lab) -> dict[str, coverage.Coverage]:
    """`measure` at the usual k."""
    return lab.once(("ranked", lab.settings), lambda: measure(lab, lab.settings.k))


def extremes(lab: Lab) -> tuple[str, str]:
    """The most protective candidate, and the least protective natural one."""
    ranking = list(ranked(lab))
    return ranking[0], (list(filter(is_natural, ranking)) or ranking)[-1]


def as_rows(measured: coverage.Coverage) -> list[rows.Row]:
    """SE, CR, CD and P."""
    names = ("se", "cr", "cd", "protectiveness")
    return [rows.row(name, getattr(measured, name), len(measured.neighbours)) for name in names]


def protection(lab: Lab) -> list[rows.Row]:
    """SE, CR, CD, P and the rank of each candidate."""
    table = []
    for place, (name, measured) in enumerate(ranked(lab).items(), start=1):
        rank = rows.row("rank", place, len(measured.neighbours))
        table += rows.about([*as_rows(measured), rank], outliers=name)
    return table


def sensitivity(lab: Lab) -> list[rows.Row]:
    """The metrics at each of `k_values`, and how far CR and CD keep their order at `k`."""
    usual, table = ranked(lab), []
    possible = [k for k in lab.settings.k_values if k <= _reference_count(lab)]
    for k in sorted(possible) or [lab.settings.k]:
        measured = measure(lab, k)
        for name in usual:
            table += rows.about(as_rows(measured[name]), outliers=name, k=k)
        for metric in ("cr", "cd") if len(usual) >= 4 else ():
            values = [[getattr(m[name], metric) for name in usual] for m in (usual, measured)]
            with warnings.catch_warnings(action="ignore"):  # undefined when all values are equal
                agreement = rows.row(f"{metric}_order", stats.spearmanr(*values)[0], len(usual))
            table += rows.about([agreement], outliers="", k=k)
    return table

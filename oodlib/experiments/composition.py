"""Beyond Abbasi et al.: an outlier set chosen sample by sample from all the candidates."""

from dataclasses import dataclass

import torch
from torch import Tensor

from oodlib import coverage, data, detectors, models, training
from oodlib.experiments import protection, rows, selection
from oodlib.experiments.lab import Lab, is_natural
from oodlib.experiments.rejection import id_outcomes

STRATEGIES = ("single", "random", "hardest", "greedy", "greedy-skip")


@dataclass(frozen=True, eq=False)
class Pool:
    """The candidates' samples, as the vanilla network sees them. `source` indexes `names`."""

    names: list[str]
    source: Tensor
    inputs: Tensor
    features: Tensor
    predictions: Tensor
    neighbours: Tensor
    scores: Tensor
    threshold: float


def _pool(lab: Lab) -> Pool:
    s, (_, embedded), measured = lab.settings, protection.embeddings(lab), protection.ranked(lab)
    inputs = [parts.train.inputs for parts in lab.candidates.values()]
    detector = detectors.MaxSoftmax(lab.vanilla(), device=s.device)
    threshold = detector.calibrate(lab.task.validation.inputs).threshold
    assert threshold is not None
    return Pool(
        list(embedded),
        torch.cat([torch.full((len(x),), index) for index, x in enumerate(inputs)]),
        torch.cat(inputs),
        torch.cat([features for features, _ in embedded.values()]),
        torch.cat([predictions for _, predictions in embedded.values()]),
        torch.cat([measured[name].neighbours for name in embedded]),
        torch.cat([detector.score(x) for x in inputs]),
        threshold,
    )


def _choose(lab: Lab, pool: Pool, left_out: str, strategy: str) -> Tensor:
    s = lab.settings
    allowed = (pool.source != pool.names.index(left_out)).nonzero()[:, 0]
    count = min(s.composed_samples, len(pool.source) // len(pool.names))
    neighbours, scores = pool.neighbours[allowed], pool.scores[allowed]
    if strategy == "single":
        best = next(name for name in protection.ranked(lab) if name != left_out)
        return (pool.source == pool.names.index(best)).nonzero()[:count, 0]
    if strategy == "random":
        chosen = torch.randperm(len(allowed), generator=torch.Generator().manual_seed(s.seed))
    elif strategy == "hardest":
        chosen = selection.hardest(scores, count)
    else:
        share = s.skip_share if strategy == "greedy-skip" else 0
        chosen = selection.greedy_after_skipping(neighbours, scores, count, share, seed=s.seed)
    return allowed[chosen[:count]]


def _description(lab: Lab, pool: Pool, chosen: Tensor) -> list[rows.Row]:
    """The chosen set's metrics, how much of it passes for ID, and where it came from."""
    s, reference = lab.settings, protection.embeddings(lab)[0]
    embedded, classes = (pool.features[chosen], pool.predictions[chosen]), lab.task.train.classes
    measured = coverage.measure(
        reference, *embedded, len(classes), k=s.k, standardize=s.standardize
    )
    table = protection.as_rows(measured)
    table.append(rows.share("id_like", pool.scores[chosen] <= pool.threshold))
    for index, name in enumerate(pool.names):
        table.append(rows.share("source_share", pool.source[chosen] == index) | {"outliers": name})
    return table


def judges(lab: Lab) -> dict[str, data.Samples]:
    """The OOD sets that are no candidate."""
    names = lab.present(lab.settings.judge_sets)
    return {n: lab.test_set(n) for n in names if n not in lab.present(lab.settings.outliers)}


def parts(lab: Lab) -> list[tuple]:
    names = lab.present(lab.settings.outliers)
    if len(names) < 2:
        raise ValueError(f"Composing needs two or more outlier sets; there is only {names}.")
    left_out = list(filter(is_natural, names)) or names
    return [(name, strategy) for name in left_out for strategy in STRATEGIES]


def composition(lab: Lab, left_out: str, strategy: str) -> list[rows.Row]:
    """An A-CNN on one strategy's choice, judged at 95% TPR on sets that were not in the pool."""
    s = lab.settings
    pool = lab.once(("pool", s), lambda: _pool(lab))
    chosen = _choose(lab, pool, left_out, strategy)
    model = lab.retrain(training.Dustbin(data.Samples(pool.inputs[chosen]), **lab.mix))
    detector = detectors.Dustbin(model, device=s.device).calibrate(lab.task.validation.inputs)

    test = lab.task.test.draw(s.test_samples)
    with models.shared_passes():
        table = [*id_outcomes(lab, model, test), rows.share("tpr", detector.accepts(test.inputs))]
    table.append(rows.share("left_out_fpr", detector.accepts(lab.test_set(left_out).inputs)))
    judged = [detector.accepts(samples.inputs) for samples in judges(lab).values()]
    table += rows.mean_share("judge_fpr", judged, s.resamples) + _description(lab, pool, chosen)
    return rows.about(table, left_out=left_out, strategy=strategy, outliers="")

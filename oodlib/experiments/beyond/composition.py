"""An outlier set chosen sample by sample from all the candidates."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from torch import Tensor, nn

from oodlib import coverage, data, detectors, metrics, models, training
from oodlib.experiments.beyond import selection, trials
from oodlib.results import rows


def composition_table(
    vanilla: nn.Module,
    task: data.Splits,
    reference: data.Samples,
    candidates: Mapping[str, Tensor],
    left_out_sets: Mapping[str, Tensor],
    judge_sets: Mapping[str, Tensor],
    *,
    count: int,
    strategies: Sequence[selection.Strategy] = selection.STRATEGIES,
    skip_share: float = 0.25,
    greedy: Callable[..., Tensor] = selection.greedy_coverage,
    k: int = 4,
    standardize: bool = True,
    start: nn.Module | None = None,
    recipe: training.Recipe | None = None,
    outlier_weight: float = 1.0,
    outlier_ratio: float = 0.2,
    test_samples: int = 10_000,
    resamples: int = 500,
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """Train an A-CNN on each strategy's choice, and test it at 95% TPR on sets outside its pool.

    Args:
        vanilla: The ordinary classifier through which the strategies see the pool.
        task: The ID data.
        reference: The ID training samples that the outliers should cover.
        candidates: The sets that make up the pool, by name.
        left_out_sets: Test inputs of the candidates to leave out of the pool, one at a time.
        judge_sets: Test inputs of sets that are never in the pool.
        count: How many outliers a strategy keeps, if the candidates have that many each.
        strategies: Those of `selection.choose` to compare.
        skip_share: The share of the pool that "greedy-skip" skips.
        greedy: The rule behind "greedy" and "greedy-skip".
        k: How many nearest ID samples each outlier covers.
        standardize: Give CD in units of the spread of the ID features.
        start: The network that each A-CNN is trained from; by default, `vanilla`.
        recipe: How it is trained; by default, `training.default_recipe`.
        outlier_weight: How much one outlier counts in the loss.
        outlier_ratio: Outliers for each ID sample in a batch.
        test_samples: The most ID test samples to use.
        resamples: Of the bootstrap.
        seed: Fixes the choices and the trainings.
        device: By default, the best one present.
    """
    pool = selection.pool(vanilla, reference, candidates, k=k, device=device)
    count = min(count, len(pool.inputs) // len(candidates))
    id_features = models.features(vanilla, reference.inputs, device=device)
    id_test = task.test.draw(test_samples)
    id_scores = detectors.MaxSoftmax(vanilla, device=device).score(task.validation.inputs)
    id_like = pool.scores <= metrics.threshold(id_scores, tpr=0.95, rule="papers")
    start = vanilla if start is None else start

    def train_and_test(chosen: Tensor, unseen: Tensor) -> list[dict]:
        outliers = data.Samples(pool.inputs[chosen])
        dustbin = training.Dustbin(outliers, weight=outlier_weight, ratio=outlier_ratio)
        detector = trials.trained_detector(
            start, task, dustbin, recipe=recipe, seed=seed, device=device
        )
        predictions = models.logits(detector.model, id_test.inputs, device=device).argmax(1)
        accepted_by_judge = [detector.accepts(x) for x in judge_sets.values()]
        return [
            *rows.outcomes(predictions, id_test),
            rows.share("tpr", detector.accepts(id_test.inputs)),
            rows.share("left_out_fpr", detector.accepts(unseen)),
            *rows.mean_share("judge_fpr", accepted_by_judge, resamples),
        ]

    def describe(chosen: Tensor) -> list[dict]:
        covered = coverage.measure(
            id_features,
            pool.features[chosen],
            pool.predictions[chosen],
            len(reference.classes),
            k=k,
            standardize=standardize,
        )
        measured = [
            rows.row(metric, getattr(covered, metric), len(chosen))
            for metric in ("se", "cr", "cd", "protectiveness")
        ]
        measured.append(rows.share("id_like", id_like[chosen]))
        for index, name in enumerate(pool.names):
            from_this_set = pool.source[chosen] == index
            measured.append({"outliers": name} | rows.share("source_share", from_this_set))
        return measured

    table = []
    for left_out, unseen in left_out_sets.items():
        for strategy in strategies:
            chosen = selection.choose(
                pool,
                strategy,
                count,
                left_out=left_out,
                skip_share=skip_share,
                greedy=greedy,
                seed=seed,
            )
            measured = train_and_test(chosen, unseen) + describe(chosen)
            table += rows.about(measured, left_out=left_out, strategy=strategy, outliers="")
    return rows.table(table)

"""What the cheap metrics say of many outlier pools, and how well each pool really protects."""

from collections.abc import Mapping, Sequence

import pandas as pd
from torch import Tensor, nn

from oodlib import coverage, data, models, training
from oodlib.experiments.beyond import pools, trials
from oodlib.results import rows


def pool_table(
    vanilla: nn.Module,
    task: data.Splits,
    reference: data.Samples,
    outlier_pools: Sequence[pools.Pool],
    judge_sets: Mapping[str, Tensor],
    *,
    k: int = 4,
    recipe: training.Recipe | None = None,
    outlier_weight: float = 1.0,
    outlier_ratio: float = 0.2,
    test_samples: int = 10_000,
    rival_samples: int = 60,
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """Measure each pool through the vanilla network, then fine-tune an A-CNN on it and test that.

    Every A-CNN is tested at 95% TPR, on all of the judging sets. A pool's `trial_gain` is judged on
    the pools of other sources in its own half, and never on those sets. `id_cd` is the CD of unseen
    ID samples: CD means "far from the ID data" only where it is the lower.

    Args:
        vanilla: The ordinary classifier.
        task: The ID data.
        reference: The ID training samples that the outliers should cover.
        outlier_pools: From `pools.draw`.
        judge_sets: OOD inputs that are in no pool, by the name of their set.
        k: How many nearest ID samples each outlier covers.
        recipe: Of the fine-tuning; by default, `training.default_recipe`.
        outlier_weight: How much one outlier counts in the loss.
        outlier_ratio: Outliers for each ID sample in a batch.
        test_samples: The most ID test samples to use.
        rival_samples: How many inputs of each other pool a trial is judged on.
        seed: Fixes the trainings.
        device: By default, the best one present.
    """
    if not judge_sets:
        raise ValueError("Give some judging sets, which no pool draws from.")
    id_features = models.features(vanilla, reference.inputs, device=device)
    id_test = task.test.draw(test_samples).inputs

    def cover(x: Tensor) -> tuple[coverage.Coverage, Tensor]:
        features, predictions = models.embed(vanilla, x, device=device)
        classes = len(reference.classes)
        return coverage.measure(id_features, features, predictions, classes, k=k), features

    id_cd = cover(id_test)[0].cd

    def predictors(pool: pools.Pool) -> list[dict]:
        covered, features = cover(pool.inputs)
        probabilities = models.logits(vanilla, pool.inputs, device=device).softmax(1)
        values = {name: getattr(covered, name) for name in ("se", "cr", "cd", "protectiveness")}
        values["id_cd"] = id_cd
        values["mean_confidence"] = probabilities.amax(1).mean()
        values["feature_variance"] = features.var(0).sum() / id_features.var(0).sum()
        values["class_count"] = pool.class_count
        rivals = [
            other.inputs[:rival_samples]
            for other in outlier_pools
            if other.source != pool.source and other.half == pool.half
        ]
        if rivals:
            gain = trials.trial_gain(vanilla, task, pool.inputs, rivals, seed=seed, device=device)
            values["trial_gain"] = gain
        return [rows.row(name, value, len(pool.inputs)) for name, value in values.items()]

    def train_and_test(pool: pools.Pool) -> list[dict]:
        outliers = data.Samples(pool.inputs)
        dustbin = training.Dustbin(outliers, weight=outlier_weight, ratio=outlier_ratio)
        detector = trials.trained_detector(
            vanilla, task, dustbin, recipe=recipe, seed=seed, device=device
        )
        accepted = {name: detector.accepts(x) for name, x in judge_sets.items()}
        return [
            rows.share("tpr", detector.accepts(id_test)),
            *({"ood_set": name} | rows.share("fpr", hits) for name, hits in accepted.items()),
            *rows.mean_share("mean_fpr", list(accepted.values()), resamples=500),
        ]

    table = []
    for number, pool in enumerate(outlier_pools):
        table += rows.about(
            predictors(pool) + train_and_test(pool),
            pool=number,
            sources=pool.source,
            outlier_resize=pool.resize,
            half=pool.half,
            ood_set="",
        )
    return rows.table(table)

"""What the cheap metrics say of many outlier pools, and how well each pool really protects."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from torch import Tensor, nn

from oodlib import coverage, data, detectors, models, training
from oodlib.experiments.beyond import pools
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
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """Measure each pool through the vanilla network, then fine-tune an A-CNN on it and test that.

    An A-CNN is tested at 95% TPR, on the judging sets that are unrelated to its pool. So the pools
    meet different sets, and some sets are harder. We therefore fit FPR = pool's term + set's term
    by least squares. A pool's `mean_fpr` is the mean that this fit gives it over all the sets.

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
        seed: Fixes the trainings.
        device: By default, the best one present.
    """
    for pool in outlier_pools:
        if not any(map(pool.can_be_judged_on, judge_sets)):
            raise ValueError(f"No judging set is unrelated to {' and '.join(pool.sources)}.")
    id_features = models.features(vanilla, reference.inputs, device=device)
    id_test = task.test.draw(test_samples)

    def predictors(pool: pools.Pool) -> list[dict]:
        features, predictions = models.embed(vanilla, pool.inputs, device=device)
        covered = coverage.measure(id_features, features, predictions, len(reference.classes), k=k)
        probabilities = models.logits(vanilla, pool.inputs, device=device).softmax(1)
        values = {name: getattr(covered, name) for name in ("se", "cr", "cd", "protectiveness")}
        values["mean_confidence"] = probabilities.amax(1).mean()
        values["feature_variance"] = features.var(0).sum() / id_features.var(0).sum()
        values["class_count"] = pool.class_count
        return [rows.row(name, value, len(pool.inputs)) for name, value in values.items()]

    def train_and_test(pool: pools.Pool) -> list[dict]:
        outliers = data.Samples(pool.inputs)
        dustbin = training.Dustbin(outliers, weight=outlier_weight, ratio=outlier_ratio)
        a_cnn = training.train(
            vanilla, task.train, objective=dustbin, recipe=recipe, seed=seed, device=device
        )
        detector = detectors.Dustbin(a_cnn, device=device).calibrate(
            task.validation.inputs, rule="papers"
        )
        measured = [rows.share("tpr", detector.accepts(id_test.inputs))]
        for name in filter(pool.can_be_judged_on, judge_sets):
            fpr = rows.share("fpr", detector.accepts(judge_sets[name]))
            measured.append({"ood_set": name} | fpr)
        return measured

    def about(measured: list[dict], number: int) -> list[dict]:
        pool = outlier_pools[number]
        return rows.about(
            measured,
            pool=number,
            sources=" + ".join(pool.sources),
            outlier_resize=pool.resize,
            half=pool.half,
            ood_set="",
        )

    table = []
    for number, pool in enumerate(outlier_pools):
        table += about(predictors(pool) + train_and_test(pool), number)

    cells = pd.DataFrame([row for row in table if row["metric"] == "fpr"])
    indicators = pd.get_dummies(cells[["pool", "ood_set"]].astype("category"), dtype=float)
    terms, *_ = np.linalg.lstsq(indicators, cells["value"])
    pool_terms, set_terms = np.split(terms, [len(outlier_pools)])
    for number, count in enumerate(cells.groupby("pool")["n"].sum()):
        mean_fpr = pool_terms[number] + set_terms.mean()
        table += about([rows.row("mean_fpr", mean_fpr, count)], number)
    return rows.table(table)

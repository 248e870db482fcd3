"""How well each number foretells which outlier pool protects best."""

import numpy as np
import pandas as pd

from oodlib.experiments.beyond import picking
from oodlib.results import rows


def predictor_table(
    measured: pd.DataFrame,
    *,
    candidates: int = 5,
    ood_set: str = "",
    resamples: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each predictor's rank correlations with protection, and what its advice is worth.

    A larger value is read as better, so the rows of "cd" are those of minus CD. `correlation` is
    over all pools, `within` after subtracting each source's mean, and `between` over those means.
    The `regret` is the FPR that we lose by letting it pick one of a few pools, against picking the
    best of them, averaged over every possible few. Its `gain` is a blind pick's regret less that.

    Figures are means over the seeds. The pools of one source are alike, so the intervals come from
    a bootstrap that draws whole sources.

    Args:
        measured: The rows of `pool_table` on one task. Several seeds need a column `seed`.
        candidates: How many pools there are to pick from. Abbasi et al. have five natural sets.
        ood_set: The one judging set whose FPR counts; by default, the mean of them all does.
        resamples: Of the bootstrap.
        seed: Fixes the bootstrap.
    """
    measured = measured.assign(seed=measured.get("seed", 0))
    sizes = measured.groupby("sources")["pool"].nunique()
    if sizes.nunique() > 1:
        raise ValueError("To be resampled, the sources must have equally many pools.")
    drawn = np.random.default_rng(seed).integers(len(sizes), size=(resamples, len(sizes)))
    draws = np.vstack([np.arange(len(sizes)), drawn])  # first, the sources as they are

    def resampled(metric: str, of_set: str = "") -> np.ndarray:
        """Its values, as seeds x draws x sources x pools."""
        own = measured[(measured["metric"] == metric) & (measured["ood_set"] == of_set)]
        ordered = own.sort_values(["seed", "sources", "pool"])["value"].to_numpy()
        return ordered.reshape(-1, len(sizes), sizes.iloc[0])[:, draws]

    fpr = resampled("fpr" if ood_set else "mean_fpr", ood_set)
    candidates = min(candidates, sizes.sum())
    best_fpr = picking.fpr_of_the_pick(-fpr, fpr, candidates)
    blind_fpr = fpr.mean((0, 2, 3))

    table = []
    for name in [
        name for name in (*picking.CHEAP, "trial_gain") if name in set(measured["metric"])
    ]:
        merit = -resampled(name) if name == "cd" else resampled(name)
        merit_means, fpr_means = merit.mean(-1, keepdims=True), fpr.mean(-1, keepdims=True)
        picked_fpr = picking.fpr_of_the_pick(merit, fpr, candidates)
        by_draw = {
            "correlation": picking.spearman(merit, -fpr),
            "within": picking.spearman(merit - merit_means, fpr_means - fpr),
            "between": picking.spearman(merit_means, -fpr_means),
            "regret": picked_fpr - best_fpr,
            "gain": blind_fpr - picked_fpr,
        }
        for metric, (value, *others) in by_draw.items():
            low, high = np.quantile(others, [0.025, 0.975])
            table.append({"predictor": name} | rows.row(metric, value, sizes.sum(), (low, high)))
    return rows.table(table)


def confirmation_table(
    measured: pd.DataFrame, *, resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Choose the best cheap predictor on some pools, and score it on those that had no say.

    The best has the least regret on the choosing halves, as a mean over the tasks. The rows are
    those of `predictor_table` on each task's confirming half, for it and for the trial.

    Args:
        measured: The rows of `pool_table`. Several tasks need a column `task`.
        resamples: Of the bootstrap.
        seed: Fixes the bootstrap.
    """
    groups = measured.assign(task=measured.get("task", "")).groupby(["task", "half"], sort=False)
    scores = pd.concat(
        predictor_table(own, resamples=resamples, seed=seed).assign(task=task, half=half)
        for (task, half), own in groups
    )
    regrets = scores.query("half == 'choosing' and metric == 'regret'")
    best = regrets.groupby("predictor")["value"].mean()[picking.CHEAP].idxmin()
    kept = (scores["half"] == "confirming") & scores["predictor"].isin([best, "trial_gain"])
    return scores[kept].drop(columns="half").reset_index(drop=True)

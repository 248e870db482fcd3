"""How well each cheap number foretells which outlier pool protects best."""

import numpy as np
import pandas as pd
from scipy import special, stats

from oodlib.experiments.beyond import pools
from oodlib.results import rows


def predictor_table(
    measured: pd.DataFrame,
    *,
    candidates: int = 5,
    unit: str = "pool",
    resamples: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each predictor's rank correlation with protection, its lead over P's, and its regret.

    A predictor is read in the direction that its proponents expect: a larger value is better,
    but the rows of "cd" are those of minus CD. The regret is the FPR that we lose by trusting it to
    pick one of a few pools, against picking the best of them, averaged over every possible few.

    Two more rows frame these. "chance" picks blindly. "other_seeds" trains on each pool with the
    other seeds to find out, so it shows how much of the result can be foretold at all. Figures are
    means over the seeds, and their intervals come from a bootstrap.

    Args:
        measured: The rows of `pool_table` on one task. Several seeds need a column `seed`.
        candidates: How many pools there are to pick from. Abbasi et al. have five natural sets.
        unit: The column whose values the bootstrap draws. With "sources", the pools of one source
            or mix of sources are drawn together, which allows for their being alike.
        resamples: Of the bootstrap.
        seed: Fixes the bootstrap.
    """
    if unit not in ("pool", "sources"):
        raise ValueError(f'The unit is "pool" or "sources"; got {unit!r}.')
    if "seed" not in measured:
        measured = measured.assign(seed=0)

    def by_seed_and_pool(metric: str) -> np.ndarray:
        own = measured[measured["metric"] == metric]
        return own.pivot(index="seed", columns="pool", values="value").to_numpy()

    fpr = by_seed_and_pool("mean_fpr")
    seed_count, pool_count = fpr.shape
    candidates = min(candidates, pool_count)
    rivals = ["mean_confidence", "feature_variance", "class_count"]
    merits = {
        name: by_seed_and_pool(name) for name in ["se", "cr", "cd", "protectiveness", *rivals]
    }
    merits["cd"] = -merits["cd"]
    merits["chance"] = np.zeros_like(fpr)
    if seed_count > 1:
        merits["other_seeds"] = -(fpr.sum(0) - fpr) / (seed_count - 1)

    of_each_pool = measured.drop_duplicates("pool").sort_values("pool")
    members = list(of_each_pool.groupby(unit).indices.values())
    if len(set(map(len, members))) > 1:
        raise ValueError("To be resampled, the sources must have equally many pools.")
    drawn = np.random.default_rng(seed).integers(len(members), size=(resamples, len(members)))
    resampled = np.array(members)[drawn].reshape(resamples, pool_count)
    # The first draw is the pools as they are. Indexed by these, an array is seeds x draws x pools.
    draws = np.vstack([np.arange(pool_count), resampled])

    def unit_ranks(values: np.ndarray) -> np.ndarray:
        centred = stats.rankdata(values[:, draws], axis=-1) - (pool_count + 1) / 2
        return centred / np.linalg.norm(centred, axis=-1, keepdims=True).clip(min=1e-12)

    def fpr_of_the_pick(merit: np.ndarray) -> np.ndarray:
        """A pool is picked if none of the other candidates ranks higher. Ties share the chance."""
        below = stats.rankdata(merit[:, draws], "min", axis=-1) - 1
        not_above = stats.rankdata(merit[:, draws], "max", axis=-1)
        ways = special.comb(not_above, candidates) - special.comb(below, candidates)
        chance = ways / (not_above - below) / special.comb(pool_count, candidates)
        return (chance * fpr[:, draws]).sum(-1).mean(0)

    def row(metric: str, by_draw: np.ndarray) -> dict:
        low, high = np.quantile(by_draw[1:], [0.025, 0.975])
        return rows.row(metric, by_draw[0], pool_count, (low, high))

    protection = unit_ranks(-fpr)
    correlations = {
        name: (unit_ranks(merits[name]) * protection).sum(-1).mean(0) for name in merits
    }
    best_fpr = fpr_of_the_pick(-fpr)
    table = []
    for name, merit in merits.items():
        results = [
            row("correlation", correlations[name]),
            row("lead_over_p", correlations[name] - correlations["protectiveness"]),
            row("regret", fpr_of_the_pick(merit) - best_fpr),
        ]
        table += rows.about(results, predictor=name)
    return rows.table(table)


def confirmation_table(
    measured: pd.DataFrame, *, unit: str = "pool", resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Choose the best predictor on some pools, and score it on those that had no say in that.

    The best has the highest rank correlation on the choosing half of the first task's pools. The
    column `pools` says what it is scored on: "choosing", "confirming", or another task.

    Args:
        measured: The rows of `pool_table`. Several tasks need a column `task`, and "cifar10" comes
            first if it is among them.
        unit: What the bootstrap draws, as in `predictor_table`.
        resamples: Of the bootstrap.
        seed: Fixes the bootstrap.
    """
    if "task" not in measured:
        measured = measured.assign(task="")
    first, *others = sorted(measured["task"].unique(), key=lambda task: task != "cifar10")
    of_first = measured[measured["task"] == first]
    groups = {half: of_first[of_first["half"] == half] for half in pools.HALVES}
    groups |= {task: measured[measured["task"] == task] for task in others}
    scores = pd.concat(
        predictor_table(group, unit=unit, resamples=resamples, seed=seed).assign(pools=name)
        for name, group in groups.items()
    )

    choosing = scores[(scores["pools"] == "choosing") & (scores["metric"] == "correlation")]
    correlations = choosing.set_index("predictor")["value"]
    best = correlations.drop(["chance", "other_seeds"], errors="ignore").idxmax()
    return scores[scores["predictor"] == best].reset_index(drop=True)

"""Does the demo profile show each chapter's lesson, whatever the seed?

    python tests/benchmarks/lessons.py [CHAPTER ...] [--seeds 0 1 2] [--profile FILE]

Each lesson is a function. Its docstring states the lesson, and it returns whether that holds in one
run, with the figures that decide it. The exit status is 1 if a lesson fails on any seed, unless its
chapter says that the demo does not show it.
"""

import argparse
import sys
from itertools import pairwise

import pandas as pd

from oodlib import experiments

CLEARLY = 0.1  # a difference in a rate that a reader can see in a figure
SLIGHTLY = 0.02  # one that is well inside the demo's 95% intervals


def measured(table, metric, by):
    """One metric's values, indexed by the column or columns `by`."""
    return table[table["metric"] == metric].groupby(by, sort=False)["value"].mean()


def rises(values):
    return all(before < after for before, after in pairwise(values))


def best_candidate(lab):
    return measured(experiments.run("protection", lab), "rank", "outliers").idxmin()


# Abbasi et al.


def confident_far_away(lab):
    """The vanilla network is over 90% sure of probes that lie far from its data."""
    confidence = measured(experiments.run("moons", lab), "probe_confidence", "outliers")
    return confidence[""] > 0.9, {"confidence": confidence[""]}


def surrounding_protects(lab):
    """Surrounding outliers reject all four probes, and collapsed ones do not."""
    rejected = measured(experiments.run("moons", lab), "probes_rejected", "outliers").drop("")
    return rejected["collapsed"] < rejected["surrounding"] == 4, rejected


def varied_and_near_ranks_first(lab):
    """Varied strokes have a higher P than narrow strokes, photographs and noise."""
    scores = measured(experiments.run("protection", lab), "protectiveness", "outliers")
    varied = ["glyphs", "letters", "scribbles"]
    return scores[varied].min() > scores.drop(varied).max(), scores


def order_survives_k(lab):
    """At every k, the order by CR has a rank correlation above 0.9 with the usual order."""
    lowest = measured(experiments.run("sensitivity", lab), "cr_order", "k").min()
    return lowest > 0.9, {"lowest": lowest}


def best_set_rejects_most(lab):
    """The A-CNN of the most protective set rejects the most OOD data."""
    rejected = measured(experiments.run("rejection", lab), "mean_ood_rejection", "outliers")
    return rejected.idxmax() == best_candidate(lab), rejected


def best_set_wins_fairly(lab):
    """It also rejects the most unseen OOD data when all keep 95% of the ID data."""
    rejected = measured(experiments.run("rejection", lab), "unseen_matched_rejection", "outliers")
    return rejected.idxmax() == best_candidate(lab), rejected


def cheap_metrics_find_the_criterion(lab):
    """The most protective set has the smallest criterion of Eq. 8."""
    criterion = measured(experiments.run("rejection", lab), "criterion", "outliers")
    return criterion.idxmin() == best_candidate(lab), criterion


def best_set_calibrates(lab):
    """The most protective set lowers the unseen FPR, and by more than the narrow set does."""
    fpr = measured(experiments.run("calibration", lab), "unseen_fpr", "outliers")
    return fpr[best_candidate(lab)] < min(fpr[""], fpr["dashes"]), fpr.rename({"": "vanilla"})


def dustbin_catches_fgs(lab):
    """Under the largest attack, the most protective set's A-CNN errs clearly the least."""
    table = experiments.run("fgs", lab)
    error = measured(table[table["alpha"] == table["alpha"].max()], "error", "series")
    return error["most"] + CLEARLY < min(error["least"], error["vanilla"]), error


def fgs_leaves_the_data(lab):
    """The largest attack carries images further out than the most protective outliers lie."""
    table = experiments.run("fgs", lab)
    distance = measured(table[table["alpha"] == table["alpha"].max()], "cd", "series")
    return distance["fgs"] > distance["most-protective"], distance


# Song et al.


def detection(lab):
    return experiments.run("detection", lab.replace(methods=["odin", "mahalanobis"]))


def set_matters(lab):
    """For each of the six detectors, the FPR differs clearly from one OOD set to another."""
    table = experiments.run("detection", lab).query("family == 'six'")
    fpr = measured(table, "fpr", ["detector", "ood_set"]).groupby("detector")
    spread = fpr.max() - fpr.min()
    return spread.min() > CLEARLY, spread


def network_matters(lab):
    """Another architecture clearly changes the FPR of ODIN and of Mahalanobis on some set."""
    second = lab.replace(network=lab.settings.second_network, epochs=lab.settings.second_epochs)
    before, after = (measured(detection(x), "fpr", ["detector", "ood_set"]) for x in (lab, second))
    largest_change = (after - before).abs().groupby("detector").max()
    return largest_change.min() > CLEARLY, largest_change


def cuts_both_ways(lab, detector):
    table = experiments.run("corruption", lab).query("metric == 'fpr_change'")
    extremes = table.loc[table["detector"] == detector, "value"].agg(["min", "max"])
    return extremes["min"] < -CLEARLY and extremes["max"] > CLEARLY, extremes


def corruptions_cut_both_ways(lab):
    """For ODIN, some corruption clearly raises an FPR, and some clearly lowers one."""
    return cuts_both_ways(lab, "odin")


def corruptions_fool_mahalanobis(lab):
    """So it is for Mahalanobis too."""
    return cuts_both_ways(lab, "mahalanobis")


def attack_gets_through(lab):
    """The attack succeeds on most images against each of the six detectors."""
    success = measured(experiments.run("attack", lab), "mean_ow_tsr", "detector")
    return success.min() > 0.5, success


def budget_buys_success(lab):
    """Against ODIN, the attack's success never falls as its budget grows, and clearly rises."""
    success = measured(
        experiments.run("strength", lab.replace(methods="odin")), "ow_tsr", "epsilon"
    )
    holds = success.is_monotonic_increasing and success.iloc[-1] > success.iloc[0] + CLEARLY
    return holds, success


def whitebox_beats_blackbox(lab):
    """Against the most protective set's A-CNN, a white-box attack does clearly better than FGS."""
    lab = lab.for_study("abbasi")
    table = experiments.run("whitebox", lab.replace(outliers=[best_candidate(lab)]))
    success = table[table["epsilon"] == table["epsilon"].max()].set_index("metric")["value"]
    return success["whitebox_id"] > success["blackbox_id"] + CLEARLY, success


def training_hardens(lab):
    """Adversarial training clearly raises each classifier's PGD-20 accuracy."""
    accuracy = measured(experiments.run("robust", lab), "pgd_accuracy", ["training", "detector"])
    gain = accuracy["robust"] - accuracy["natural"]
    return gain.min() > CLEARLY, gain


def robustness_gains(lab):
    """The attack succeeds clearly less often against each robust system."""
    natural, robust = (
        measured(experiments.run(name, lab), "mean_ow_tsr", "detector")
        for name in ("natural-attack", "robust-attack")
    )
    return (robust + CLEARLY < natural).all(), robust - natural


def robustness_costs(lab):
    """Adversarial training raises the mean FPR, averaged over the detectors."""
    fpr = measured(experiments.run("robust", lab), "mean_fpr", "training")
    return fpr["robust"] > fpr["natural"], fpr


def features_mix(lab):
    """The robust network's features are harder to tell apart, beyond the 95% intervals."""
    table = experiments.run("mixing", lab).query("metric == 'separability'").set_index("training")
    return table.loc["robust", "high"] < table.loc["natural", "low"], table["value"]


def curve_is_a_tradeoff(lab):
    """Each larger training budget lowers the OW-TSR. The FPR rises, and never visibly falls."""
    lab = lab.replace(methods="agnostophobia", test_sets=lab.settings.attack_sets)
    table = experiments.run("tradeoff", lab)
    fpr = measured(table, "mean_fpr", "training_epsilon")
    success = measured(table, "mean_ow_tsr", "training_epsilon")
    holds = (
        rises(-success) and fpr.iloc[-1] > fpr.iloc[0] + CLEARLY and fpr.diff().min() > -SLIGHTLY
    )
    return holds, {**fpr.add_prefix("FPR at "), **success.add_prefix("OW-TSR at ")}


# Beyond the papers


def detectors_see_the_resize(lab):
    """Antialiasing clearly raises the FPR of the autoencoder and of the roughness."""
    lab = lab.replace(methods=["odin", "mahalanobis", "autoencoder"])
    table = pd.concat([experiments.run("aliasing", lab), experiments.run("roughness", lab)])
    fpr = measured(table, "fpr", ["antialiasing", "detector"])
    rise = fpr[1.0] - fpr[0.0]
    return rise[["autoencoder", "roughness"]].min() > CLEARLY, rise


def greedy_covers_most(lab):
    """Greedy coverage reaches the highest CR of the five rules."""
    ratio = measured(experiments.run("composition", lab), "cr", "strategy")
    return ratio.idxmax() == "greedy", ratio


#: Each chapter's study, and its lessons.
CHAPTERS = {
    "two_moons": ("moons", [confident_far_away, surrounding_protects]),
    "protection_metrics": ("abbasi", [varied_and_near_ranks_first, order_survives_k]),
    "rejection": (
        "abbasi",
        [best_set_rejects_most, best_set_wins_fairly, cheap_metrics_find_the_criterion],
    ),
    "calibrated_networks": ("abbasi", [best_set_calibrates]),
    "fgs_adversaries": ("abbasi", [dustbin_catches_fgs, fgs_leaves_the_data]),
    "six_detectors": ("song", [set_matters, network_matters]),
    "corrupted_inputs": ("song", [corruptions_cut_both_ways, corruptions_fool_mahalanobis]),
    "end_to_end_attack": (
        "song",
        [attack_gets_through, budget_buys_success, whitebox_beats_blackbox],
    ),
    "robustness_tradeoff": (
        "song",
        [training_hardens, robustness_gains, robustness_costs, features_mix, curve_is_a_tradeoff],
    ),
    "resize_artefact": ("resize", [detectors_see_the_resize]),
    "composing_outliers": ("abbasi", [greedy_covers_most]),
}

#: The lessons whose chapter says that the demo does not show them on every seed, and why.
NOT_SHOWN = {
    best_set_wins_fairly,
    corruptions_fool_mahalanobis,
    features_mix,
}


def check(lesson, lab, seeds):
    """Print a lesson and its figures on each seed, and return whether it holds on all of them."""
    print(f"  {lesson.__doc__}")
    outcomes = []
    for seed in seeds:
        holds, figures = lesson(lab.replace(seed=seed))
        listed = ", ".join(f"{label(name)} {value:.3g}" for name, value in figures.items())
        print(f"    seed {seed}: {'holds' if holds else 'FAILS'} ({listed})", flush=True)
        outcomes.append(holds)
    return all(outcomes)


def label(name):
    return " ".join(name) if isinstance(name, tuple) else name


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("chapters", nargs="*", metavar="CHAPTER", help="by default, all of them")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--profile", default="demo", help="a TOML file that extends the demo")
    arguments = parser.parse_args()
    if unknown := set(arguments.chapters) - CHAPTERS.keys():
        parser.error(f"no chapter is called {min(unknown)}; choose from {', '.join(CHAPTERS)}")

    labs = {}  # one for each study, so that its data is loaded once
    outcomes = []
    for chapter in arguments.chapters or CHAPTERS:
        study, lessons = CHAPTERS[chapter]
        if study not in labs:
            labs[study] = experiments.configure(study, profile=arguments.profile)
        print(chapter)
        outcomes += [(lesson, check(lesson, labs[study], arguments.seeds)) for lesson in lessons]
    failed = [lesson for lesson, holds in outcomes if not holds]
    print(f"{len(outcomes) - len(failed)} of {len(outcomes)} lessons hold on every seed.")
    for lesson in failed:
        print(f"  {lesson.__name__} fails{', as its chapter says' if lesson in NOT_SHOWN else ''}.")
    return 0 if NOT_SHOWN.issuperset(failed) else 1


if __name__ == "__main__":
    sys.exit(main())

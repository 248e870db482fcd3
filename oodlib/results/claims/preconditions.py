"""What a run must reach before its result says anything about a paper.

Each function here looks at the evidence and returns what it lacks, or "" if it lacks nothing. The
limits come from the papers' own baselines, and apply to agreements as to disagreements.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

from oodlib.data import is_natural
from oodlib.results import pooling
from oodlib.results.claims.evidence import Evidence

#: The accuracy of the vanilla networks in Table 1 of Abbasi et al.
PAPER_ACCURACY = {"svhn": 95.53, "cifar10": 88.04, "urbansound8k": 67.27}
ACCURACY_MARGIN = 3  # points, within which two networks count as equally accurate
MAX_ID_REJECTION = 25  # about twice that of the paper's most wary A-CNN

# Song et al. give no accuracies. These are a little under what their kinds of network reach.
STRONG_ACCURACY = 92
HARDER_TASK_ACCURACY = 50
ROBUST_ACCURACY = 72
ROBUST_PGD_ACCURACY = 38
ROBUST_HARDER_TASK_ACCURACY = 39  # is to 50 as 72 is to 92
MIN_TUNING_STEPS = 1000
CHANCE_AUROC = 50

OBJECTS = ("voc12", "imagenet")
PHOTOS = ("voc12", "internet-photos")
#: The two detectors that the paper also tests on Tiny-ImageNet and on corruptions, with titles.
PAIR = {"odin": "ODIN", "mahalanobis": "Mahalanobis"}
#: The two that its attack cannot get noise past.
RESISTING = {"mahalanobis": "Mahalanobis", "autoencoder": "Autoencoder"}
#: The paper's OW-TSR on objects (Table 3) minus its clean FPR there (Table 1), rounded down.
PAPER_GAIN = {"mahalanobis": 81, "autoencoder": 30}


def _at_least(what: str, value: float, limit: float) -> str:
    return "" if value >= limit else f"{what} is {value:.1f}%, under the {limit:g}% that it needs"


def _at_most(what: str, value: float, limit: float) -> str:
    return "" if value <= limit else f"{what} is {value:.1f}%, over the limit of {limit:g}%"


def _setting(evidence: Evidence, experiment: str, name: str, **where: str) -> Any:
    """A setting of the record that holds these rows; 0 if there is none."""
    for record in evidence.rows(experiment, **where).get("record", []):
        return record.provenance["settings"].get(name, 0)
    return 0


def like_experiments(evidence: Evidence) -> str:
    """Every claim needs this: the tables that it reads of one study and task had one set-up."""
    for first, second in combinations([rows["record"][-1] for rows in evidence.rows_read()], 2):
        ours, theirs = first.provenance, second.provenance
        conflicts = ", ".join(pooling.conflicts(first, second))
        if conflicts and (ours["study"], ours["task"]) == (theirs["study"], theirs["task"]):
            names = f"{ours['experiment']} and {theirs['experiment']}"
            return f"the records of {names} differ in {conflicts}"
    return ""


# Abbasi et al.


def a_task_like_the_papers(evidence: Evidence) -> str:
    """The vanilla network is about as accurate as the paper's, and errs at least half as often."""
    if evidence.task not in PAPER_ACCURACY:
        return ""  # a reader's own task has no baseline in the paper
    paper = PAPER_ACCURACY[evidence.task]
    if evidence.rows("accuracy"):
        accuracy = evidence.mean("accuracy", "accuracy", "metric")["accuracy"]
    else:
        accuracy = evidence.mean("rejection", "accuracy")[""]
    if 100 - accuracy < (100 - paper) / 2:
        return (
            f"the task is too easy: the vanilla network has {accuracy:.1f}%, the paper's {paper}%"
        )
    return _at_least("the vanilla network's accuracy", accuracy, round(paper - ACCURACY_MARGIN))


def sets_to_rank(evidence: Evidence) -> str:
    count = sum(map(is_natural, evidence.mean("protection", "cr")))
    return "" if count >= 3 else f"{count} natural sets are too few to rank"


def a_cnns_from_scratch(evidence: Evidence) -> str:
    is_from_scratch = _setting(evidence, "rejection", "from_scratch", metric="ood_rejection")
    return "" if is_from_scratch else "the A-CNNs were fine-tuned, not trained from scratch"


def a_cnns_that_keep_id_data(evidence: Evidence) -> str:
    rejection = max(evidence.mean("rejection", "rejection").values())
    return _at_most("one A-CNN's rejection of ID data", rejection, MAX_ID_REJECTION)


def id_data_nearer_than_outliers(evidence: Evidence) -> str:
    """CD means "far from the ID data" only in features where other ID images have a lower one."""
    if evidence.task not in ("svhn", "cifar10") and not evidence.rows("fgs"):
        return ""  # only the FGS table measures this, and the paper has none for other tasks
    cd = evidence.mean("fgs", "cd", "series", alpha=0)
    if cd["fgs"] < cd["most-protective"]:
        return ""
    return (
        f"in this network's features, ID images have a CD of {cd['fgs']:.2f} and the most "
        f"protective set only {cd['most-protective']:.2f}, so CD does not tell near from far"
    )


def outliers_without_aliasing(evidence: Evidence) -> str:
    """An A-CNN can learn to reject aliasing, whose fine grain FGS examples share."""
    is_aliased = evidence.rows("rejection", resize="aliased")
    lack = "we aliased the outlier photographs, so an A-CNN can learn to reject fine grain"
    return lack if is_aliased else ""


# Song et al.


def _accuracy(evidence: Evidence, experiment: str = "detection", **where: str) -> float:
    """The accuracy of the plain classifier, which is the one that Mahalanobis reads."""
    return evidence.mean(experiment, "accuracy", "detector", **where)["mahalanobis"]


def a_strong_classifier(evidence: Evidence) -> str:
    return _at_least("the classifier's accuracy", _accuracy(evidence), STRONG_ACCURACY)


def the_papers_resize(evidence: Evidence) -> str:
    is_aliased = evidence.rows("detection", resize="aliased")
    return "" if is_aliased else "the photographs were antialiased, unlike the paper's"


def enough_training_on_outliers(evidence: Evidence) -> str:
    steps = _setting(evidence, "detection", "tuning_steps", detector="outlier-exposure")
    if steps < MIN_TUNING_STEPS:
        return f"Outlier Exposure had {steps:g} steps, under the {MIN_TUNING_STEPS:,} that it needs"
    return ""


def three_seeds(evidence: Evidence) -> str:
    lack = "it needs three seeds, as a network's FPR on noise can swing widely between them"
    return lack if len(evidence.seeds) < 3 else ""


def agnostophobia_from_scratch(evidence: Evidence) -> str:
    is_from_scratch = _setting(evidence, "detection", "from_scratch", detector="agnostophobia")
    return "" if is_from_scratch else "Agnostophobia was fine-tuned, not trained from scratch"


def equally_accurate_architectures(evidence: Evidence) -> str:
    first = _accuracy(evidence)
    second = _accuracy(evidence, "architecture")
    if abs(first - second) > ACCURACY_MARGIN:
        return f"the networks differ in accuracy too: {first:.1f}% and {second:.1f}%"
    return ""


def mahalanobis_works_on_objects(evidence: Evidence) -> str:
    """Its FPR has room to double, or to rise by 30 points. In the paper it is 9.1%."""
    [fpr] = evidence.over_sets("detection", OBJECTS, ["mahalanobis"]).values()
    return _at_most("the clean FPR of Mahalanobis", fpr, 30)


def room_to_get_worse(evidence: Evidence) -> str:
    """On CIFAR-10 both detectors are within about 20 points of the paper's worse one, at 43%."""
    worst = max(evidence.on("cifar10").over_sets("detection", PHOTOS, PAIR).values())
    return _at_most("one detector's FPR on CIFAR-10", worst, 65)


def a_learnt_harder_task(evidence: Evidence) -> str:
    return _at_least("the accuracy on the harder task", _accuracy(evidence), HARDER_TASK_ACCURACY)


def a_robust_network_that_learnt_it(evidence: Evidence) -> str:
    accuracy = _accuracy(evidence, "robust", training="robust")
    return _at_least("the robust network's accuracy", accuracy, ROBUST_HARDER_TASK_ACCURACY)


def detectors_no_worse_than_chance(evidence: Evidence) -> str:
    """A detector that ranks OOD images as the more ID has been tuned the wrong way round."""
    lowest = min(evidence.over_sets("detection", PHOTOS, PAIR, metric="auroc").values())
    return _at_least("one detector's AUROC on the harder task", lowest, CHANCE_AUROC)


def an_attack_that_works(evidence: Evidence) -> str:
    """A failed attack on noise shows something only if the same attack gains on photographs."""
    clean = evidence.over_sets("attack", OBJECTS, RESISTING, metric="clean_fpr")
    success = evidence.over_sets("attack", OBJECTS, RESISTING, metric="ow_tsr")
    for name, limit in PAPER_GAIN.items():
        what = f"the attack's gain over the clean FPR of photographs ({RESISTING[name]})"
        if lack := _at_least(what, success[name] - clean[name], limit):
            return lack
    return ""


def an_attack_without_fallback(evidence: Evidence) -> str:
    """An attacker who may keep the clean image holds the FPR up, whatever the training does."""
    if all(evidence.rows(table, metric="perturbed_fpr") for table in ("attack", "robust-attack")):
        return ""
    return (
        "it must be recorded again: these records lack perturbed_fpr, and their attacker may keep "
        "the clean image, so their FPR under attack cannot fall below the clean one"
    )


def a_robust_classifier(evidence: Evidence) -> str:
    accuracy = _accuracy(evidence, "robust", training="robust")
    attacked = evidence.mean("robust", "pgd_accuracy", "detector", training="robust")
    if accuracy < ROBUST_ACCURACY:
        return _at_least("the robust network's accuracy", accuracy, ROBUST_ACCURACY)
    return _at_least("its accuracy under PGD-20", attacked["mahalanobis"], ROBUST_PGD_ACCURACY)


def equally_accurate_controls(evidence: Evidence, of: Iterable[str] = ("mahalanobis",)) -> str:
    """Otherwise the price of robustness cannot be told from that of a lower accuracy."""
    baseline = evidence.natural_baseline("robust")
    robust = evidence.mean("robust", "accuracy", "detector", training="robust")
    natural = evidence.mean("robust", "accuracy", "detector", training=baseline)
    for name in of:
        if abs(natural[name] - robust[name]) > ACCURACY_MARGIN:
            return f"a control is {natural[name]:.1f}% accurate, against {robust[name]:.1f}%"
    return ""

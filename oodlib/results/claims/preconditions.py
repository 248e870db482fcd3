"""What a run must reach before its result says anything about a paper.

Each function here looks at the evidence and returns what it lacks, or "" if it lacks nothing. The
limits come from the papers' own baselines, and apply to agreements as to disagreements.
"""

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
MIN_TUNING_STEPS = 1000
CHANCE_AUROC = 50

OBJECTS = ("voc12", "imagenet")
PHOTOS = ("voc12", "internet-photos")
#: The two detectors that the paper also tests on Tiny-ImageNet and on corruptions, with titles.
PAIR = {"odin": "ODIN", "mahalanobis": "Mahalanobis"}
#: The two that its attack cannot get noise past.
RESISTING = {"mahalanobis": "Mahalanobis", "autoencoder": "Autoencoder"}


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


def detectors_no_worse_than_chance(evidence: Evidence) -> str:
    """A detector that ranks OOD images as the more ID has been tuned the wrong way round."""
    lowest = min(evidence.over_sets("detection", PHOTOS, PAIR, metric="auroc").values())
    return _at_least("one detector's AUROC on the harder task", lowest, CHANCE_AUROC)


def an_attack_that_works(evidence: Evidence) -> str:
    """A failed attack on noise shows something only if the same attack succeeds on photographs."""
    lowest = min(evidence.over_sets("attack", OBJECTS, RESISTING, metric="ow_tsr").values())
    return _at_least("the attack's success from photographs", lowest, 80)


def a_robust_classifier(evidence: Evidence) -> str:
    accuracy = _accuracy(evidence, "robust", training="robust")
    attacked = evidence.mean("robust", "pgd_accuracy", "detector", training="robust")
    if accuracy < ROBUST_ACCURACY:
        return _at_least("the robust network's accuracy", accuracy, ROBUST_ACCURACY)
    return _at_least("its accuracy under PGD-20", attacked["mahalanobis"], ROBUST_PGD_ACCURACY)


def an_equally_accurate_natural_one(evidence: Evidence) -> str:
    """Otherwise the price of robustness cannot be told from that of a lower accuracy."""
    robust = _accuracy(evidence, "robust", training="robust")
    natural = _accuracy(evidence, "robust", training=evidence.natural_baseline("robust"))
    if abs(natural - robust) > ACCURACY_MARGIN:
        return f"the natural network has {natural:.1f}% accuracy, and the robust one {robust:.1f}%"
    return ""

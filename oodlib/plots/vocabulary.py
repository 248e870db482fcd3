"""What things are called and which colour they get, the same in every chapter."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import PurePath

from oodlib import corruptions
from oodlib.data import catalogue


@dataclass(frozen=True)
class Metric:
    """A metric's name, the arrow that points to better values, and how to print it."""

    name: str
    better: str = ""
    percent: bool = True
    digits: int = 1

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    @property
    def title(self) -> str:
        words = f"{self.name} (%)" if self.percent else self.name
        return f"{words}\N{NO-BREAK SPACE}{self.better}" if self.better else words


METRICS = {
    "accuracy": Metric("ID accuracy", "↑"),
    "rejection": Metric("ID rejected", "↓"),
    "error": Metric("Error", "↓"),
    "probes_rejected": Metric("Probes rejected, of 4", "↑", False, 0),
    "probe_confidence": Metric("Confidence at the probes"),
    "se": Metric("SE (nats)", "↑", False, 2),
    "cr": Metric("CR", "↑"),
    "cd": Metric("CD", "", False, 2),
    "protectiveness": Metric("P", "↑"),
    "rank": Metric("Rank", "↓", False, 0),
    "cr_order": Metric("Order by CR (Spearman)", "↑", False, 2),
    "cd_order": Metric("Order by CD (Spearman)", "↑", False, 2),
    "ood_rejection": Metric("OOD rejected", "↑"),
    "mean_ood_rejection": Metric("Natural OOD rejected", "↑"),
    "unseen_ood_rejection": Metric("Unseen OOD rejected", "↑"),
    "matched_rejection": Metric("OOD rejected at 95% TPR", "↑"),
    "unseen_matched_rejection": Metric("Unseen OOD rejected at 95% TPR", "↑"),
    "id_gap": Metric("ID gap, Eq. 5", "↓"),
    "worst_ood_gap": Metric("Worst OOD gap, Eq. 6", "↓"),
    "ood_gap": Metric("OOD gap, Eq. 7", "↓"),
    "criterion": Metric("Criterion, Eq. 8", "↓"),
    "id_validation_error": Metric("ID validation error", "↓"),
    "ood_validation_error": Metric("OOD validation error", "↓"),
    "auroc": Metric("AUROC", "↑"),
    "fpr": Metric("FPR at 95% TPR", "↓"),
    "unseen_auroc": Metric("AUROC on unseen sets", "↑"),
    "unseen_fpr": Metric("FPR on unseen sets", "↓"),
    "tpr": Metric("ID accepted"),
    "mean_fpr": Metric("Mean clean FPR", "↓"),
    "fpr_change": Metric("Change in FPR", "↓"),
    "group_fpr": Metric("FPR", "↓"),
    "severity_fpr": Metric("FPR", "↓"),
    "attacked_fpr": Metric("FPR under attack", "↓"),
    "ow_tsr": Metric("OW-TSR", "↓"),
    "mean_clean_fpr": Metric("FPR before the attack", "↓"),
    "mean_attacked_fpr": Metric("FPR under attack", "↓"),
    "mean_worst_fpr": Metric("Worst FPR", "↓"),
    "mean_ow_tsr": Metric("Mean OW-TSR", "↓"),
    "lambda_ow_tsr": Metric("OW-TSR", "↓"),
    "lambda_accepted": Metric("Accepted", "↓"),
    "lambda_on_target": Metric("On target", "↓"),
    "worst_fpr": Metric("Worst FPR", "↓"),
    "choice_fpr": Metric("FPR on the choosing halves", "↓"),
    "threshold": Metric("Threshold", percent=False, digits=4),
    **{f"fpr_{group}": Metric(group.capitalize(), "↓") for group in corruptions.GROUPS},
    "pgd_accuracy": Metric("PGD-20 accuracy", "↑"),
    "separability": Metric("ID told from OOD by 10-NN", "↑"),
    "left_out_fpr": Metric("FPR on the set left out", "↓"),
    "judge_fpr": Metric("FPR on the judging sets", "↓"),
    "id_like": Metric("Passes for ID"),
    "source_share": Metric("Share of the chosen outliers"),
    "blackbox_id": Metric("Black-box FGS on ID images", "↓"),
    "whitebox_id": Metric("White-box on ID images", "↓"),
    "whitebox_ood": Metric("White-box on OOD images", "↓"),
    "antialiased_fpr": Metric("FPR, antialiased", "↓"),
    "aliased_fpr": Metric("FPR, not antialiased", "↓"),
}

COLUMNS = {
    "outliers": "Outlier set",
    "ood_set": "Tested on",
    "series": "Network",
    "strategy": "Chosen by",
    "left_out": "Left out of the pool",
    "detector": "Detector",
    "training": "Training",
    "corruption": "Corruption",
    "group": "Group",
    "severity": "Severity",
    "epsilon": "Attack size ε",
    "training_epsilon": "Training ε",
    "attack_lambda": "Weight of the detector, λ",
    "k": "Neighbours, k",
    "alpha": "Attack size α (pixel range 0 to 1)",
}

CONDITIONS = ("clean", "corrupted", "attacked")
TITLES = {
    "": "None (vanilla)",
    "gaussian": "Gaussian noise",
    "gaussian-narrow": "Gaussian noise",
    "uniform": "Uniform noise",
    "most": "A-CNN, most protective set",
    "least": "A-CNN, least protective set",
    "fgs": "FGS examples",
    "most-protective": "Most protective set",
    "moons": "Two moons",
    "white-noise": "White noise",
    "synth-instruments": "Synthetic instruments",
    "synth-effects": "Synthetic effects",
    "synth-voices": "Synthetic voices",
    "synth-beeps": "Synthetic beeps",
    "odin": "ODIN",
    "deep-svdd": "Deep SVDD",
    "outlier-exposure": "Outlier Exposure",
    "msp": "Maximum softmax",
    "knn": "kNN",
    "mahalanobis-last": "Mahalanobis, last layer",
    "mahalanobis-unit": "Mahalanobis, unit norm",
    "a-cnn": "A-CNN",
    "six": "The paper's detectors",
    "other": "Not in the paper",
    "natural": "Natural training",
    "robust": "Adversarial training",
    "jpeg_compression": "JPEG",
    "attacked-exposure": "Outlier Exposure, attacked outliers",
    "single": "Best single set",
    "random": "Random mix",
    "hardest": "Hardest outliers",
    "greedy": "Greedy coverage",
    "greedy-skip": "Greedy, after skipping",
    "fine-tuned": "Fine-tuned",
    "scratch": "From scratch",
}

# Paul Tol's colour-blind-safe "muted" scheme. Sets that never share a chart may share a colour.
INDIGO, CYAN, TEAL, GREEN, OLIVE = "#332288", "#88CCEE", "#44AA99", "#117733", "#999933"
SAND, ROSE, WINE, PURPLE, GREY = "#DDCC77", "#CC6677", "#882255", "#AA4499", "#888888"
INK = "#222222"
_WEARERS = {
    INDIGO: "cifar100 cifar100-disjoint glyphs esc50 synth-effects most most-protective "
    "surrounding imagenet imagenet-sample odin",
    CYAN: "cifar10 faces agnostophobia",
    TEAL: "tiny-imagenet letters voc12 imagenet-objects autoencoder",
    GREEN: "lsun intel-scenes photos tut outlier-exposure",
    OLIVE: "isun surfaces textures energy",
    SAND: "scribbles synth-voices internet-photos flickr-photos deep-svdd",
    ROSE: "svhn gtsrb10 dashes speech-commands synth-beeps least collapsed mahalanobis",
    WINE: "fgs mnist digits knn",
    PURPLE: "uniform a-cnn",
    GREY: "gaussian gaussian-narrow white-noise msp",
}
COLOURS = {name: colour for colour, names in _WEARERS.items() for name in names.split()}
COLOURS |= dict.fromkeys(["", "vanilla", "ID"], INK)


def metric(name: str) -> Metric:
    """How to show a metric. One that we do not know is shown as it is."""
    return METRICS.get(name, Metric(name, percent=False, digits=3))


def _number(value: float) -> str:
    """A budget such as 8/255 is shown as the fraction that people know it by."""
    levels = round(value * 255, 3)
    return (
        f"{levels:g}/255"
        if (2 * levels).is_integer() and round(value, 3) != value
        else f"{value:.3g}"
    )


def title(value: object) -> str:
    """The name that a reader sees for a set, a network or any other value in a table."""
    if not isinstance(value, str):
        return _number(value) if isinstance(value, float) else str(value)
    if value in TITLES or value in catalogue.ENTRIES:
        return TITLES.get(value) or catalogue.ENTRIES[value].title
    if PurePath(value).is_absolute():  # the rest of a path is nobody else's business
        return "/".join(PurePath(value).parts[1:][-2:])
    ours = value in (*COLOURS, *corruptions.NAMES, *corruptions.GROUPS, *CONDITIONS)
    return value[0].upper() + value[1:].replace("_", " ").replace("-", " ") if ours else value


def label(value: object) -> str:
    """`title`, for matplotlib, which would take a name between dollar signs for a formula."""
    return title(value).replace("$", r"\$")


def colours(values: Iterable[str]) -> dict[str, str]:
    """Each value's own colour, and for a value that has none, one that is still free."""
    values = list(dict.fromkeys(values))
    taken = {COLOURS.get(value) for value in values}
    spare = cycle([colour for colour in _WEARERS if colour not in taken] or _WEARERS)
    return {value: COLOURS.get(value) or next(spare) for value in values}

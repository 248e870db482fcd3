"""What things are called and which colour they get, the same in every chapter."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import PurePath

from oodlib import corruptions
from oodlib.data.named import catalogue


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
    "fgs_rejection": Metric("FGS examples rejected"),
    "error": Metric("Error", "↓"),
    "probes_rejected": Metric("Probes rejected, of 4", "↑", percent=False, digits=0),
    "probe_confidence": Metric("Confidence at the probes"),
    "se": Metric("SE (nats)", "↑", percent=False, digits=2),
    "cr": Metric("CR", "↑"),
    "cd": Metric("CD", percent=False, digits=2),
    "protectiveness": Metric("P", "↑"),
    "rank": Metric("Rank", "↓", percent=False, digits=0),
    "cr_order": Metric("Order by CR (Spearman)", "↑", percent=False, digits=2),
    "cd_order": Metric("Order by CD (Spearman)", "↑", percent=False, digits=2),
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
    "mean_corrupted_fpr": Metric("Mean corrupted FPR", "↓"),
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
    "power": Metric("Power (dB)", percent=False),
    "aliased_fpr": Metric("FPR, not antialiased", "↓"),
    "mean_confidence": Metric("Mean confidence"),
    "feature_variance": Metric("Feature variance", percent=False, digits=2),
    "class_count": Metric("Number of classes", percent=False, digits=0),
    "correlation": Metric("Rank correlation", "↑", percent=False, digits=2),
    "lead_over_p": Metric("Lead over P", "↑", percent=False, digits=2),
    "regret": Metric("Regret in FPR", "↓"),
    "system_accuracy": Metric("ID accepted and right", "↑"),
    "attacked_tpr": Metric("ID accepted under attack", "↑"),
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
    "antialiasing": "Share of antialiasing",
    "frequency": "Frequency (cycles across the image)",
    "resize": "Resize",
    "outlier_resize": "The A-CNN's outliers",
    "epsilon": "Attack size ε",
    "training_epsilon": "Training ε",
    "attack_lambda": "Weight of the detector, λ",
    "predictor": "Predictor",
    "pools": "Scored on",
    "attack": "Attack",
    "k": "Neighbours, k",
    "alpha": "Attack size α (pixel range 0 to 1)",
}

#: A detector with options, or with another loss or network: "knn k=10", "msp + LogitNorm".
VARIANT = re.compile(r"(?P<detector>[a-z-]+)(?P<changes> (\+ |\w+=).*)")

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
    "msp-tuned": "Control, fine-tuned without outliers",
    "knn": "kNN",
    "max-logit": "MaxLogit",
    "gen": "GEN",
    "vim": "ViM",
    "react": "ReAct",
    "fdbd": "fDBD",
    "relative-mahalanobis": "Relative Mahalanobis",
    "mahalanobis-last": "Mahalanobis, last layer",
    "mahalanobis-unit": "Mahalanobis, unit norm",
    "a-cnn": "A-CNN",
    "roughness": "Roughness (no network)",
    "six": "The paper's detectors",
    "other": "Not in the paper",
    "natural": "Natural training",
    "robust": "Adversarial training",
    "matched": "Natural, matched in accuracy",
    "jpeg_compression": "JPEG",
    "attacked-exposure": "Outlier Exposure, attacked outliers",
    "single": "Best single set",
    "random": "Random mix",
    "hardest": "Hardest outliers",
    "greedy": "Greedy coverage",
    "greedy-skip": "Greedy, after skipping",
    "fine-tuned": "Fine-tuned",
    "scratch": "From scratch",
    "se": "SE",
    "cr": "CR",
    "cd": "CD",
    "protectiveness": "P",
    "mean_confidence": "Mean confidence",
    "feature_variance": "Feature variance",
    "class_count": "Number of classes",
    "chance": "Chance",
    "choosing": "The choosing half",
    "confirming": "The confirming half",
    "other_seeds": "Training with other seeds",
    "exposed": "Natural, with outliers",
    "robust-exposed": "Robust, clean outliers",
    "robust-attacked": "Robust, attacked outliers",
    "mined": "Robust, mined outliers",
    "exposed-front": "Natural detector in front",
    "atom-front": "ATOM in front",
    "two-gates": "Two gates",
    "standard": "Standard",
    "longer": "Longer, with restarts",
    "gradient-free": "Gradient-free",
    "transfer": "Transfer",
    "worst-case": "Worst case",
    "unbounded": "With no budget",
    "false-alarms": "False alarms",
}

# Paul Tol's colour-blind-safe "muted" scheme.
INDIGO = "#332288"
CYAN = "#88CCEE"
TEAL = "#44AA99"
GREEN = "#117733"
OLIVE = "#999933"
SAND = "#DDCC77"
ROSE = "#CC6677"
WINE = "#882255"
PURPLE = "#AA4499"
GREY = "#888888"
PALETTE = (INDIGO, CYAN, TEAL, GREEN, OLIVE, SAND, ROSE, WINE, PURPLE, GREY)
INK = "#222222"

#: The colour of each set, series and detector. Those that never share a chart may share one.
COLOURS = {
    "": INK,
    "vanilla": INK,
    "ID": INK,
    "cifar100": INDIGO,
    "cifar100-disjoint": INDIGO,
    "glyphs": INDIGO,
    "esc50": INDIGO,
    "synth-effects": INDIGO,
    "most": INDIGO,
    "most-protective": INDIGO,
    "surrounding": INDIGO,
    "imagenet": INDIGO,
    "imagenet-sample": INDIGO,
    "odin": INDIGO,
    "cifar10": CYAN,
    "faces": CYAN,
    "agnostophobia": CYAN,
    "tiny-imagenet": TEAL,
    "letters": TEAL,
    "characters": TEAL,
    "voc12": TEAL,
    "imagenet-objects": TEAL,
    "autoencoder": TEAL,
    "lsun": GREEN,
    "intel-scenes": GREEN,
    "photos": GREEN,
    "tut": GREEN,
    "outlier-exposure": GREEN,
    "isun": OLIVE,
    "surfaces": OLIVE,
    "textures": OLIVE,
    "energy": OLIVE,
    "scribbles": SAND,
    "synth-voices": SAND,
    "internet-photos": SAND,
    "flickr-photos": SAND,
    "deep-svdd": SAND,
    "svhn": ROSE,
    "gtsrb10": ROSE,
    "dashes": ROSE,
    "speech-commands": ROSE,
    "synth-beeps": ROSE,
    "least": ROSE,
    "collapsed": ROSE,
    "mahalanobis": ROSE,
    "fgs": WINE,
    "mnist": WINE,
    "digits": WINE,
    "knn": WINE,
    "uniform": PURPLE,
    "a-cnn": PURPLE,
    "gaussian": GREY,
    "gaussian-narrow": GREY,
    "white-noise": GREY,
    "msp": GREY,
    "roughness": INK,
    "crops": WINE,
    "outlier-crops": GREEN,
    "unseen-crops": SAND,
    "aliased": ROSE,
    "antialiased": INDIGO,
}


def metric(name: str) -> Metric:
    """How to show a metric. One that we do not know is shown as it is."""
    return METRICS.get(name, Metric(name, percent=False, digits=3))


def _number(value: float) -> str:
    """A number to three digits, or a budget such as 8/255 as the fraction that people know."""
    levels = round(value * 255, 3)
    is_whole_or_half = (2 * levels).is_integer()
    is_short_decimal = round(value, 3) == value
    if is_whole_or_half and not is_short_decimal:
        return f"{levels:g}/255"
    return f"{value:.3g}"


def short_path(name: str) -> str:
    """The last two parts of an absolute path, as pages get shared. Any other name is kept."""
    path = PurePath(name)
    return "/".join(path.parts[1:][-2:]) if path.is_absolute() else name


def title(value: object) -> str:
    """The name that a reader sees for a set, a network or any other value in a table."""
    if isinstance(value, float):
        return _number(value)
    if not isinstance(value, str):
        return str(value)
    if value in TITLES:
        return TITLES[value]
    if value in catalogue.ENTRIES:
        return catalogue.ENTRIES[value].title
    if value in (*COLOURS, *corruptions.NAMES, *corruptions.GROUPS, *CONDITIONS):
        words = value.replace("_", " ").replace("-", " ")
        return words[0].upper() + words[1:]
    if variant := VARIANT.fullmatch(value):
        return title(variant["detector"]) + variant["changes"]
    return short_path(value)


def label(value: object) -> str:
    """`title`, for matplotlib, which would take a name between dollar signs for a formula."""
    return title(value).replace("$", r"\$")


def colours(values: Iterable[str]) -> dict[str, str]:
    """Each value's own colour, and for a value that has none, one that is still free."""
    values = list(dict.fromkeys(values))
    taken = {COLOURS.get(value) for value in values}
    free = [colour for colour in PALETTE if colour not in taken]
    spare = cycle(free or PALETTE)
    return {value: COLOURS.get(value) or next(spare) for value in values}

"""What things are called, the same in every chapter.

A name needs an entry only if its own words will not do: "mean_hard_fpr" reads "Mean hard FPR".
"""

import re
from dataclasses import dataclass
from pathlib import PurePath

from oodlib import corruptions
from oodlib.data.named import catalogue

#: Each metric's heading. One with "(%)" is shown in percent. The arrow points to better values.
METRICS = {
    "accuracy": "ID accuracy (%) ↑",
    "rejection": "ID rejected (%) ↓",
    "fgs_rejection": "FGS examples rejected (%)",
    "error": "Error (%) ↓",
    "probes_rejected": "Probes rejected, of 4 ↑",
    "probe_confidence": "Confidence at the probes (%)",
    "se": "SE (nats) ↑",
    "cr": "CR (%) ↑",
    "cd": "CD",
    "protectiveness": "P (%) ↑",
    "rank": "Rank ↓",
    "cr_order": "Order by CR (Spearman) ↑",
    "cd_order": "Order by CD (Spearman) ↑",
    "ood_rejection": "OOD rejected (%) ↑",
    "mean_ood_rejection": "Natural OOD rejected (%) ↑",
    "unseen_ood_rejection": "Unseen OOD rejected (%) ↑",
    "matched_rejection": "OOD rejected at 95% TPR (%) ↑",
    "unseen_matched_rejection": "Unseen OOD rejected at 95% TPR (%) ↑",
    "id_gap": "ID gap, Eq. 5 (%) ↓",
    "worst_ood_gap": "Worst OOD gap, Eq. 6 (%) ↓",
    "ood_gap": "OOD gap, Eq. 7 (%) ↓",
    "criterion": "Criterion, Eq. 8 (%) ↓",
    "id_validation_error": "ID validation error (%) ↓",
    "ood_validation_error": "OOD validation error (%) ↓",
    "auroc": "AUROC (%) ↑",
    "fpr": "FPR at 95% TPR (%) ↓",
    "unseen_auroc": "AUROC on unseen sets (%) ↑",
    "unseen_fpr": "FPR on unseen sets (%) ↓",
    "tpr": "ID accepted (%)",
    "mean_fpr": "Mean clean FPR (%) ↓",
    "mean_corrupted_fpr": "Mean corrupted FPR (%) ↓",
    "fpr_change": "Change in FPR (%) ↓",
    "group_fpr": "FPR (%) ↓",
    "severity_fpr": "FPR (%) ↓",
    "attacked_fpr": "FPR under attack (%) ↓",
    "ow_tsr": "OW-TSR (%) ↓",
    "mean_clean_fpr": "FPR before the attack (%) ↓",
    "mean_attacked_fpr": "FPR under attack (%) ↓",
    "perturbed_fpr": "FPR with no fallback (%) ↓",
    "mean_perturbed_fpr": "FPR with no fallback (%) ↓",
    "mean_worst_fpr": "Worst FPR under attack (%) ↓",
    "mean_worst_target_ow_tsr": "OW-TSR, worst target (%) ↓",
    "mean_ow_tsr": "Mean OW-TSR (%) ↓",
    "lambda_ow_tsr": "OW-TSR (%) ↓",
    "lambda_accepted": "Accepted (%) ↓",
    "lambda_on_target": "On target (%) ↓",
    "worst_fpr": "Worst FPR (%) ↓",
    "choice_fpr": "FPR on the choosing halves (%) ↓",
    "threshold": "Threshold",
    **{f"fpr_{group}": f"{group.capitalize()} (%) ↓" for group in corruptions.GROUPS},
    "pgd_accuracy": "PGD-20 accuracy (%) ↑",
    "separability": "ID told from OOD by 10-NN (%) ↑",
    "left_out_fpr": "FPR on the set left out (%) ↓",
    "judge_fpr": "FPR on the judging sets (%) ↓",
    "id_like": "Passes for ID (%)",
    "source_share": "Share of the chosen outliers (%)",
    "blackbox_id": "Black-box FGS on ID images (%) ↓",
    "whitebox_id": "White-box on ID images (%) ↓",
    "whitebox_ood": "White-box on OOD images (%) ↓",
    "antialiased_fpr": "FPR, antialiased (%) ↓",
    "power": "Power (dB)",
    "aliased_fpr": "FPR, not antialiased (%) ↓",
    "mean_confidence": "Mean confidence (%)",
    "feature_variance": "Feature variance",
    "class_count": "Number of classes",
    "correlation": "Rank correlation ↑",
    "within": "Within sources ↑",
    "between": "Between sources ↑",
    "gain": "Gain over a blind pick (%) ↑",
    "trial_gain": "Trial's fall in FPR (%) ↑",
    "regret": "Regret in FPR (%) ↓",
    "system_accuracy": "ID accepted and right (%) ↑",
    "attacked_tpr": "ID accepted under attack (%) ↑",
}
#: The others have one decimal if they are in percent, and else two.
DIGITS = {"probes_rejected": 0, "rank": 0, "class_count": 0, "threshold": 4}

COLUMNS = {
    "outliers": "Outlier set",
    "ood_set": "Tested on",
    "series": "Network",
    "strategy": "Chosen by",
    "left_out": "Left out of the pool",
    "antialiasing": "Share of antialiasing",
    "frequency": "Frequency (cycles across the image)",
    "outlier_resize": "The A-CNN's outliers",
    "epsilon": "Attack size ε",
    "training_epsilon": "Training ε",
    "attack_lambda": "Weight of the detector, λ",
    "k": "Neighbours, k",
    "alpha": "Attack size α (pixel range 0 to 1)",
}

TITLES = {
    "": "None (vanilla)",
    "nan": "not recorded",
    "gaussian": "Gaussian noise",
    "gaussian-narrow": "Gaussian noise",
    "uniform": "Uniform noise",
    "most": "A-CNN, most protective set",
    "least": "A-CNN, least protective set",
    "fgs": "FGS examples",
    "most-protective": "Most protective set",
    "moons": "Two moons",
    "synth-instruments": "Synthetic instruments",
    "synth-effects": "Synthetic effects",
    "synth-voices": "Synthetic voices",
    "synth-beeps": "Synthetic beeps",
    "outlier-exposure": "Outlier Exposure",
    "msp": "Maximum softmax",
    "msp-tuned": "Control, fine-tuned without outliers",
    "knn": "kNN",
    "max-logit": "MaxLogit",
    "vim": "ViM",
    "react": "ReAct",
    "fdbd": "fDBD",
    "relative-mahalanobis": "Relative Mahalanobis",
    "mahalanobis-last": "Mahalanobis, last layer",
    "mahalanobis-unit": "Mahalanobis, unit norm",
    "a-cnn": "A-CNN",
    "densenet": "DenseNet",
    "wide-resnet": "Wide ResNet",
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
    "resnet-50": "ResNet-50",
    "dinov2-small": "DINOv2 small",
    "protectiveness": "P",
    "class_count": "Number of classes",
    "trial_gain": "Trial fine-tuning",
    "exposed-front": "Natural detector in front",
    "head-front": "Head on frozen features",
    "dustbin-front": "Robust dustbin",
    "one-class": "Outliers sent to one class",
    "longer": "Longer, with restarts",
    "gradient-free": "Gradient-free",
    "unbounded": "With no budget",
}
ACRONYM = re.compile(r"\b(auroc|cd|cnn|cr|fpr|gen|id|mlp|odin|ood|se|svdd|tpr)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Metric:
    """A metric's heading, the factor that its values are shown times, and their decimals."""

    title: str
    scale: int
    digits: int


def _in_words(name: str) -> str:
    """A name from the code, as words. Any other text was written for readers, and is kept."""
    if not re.fullmatch(r"[a-z][a-z\d_]*(-[a-z][a-z\d]*)*", name):
        return name
    words = re.sub("[-_]", " ", name).capitalize()
    return ACRONYM.sub(lambda word: word[0].upper(), words)


def metric(name: str) -> Metric:
    """How to show a metric. The values of one that has no entry are shown as they are."""
    if name not in METRICS:
        return Metric(_in_words(name), scale=1, digits=3)
    heading = re.sub(" (?=[↑↓])", "\N{NO-BREAK SPACE}", METRICS[name])
    scale, digits = (100, 1) if "(%)" in heading else (1, 2)
    return Metric(heading, scale, DIGITS.get(name, digits))


def _number(value: float) -> str:
    """A number to three digits, or a budget such as 8/255 as the fraction that people know."""
    if round(value, 3) == value:
        return f"{value:g}"
    levels = round(value * 255, 3)
    return f"{levels:g}/255" if levels % 0.5 == 0 else f"{value:.3g}"


def short_path(name: str) -> str:
    """The last two parts of an absolute path, as pages get shared. Any other name is kept."""
    path = PurePath(name)
    return "/".join(path.parts[1:][-2:]) if path.is_absolute() else name


def title(value: object) -> str:
    """The name that a reader sees for a set, a network or any other value in a table."""
    name = _number(value) if isinstance(value, float) else str(value)
    if name in TITLES:
        return TITLES[name]
    if name in catalogue.ENTRIES:
        return catalogue.ENTRIES[name].title
    if name.startswith("Ours ("):  # a source from `against_paper`
        return name.replace("Ours", "Recorded")
    if " + " in name:  # a mix of sets, or a detector with another loss or network
        return " + ".join(map(title, name.split(" + ")))
    if variant := re.fullmatch(r"([a-z-]+)( \w+=.*)", name):  # such as "knn k=10"
        return title(variant[1]) + variant[2]
    return _in_words(short_path(name))


def column_title(column: str) -> str:
    """The name that a reader sees for a column of a table."""
    return COLUMNS.get(column, _in_words(column))

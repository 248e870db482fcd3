"""The audit's page: one HTML file, with its style and figures inside, and no script.

Any name on it may be the user's own, so all text is escaped.
"""

import base64
import io
import warnings
from collections.abc import Sequence
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text
from torch import Tensor

import oodlib
from oodlib import corruptions, models
from oodlib.audit import names, plans, sets, usage
from oodlib.audit.measuring import LAMBDAS, SEVERITY, STEPS, Audit
from oodlib.data import loading
from oodlib.data.tasks import FOR_TESTING
from oodlib.detectors import methods
from oodlib.models.hub import Pretrained
from oodlib.plots import charts, pictures, scores, tables
from oodlib.plots.vocabulary import title

WORST = 6  # accepted inputs shown for each set
USUAL_FPR = "FPR at 95% TPR"  # as `plots` titles it


def render(audit: Audit, cautions: Sequence[str], *, mark: str, detector_file: str) -> str:
    """The page of the results so far. `mark` goes into its head."""
    results = pd.DataFrame(audit.rows).assign(task="", seed=0)
    results["detector"] = results["detector"].map(names.of_detectors(audit))
    results["ood_set"] = results["ood_set"].map(names.of_sets(audit) | {"": ""})
    best = names.of_detectors(audit)[audit.best]
    heading = f"OOD audit of {escape(title(names.of_task(audit)))}"
    fpr_title = f"FPR at {100 * audit.plan.promise.tpr:g}% TPR"
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    parts = [
        f'<!doctype html><html lang="en"><head><meta charset="utf-8">{mark}',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
        f"<title>{heading}</title><style>{style}</style>",
        "</head><body>",
        *_headline(heading, best, results[results["detector"] == best], cautions),
        _histograms(audit, best),
        *_comparison(results, fpr_title),
        *_worst(audit),
        *_usage(audit, detector_file),
        f"<h2>Method</h2>{_list(_method(audit) + _left_out(audit))}</body></html>",
    ]
    return names.unmarked("\n".join(parts)).replace(USUAL_FPR, fpr_title)


def _image(figure: Figure, alt: str) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings():  # the tables have any name that the figures' font lacks
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(png, format="png", dpi=130, facecolor="white", bbox_inches="tight")
    source = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(alt)}" src="data:image/png;base64,{source}">'


def _figure(figure: Figure, caption: str) -> str:
    return f"<figure>{_image(figure, caption)}<figcaption>{escape(caption)}</figcaption></figure>"


def _list(items: Sequence[str]) -> str:
    entries = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f"<ul>{entries}</ul>"


def _table(
    results: pd.DataFrame,
    metrics: str | list[str],
    *,
    by: str = "detector",
    across: str = "metric",
    split: str | None = None,
) -> str:
    table = tables.table(results, metrics, by=by, across=across, split=split)
    return f'<div class="wide">{table}</div>'


def _headline(heading: str, best: str, own: pd.DataFrame, cautions: Sequence[str]) -> list[str]:
    """The top of the page, from the chosen detector's `own` rows."""
    overall = own[own["ood_set"] == ""].set_index("metric")
    tpr = overall.loc["tpr"]
    tiles = {
        "Detector to use": title(best),
        "Threshold": f"{overall.loc['threshold', 'value']:.6g}",
    }
    about_accuracy = "The model is a backbone, so it has no accuracy."
    if "accuracy" in overall.index:
        accuracy = overall.loc["accuracy"]
        tiles = {"ID accuracy": f"{accuracy['value']:.1%}"} | tiles
        about_accuracy = (
            f"The accuracy has a 95% interval of {accuracy['low']:.1%} to {accuracy['high']:.1%}."
        )
    return [
        f"<h1>{heading}</h1><dl>",
        *(f"<div><dt>{name}</dt><dd>{escape(text)}</dd></div>" for name, text in tiles.items()),
        f"</dl><p>There are {tpr['n']} in-distribution (ID) test inputs. {about_accuracy} "
        "The detector accepts an input whose score is at most the threshold: "
        f"{tpr['value']:.1%} of those inputs. "
        "The share of out-of-distribution (OOD) inputs that it also accepts is its "
        "<strong>false positive rate</strong> (FPR). Small figures are 95% intervals.</p>",
        f'<div class="caution">{_list(cautions)}</div>' if cautions else "",
        _table(own[own["metric"] == "fpr"], "fpr", by="ood_set", across="condition"),
    ]


def _histograms(audit: Audit, best: str) -> str:
    scores_by_set = {"ID": audit.id_scores[audit.best]}
    for name, shown in names.of_sets(audit).items():
        scores_by_set[shown] = audit.ood_scores[audit.best][name]
    return _figure(
        scores.histograms({best: scores_by_set}, thresholds={best: audit.threshold}),
        "The chosen detector's scores on clean inputs. Left of the dashed line is accepted.",
    )


def _comparison(results: pd.DataFrame, fpr_title: str) -> list[str]:
    matrix = charts.matrix(results, "fpr", rows="detector", split="condition")
    for text in matrix.findobj(Text):
        text.set_text(text.get_text().replace(USUAL_FPR, fpr_title))
    clean = results[results["condition"] == "clean"]
    corrupted = results[results["condition"] == "corrupted"]
    attacked = results[results["condition"] == "attacked"]
    parts = [
        "<h2>Every detector</h2><p>The detector was chosen by its clean FPR on one half of each "
        "OOD set, leaving out noise if there is any other set. All other OOD figures are from the "
        "other half, where it may not lead.</p>",
        _table(clean, ["choice_fpr", "tpr", "threshold"]),
        _figure(
            matrix,
            "The FPR of each detector, at one threshold throughout. Lighter is better.",
        ),
        "<h3>Clean</h3>",
        _table(clean, "fpr", across="ood_set"),
        _table(clean, "auroc", across="ood_set"),
    ]
    if len(corrupted):
        metrics = ["fpr", *(f"fpr_{group}" for group in corruptions.GROUPS)]
        parts += ["<h3>Corrupted</h3>", _table(corrupted, metrics, split="ood_set")]
    if len(attacked):
        parts += [
            "<h3>Attacked</h3><p>OW-TSR is the share of attacked inputs that are accepted and "
            "given the attacker's class. Worst FPR counts an input that was accepted clean, "
            "or at any λ. A stronger attack could only raise these.</p>",
            _table(attacked, ["fpr", "worst_fpr", "ow_tsr"], split="ood_set"),
        ]
    return parts


def _worst(audit: Audit) -> list[str]:
    cards = []
    for name in audit.sets:
        cards += _worst_cards(audit, name)
    if cards:
        classes = "" if audit.subject.classifier.is_backbone else ", and the model's class for each"
        text = f"The clean OOD inputs that it found most like ID data{classes}."
    else:
        text = "It accepted none of the clean OOD inputs."
    return [
        "<h2>The worst accepted inputs</h2>",
        f"<p>{text}</p>",
        f'<div class="cards">{"".join(cards)}</div>',
    ]


def _worst_cards(audit: Audit, name: str) -> list[str]:
    """A card for each of a set's lowest-scoring inputs that the chosen detector accepted."""
    lowest, order = audit.ood_scores[audit.best][name].sort()
    indices = audit.halves[name].reported[order[:WORST]]
    x = audit.sets[name].samples.inputs[indices]
    sample_names = _sample_names(audit.sets[name])

    cards = []
    for place, index in enumerate(indices):
        score = lowest[place].item()
        if score > audit.threshold:
            break
        lines = [
            sample_names[index],
            f"of {title(names.of_sets(audit)[name])}",
            *_class_line(audit, x[place]),
            f"score {score:.3g}",
        ]
        caption = "<br>".join(escape(line) for line in lines)
        picture = _image(pictures.thumbnail(x[place]), sample_names[index]) if x.ndim == 4 else ""
        cards.append(f"<figure>{picture}<figcaption>{caption}</figcaption></figure>")
    return cards


def _class_line(audit: Audit, one_input: Tensor) -> list[str]:
    """The class that the model gives an input, as a line of its card. A backbone gives none."""
    if audit.subject.classifier.is_backbone:
        return []
    logits = models.logits(audit.subject.model, one_input[None], device=audit.plan.device)
    classes = (*audit.subject.task.train.classes, "the dustbin")
    return [f"as {classes[int(logits.argmax())]}"]


def _sample_names(ood_set: sets.OodSet) -> list[str]:
    """What to call each sample of a set: its file's name, if it has one."""
    source, count = ood_set.source, len(ood_set.samples)
    if source is not None and not loading.is_named(source):
        split = sets.first_split(source, FOR_TESTING)
        files = loading.listing(source, split).contents
        if isinstance(files, list) and len(files) == count and isinstance(files[0], Path):
            return [file.name for file in files]
    return [f"Sample {index}" for index in range(count)]


def _usage(audit: Audit, detector_file: str) -> list[str]:
    ways = [usage.command(audit, detector_file), usage.python(audit, detector_file)]
    return ["<h2>Using the detector</h2>", *(f"<pre>{escape(way)}</pre>" for way in ways if way)]


def _method(audit: Audit) -> list[str]:
    plan, task, classifier = audit.plan, audit.subject.task, audit.subject.classifier
    if classifier.is_given:
        model = title(names.own(classifier.name))
    else:
        model = f"{classifier.model.architecture}, trained for this audit"
    shape = " × ".join(str(length) for length in task.train.inputs.shape[1:])
    lines = [
        f"Model: {model}. Inputs of shape {shape}. Seed {plan.seed}; oodlib {oodlib.__version__}.",
        f"Detectors are fitted on {len(audit.train)} ID inputs and tuned on no outliers.",
        plan.promise.describe(len(task.validation)),
    ]
    if classifier.is_foreign and task.train.inputs.ndim == 4:
        crop = f", cut from the middle {task.crop:.1%} of each side" if task.crop < 1 else ""
        size = classifier.size if isinstance(classifier.model, Pretrained) else task.size
        lines.insert(1, f"The model reads {size} px{crop}. Pixels are {classifier.pixels}.")
    if classifier.is_backbone:
        lines.append(
            f"The model serves as a backbone, with an embedding of {audit.subject.width:,} "
            f"features. Corruptions run only with --conditions corrupted. {plans.NO_ATTACK}."
        )
    details = {
        "clean": "",
        "corrupted": f" The mean over {len(corruptions.NAMES)} kinds, at severity {SEVERITY} of 5.",
        "attacked": f" White-box PGD on {'the spectrogram' if task.sound else 'the input'}, with a "
        f"budget of {title(plan.epsilon)}, random targets, {STEPS} steps at each λ of {LAMBDAS}.",
    }
    for condition in plan.conditions:
        counts = ", ".join(str(len(x)) for x in audit.inputs(condition).values())
        lines.append(f"{condition.capitalize()}: {counts} inputs, set by set.{details[condition]}")
    return lines


def _left_out(audit: Audit) -> list[str]:
    """A sentence for each detector that does not apply, or that could not be fitted."""
    reasons = {name: plans.why_inapplicable(name, audit.subject) for name in methods.METHODS}
    if not audit.plan.named_detectors:
        for name in methods.METHODS:
            reasons[name] = reasons[name] or plans.why_not_by_default(name, audit.subject)
    for name, reason in audit.skipped.items():
        reasons[names.of_detectors(audit)[name]] = reason
    return [f"Left out, {title(name)}: {reason}." for name, reason in reasons.items() if reason]

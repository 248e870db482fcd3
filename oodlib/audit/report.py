"""The audit's report: one HTML file, with its style and figures inside, and no script."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from torch import Tensor

from oodlib import corruptions
from oodlib.plots import charts, pictures, scores, tables
from oodlib.plots.vocabulary import title

MARK = '<meta name="generator" content="oodlib audit">'


@dataclass(frozen=True)
class Accepted:
    """An OOD input that the chosen detector let through, and what the model made of it."""

    ood_set: str
    name: str
    prediction: str
    score: float
    input: Tensor


@dataclass(frozen=True, kw_only=True)
class Report:
    """All that the page shows. Any text in it may be the user's own."""

    task: str
    results: pd.DataFrame
    best: str
    scores: Mapping[str, Tensor]
    worst: Sequence[Accepted]
    cautions: Sequence[str]
    method: Sequence[str]
    usage: str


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
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"


def _table(results: pd.DataFrame, metrics: str | list[str], **layout: str) -> str:
    return (
        f'<div class="wide">{tables.table(results, metrics, **{"by": "detector"} | layout)}</div>'
    )


def _headline(report: Report, own: pd.DataFrame) -> list[str]:
    value = own[own["ood_set"] == ""].set_index("metric")
    accuracy = value.loc["accuracy"]
    tiles = {
        "ID accuracy": f"{accuracy['value']:.1%}",
        "Detector to use": title(report.best),
        "Threshold": f"{value['value']['threshold']:.6g}",
    }
    fpr = own[own["metric"] == "fpr"]
    return [
        f"<h1>OOD audit of {escape(title(report.task))}</h1><dl>",
        *(f"<div><dt>{name}</dt><dd>{escape(text)}</dd></div>" for name, text in tiles.items()),
        f"</dl><p>The accuracy is on {accuracy['n']} in-distribution (ID) test inputs, with a 95% "
        f"interval of {accuracy['low']:.1%} to {accuracy['high']:.1%}. The detector accepts an "
        f"input whose score is at most the threshold: {value['value']['tpr']:.1%} of those inputs. "
        "The share of out-of-distribution (OOD) inputs that it also accepts is its "
        "<strong>false positive rate</strong> (FPR). Small figures are 95% intervals.</p>",
        f'<div class="caution">{_list(report.cautions)}</div>' if report.cautions else "",
        _table(fpr, "fpr", by="ood_set", across="condition"),
    ]


def _comparison(results: pd.DataFrame) -> list[str]:
    by_set = {"across": "ood_set"}
    clean, corrupted, attacked = (
        results[results["condition"] == name] for name in ("clean", "corrupted", "attacked")
    )
    parts = [
        "<h2>Every detector</h2><p>The detector was chosen by its clean FPR on one half of each "
        "OOD set. All other OOD figures are from the other half, where it may not lead.</p>",
        _table(clean, ["choice_fpr", "tpr", "threshold"]),
        _figure(
            charts.matrix(results, "fpr", rows="detector", split="condition"),
            "The FPR of each detector, at one threshold throughout. Lighter is better.",
        ),
        "<h3>Clean</h3>",
        _table(clean, "fpr", **by_set),
        _table(clean, "auroc", **by_set),
    ]
    if len(corrupted):
        groups = ["fpr", *(f"fpr_{group}" for group in corruptions.GROUPS)]
        parts += ["<h3>Corrupted</h3>", _table(corrupted, groups, split="ood_set")]
    if len(attacked):
        parts += [
            "<h3>Attacked</h3><p>OW-TSR is the share of attacked inputs that are accepted and "
            "given the attacker's class. Worst FPR counts an input that was accepted clean, "
            "or at any λ. A stronger attack could only raise these.</p>",
            _table(attacked, ["fpr", "worst_fpr", "ow_tsr"], split="ood_set"),
        ]
    return parts


def _worst(found: Sequence[Accepted]) -> list[str]:
    cards = []
    for item in found:
        picture = _image(pictures.thumbnail(item.input), item.name) if item.input.ndim == 3 else ""
        lines = (
            item.name,
            f"of {title(item.ood_set)}",
            f"as {item.prediction}",
            f"score {item.score:.3g}",
        )
        cards.append(
            f"<figure>{picture}<figcaption>{'<br>'.join(map(escape, lines))}</figcaption></figure>"
        )
    text = "The clean OOD inputs that it found most like ID data, and the model's class for each."
    return [
        "<h2>The worst accepted inputs</h2>",
        f"<p>{text if found else 'It accepted none of the clean OOD inputs.'}</p>",
        f'<div class="cards">{"".join(cards)}</div>',
    ]


def render(report: Report) -> str:
    """The page."""
    results = report.results.assign(task="", seed=0)
    own = results[results["detector"] == report.best]
    threshold = {report.best: own["value"][own["metric"] == "threshold"].item()}
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    parts = [
        f'<!doctype html><html lang="en"><head><meta charset="utf-8">{MARK}',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
        f"<title>OOD audit of {escape(title(report.task))}</title><style>{style}</style>",
        "</head><body>",
        *_headline(report, own),
        _figure(
            scores.histograms({report.best: report.scores}, thresholds=threshold),
            "The chosen detector's scores on clean inputs. Left of the dashed line is accepted.",
        ),
        *_comparison(results),
        *_worst(report.worst),
        f"<h2>Using the detector</h2><pre>{escape(report.usage)}</pre>",
        f"<h2>Method</h2>{_list(report.method)}</body></html>",
    ]
    return "\n".join(parts)

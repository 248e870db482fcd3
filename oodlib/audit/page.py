"""What goes into the audit's page. Its words and its layout are in ``report.html``."""

import base64
import io
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.image import imsave
from scipy import stats

import oodlib
from oodlib import detectors, models, plots
from oodlib.audit import classifiers, measurements
from oodlib.audit.measurements import Audit
from oodlib.detectors import methods
from oodlib.models.hub import Pretrained

PANEL = "Clean inputs"
WORST = 6  # accepted inputs shown for each set


def render(report: object, audit: Audit) -> str:
    """The page of the results so far. Any name on it may be the user's, so all text is escaped."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader("oodlib.audit", ""), autoescape=True)
    count = len(audit.subject.task.validation)
    position = audit.plan.position(count)
    return pages.get_template("report.html").render(
        vars(audit),
        report=report,
        true_tpr=stats.beta.interval(0.95, position, count + 1 - position),
        histogram=partial(_histogram, audit),
        cards=partial(_cards, audit),
        needs=_needs(audit),
        command=command(audit, Path("detector.safetensors")),
        settings=measurements,
        built_in=methods.NAMED,
        title=plots.title,
        path=Path,
        version=oodlib.__version__,
    )


def _data_uri(write: Callable[..., None]) -> str:
    png = io.BytesIO()
    write(png, format="png")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _histogram(audit: Audit, name: str) -> str:
    scores = {"ID": audit.id_scores, "OOD": audit.ood_scores[name]}
    figure = plots.histograms({PANEL: scores}, thresholds={PANEL: audit.detector.threshold})
    return _data_uri(figure.savefig)


def _cards(audit: Audit, name: str) -> Iterator[dict[str, Any]]:
    """A set's lowest-scoring inputs that the chosen detector accepted."""
    subject, scores = audit.subject, audit.ood_scores[name]
    for index in scores.argsort()[:WORST].tolist():
        if scores[index] > audit.detector.threshold:
            return
        x = audit.sets[name].samples.inputs[index].cpu()
        card = {"name": audit.sets[name].names[index], "score": scores[index]}
        if not subject.is_backbone:
            logits = models.logits(subject.model, x[None], device=subject.options.device)
            card["class"] = (*subject.task.train.classes, "the dustbin")[logits.argmax()]
        if x.ndim == 3:
            pixels = x.permute(1, 2, 0).squeeze(2).numpy()
            origin: Any = "lower" if subject.task.sound else "upper"
            card["picture"] = _data_uri(partial(imsave, arr=pixels, origin=origin))
        yield card


def _needs(audit: Audit) -> dict[str, Any]:
    """The options that the detector's file needs. One that is only in memory has the value None."""
    detector, model = audit.systems[audit.best]
    given, kind = audit.subject.given, type(detector)
    needs = {}
    if detector.model is model and not isinstance(model, models.Network | Pretrained):
        needs["--model"] = given if classifiers.is_factory(given) else None
    if kind is not getattr(detectors, kind.__name__, None):
        is_importable = kind.__module__ != "__main__"
        needs["--kind"] = f"{kind.__module__}:{kind.__name__}" if is_importable else None
    return needs


def command(audit: Audit, detector_file: Path) -> str | None:
    """The command that scores a folder, or None if the model or the class is only in memory."""
    words = ["oodlib", "score", str(detector_file), "FOLDER", "--out", "scores.csv"]
    for option in _needs(audit).items():
        words += option
    return shlex.join(words) if all(words) else None

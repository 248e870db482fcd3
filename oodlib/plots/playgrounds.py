"""Two things to play with in a page. Each is plain JavaScript, with its data written beside it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor, nn

from oodlib import _checks, metrics, models
from oodlib.data.samples import Samples, labels_of
from oodlib.plots.tables import Html
from oodlib.plots.vocabulary import title


def _web_file(name: str) -> str:
    return (Path(__file__).with_name("web") / name).read_text(encoding="utf-8")


def _playground(name: str, data: dict) -> Html:
    """The markup that calls the function `name`, from the file of that name, on `data`."""
    text = json.dumps(data, allow_nan=False).replace("<", "\\u003c")  # a name cannot end the script
    box = f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    style = _web_file("playground.css")
    shared = _web_file("elements.js")
    own = _web_file(f"{name}.js")
    start = f'document.querySelectorAll("#{box}").forEach((box) => {name}(box, {text}));'
    return Html(
        f'<style>{style}</style><div class="playground {name}" id="{box}">'
        "<p>This playground needs JavaScript. In JupyterLab, trust the notebook.</p></div>"
        f"<script>(() => {{\n{shared}\n{own}\n{start}\n}})();</script>"
    )


def coverage_playground(
    model: nn.Module, samples: Samples, layouts: Mapping[str, Samples], *, k: int = 4
) -> Html:
    """Outliers to drag around points in the plane, with SE, CR and CD following.

    Args:
        model: A trained "mlp", whose predictions give SE. CR and CD are measured in the plane.
        samples: The ID points, of two classes.
        layouts: Arrangements of the outliers to start from.
        k: Neighbours of each outlier, at the start.
    """
    if not isinstance(model, models.Network) or model.architecture != "mlp":
        raise ValueError('model must be an "mlp" from models.build.')
    if samples.inputs.shape[1:] != (2,) or len(samples.classes) != 2 or not layouts:
        raise ValueError("It needs points in the plane, of two classes, and at least one layout.")
    linear = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    data = {
        "points": samples.inputs.tolist(),
        "labels": labels_of(samples).tolist(),
        "layouts": [[title(name), points.inputs.tolist()] for name, points in layouts.items()],
        "k": min(_checks.whole("k", k), len(samples)),
        "mean": model.mean.item(),
        "std": model.std.item(),
        "layers": [[layer.weight.tolist(), layer.bias.tolist()] for layer in linear],
    }
    return _playground("coverage", data)


def threshold_playground(scores: Mapping[str, Mapping[str, Tensor]]) -> Html:
    """A threshold to slide over score histograms, with TPR and FPR following.

    `scores` has, for each detector, ``{"ID": scores, condition: scores, ...}``.
    """
    detectors = []
    for name, sets in scores.items():
        if "ID" not in sets or len(sets) < 2:
            raise ValueError(f'{name} needs scores under "ID", and under at least one other name.')
        others = [[title(kind), values.tolist()] for kind, values in sets.items() if kind != "ID"]
        start = metrics.threshold(sets["ID"])
        detectors.append(
            {"name": title(name), "id": sets["ID"].tolist(), "ood": others, "start": start}
        )
    return _playground("threshold", {"detectors": detectors})

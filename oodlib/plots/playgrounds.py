"""Things to play with in a page. Each is plain JavaScript, with its data written beside it."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from oodlib import metrics, models
from oodlib.arguments import validate
from oodlib.data.samples import Samples, as_inputs, labels_of, to_float
from oodlib.detectors import Detector, Dustbin
from oodlib.plots import origins
from oodlib.plots.markup import Html, data_url, web_file
from oodlib.plots.vocabulary import title
from oodlib.plots.weights import layers, packed


def _playground(name: str, data: dict, *uses: str) -> Html:
    """The markup that calls the function `name`, from the file of that name, on `data`.

    `uses` are any other scripts that it needs.
    """
    text = json.dumps(data, allow_nan=False).replace("<", "\\u003c")  # a name cannot end the script
    box = f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    style = web_file("playground.css")
    scripts = "\n".join(web_file(f"{script}.js") for script in ["elements", *uses, name])
    start = (
        f'for (const box of document.querySelectorAll("#{box}")) {{\n'
        f"  box.replaceChildren();\n  {name}(box, {text});\n}}"
    )
    own_keys = "data-lm-suppress-shortcuts"  # or JupyterLab would take the arrow keys
    return Html(
        f"<style>{style}</style><p>{origins.label('')}</p>"
        f'<div class="playground {name}" id="{box}" {own_keys}="true">'
        "<p>This playground needs JavaScript. In JupyterLab, trust the notebook.</p></div>"
        f"<script>(() => {{\n{scripts}\n{start}\n}})();</script>"
    )


def _plane(samples: Samples, layouts: Mapping[str, Samples]) -> dict:
    """The ID points and the arrangements of outliers, for a playground that draws the plane."""
    are_points = all(each.inputs.shape[1:] == (2,) for each in [samples, *layouts.values()])
    if not are_points or len(samples.classes) != 2 or not layouts:
        raise ValueError("It needs points in the plane, of two classes, and at least one layout.")
    return {
        "points": samples.inputs.tolist(),
        "labels": labels_of(samples).tolist(),
        "layouts": [[title(name), points.inputs.tolist()] for name, points in layouts.items()],
    }


def moons_playground(
    samples: Samples,
    layouts: Mapping[str, Samples],
    probes: Tensor,
    *,
    steps: int = 150,
    seed: int = 0,
) -> Html:
    """Outliers to paint and drag, with an A-MLP that the page trains again after each change.

    The network is "mlp width=24", and Adam trains it at a rate of 0.02 on one full batch.

    Args:
        samples: The ID points, of two classes. With more than a few hundred, the page is slow.
        layouts: Arrangements of the outliers to start from.
        probes: Points to mark with a star, as N x 2.
        steps: The length of each training.
        seed: Fixes the weights that each training starts from.
    """
    data = _plane(samples, layouts)
    probes = as_inputs(probes, "probes")
    if probes.shape[1:] != (2,):
        raise ValueError(f"probes must have shape (N, 2); got {tuple(probes.shape)}.")
    data |= {
        "probes": probes.tolist(),
        "network": layers(models.build("mlp width=24", num_classes=3, seed=seed), (2,)),
        "steps": validate.whole("steps", steps),
        "rate": 0.02,
    }
    return _playground("moons", data, "network", "brush")


def attack_playground(
    detectors: Mapping[str, Dustbin],
    images: Mapping[str, Tensor],
    *,
    epsilon: float,
    target: int = 0,
    steps: int = 20,
) -> Html:
    """An image to pick or draw, which the page attacks by PGD on Eq. 1 of Song et al.

    Args:
        detectors: One or two A-CNNs for grey images, as `experiments.playground_detectors` gives.
        images: The images to pick from, by name. Each is 1 x side x side.
        epsilon: The budget, at the start.
        target: The number of the class to aim at, at the start.
        steps: The steps of PGD.
    """
    # The page computes the score itself, so a subclass with another would be shown wrongly.
    are_dustbins = all(type(detector) is Dustbin for detector in detectors.values())
    if not are_dustbins or len(detectors) not in (1, 2):
        raise ValueError("It needs one or two detectors.Dustbin.")
    pixels = as_inputs(torch.stack([to_float(image) for image in images.values()]), "images")
    side = pixels.shape[-1]
    if pixels.shape[1:] != (1, side, side):
        raise ValueError("The images must be grey and square: 1 x side x side.")

    systems = [
        {
            "name": title(name),
            "layers": layers(detector.model, (1, side, side)),
            "threshold": detector.threshold,
            "spread": detector.spread,
        }
        for name, detector in detectors.items()
    ]
    classes: Any
    classes, *other_classes = {each.model.classes for each in detectors.values()}
    if other_classes or target not in range(len(classes)):
        raise ValueError(
            f"The networks must be trained on the same classes, with a number {target}."
        )
    data = {
        "systems": systems,
        "classes": classes,
        "images": [
            [title(name), packed(image)] for name, image in zip(images, pixels, strict=True)
        ],
        "side": side,
        "epsilon": validate.number("epsilon", epsilon, 0, 1),
        "target": target,
        "steps": validate.whole("steps", steps),
    }
    return _playground("attack", data, "network", "pgd", "brush")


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
    data = _plane(samples, layouts)
    data |= {"k": min(validate.whole("k", k), len(samples)), "network": layers(model, (2,))}
    return _playground("coverage", data, "network")


def threshold_playground(scores: Mapping[str, Mapping[str, Tensor]]) -> Html:
    """A threshold to slide over score histograms, with TPR and FPR following.

    `scores` has, for each detector, ``{"ID": scores, condition: scores, ...}``.
    """
    detectors = []
    for name, sets in scores.items():
        if "ID" not in sets or len(sets) < 2:
            raise ValueError(f'{name} needs scores under "ID", and under at least one other name.')
        others = [[title(kind), values.tolist()] for kind, values in sets.items() if kind != "ID"]
        start = metrics.threshold(sets["ID"], rule="papers")
        detectors.append(
            {"name": title(name), "id": sets["ID"].tolist(), "ood": others, "start": start}
        )
    return _playground("threshold", {"detectors": detectors})


def resize_playground(
    detector: Detector,
    dials: Mapping[str, Tensor],
    *,
    spectrum: Callable[[Tensor], Sequence[float]],
) -> Html:
    """A slider from aliased to antialiased, with a photograph, its spectrum and its score.

    Args:
        detector: A calibrated detector, whose model is a classifier with `classes`.
        dials: For each photograph, its images at even steps from aliased to antialiased.
        spectrum: Gives the power of a batch of one image in decibels, from one cycle upwards.
    """
    id_scores = detector.calibration_scores
    if detector.threshold is None or id_scores is None:
        raise ValueError("The detector has no threshold: call calibrate(x) first.")
    counts = {len(images) for images in dials.values()}
    if len(counts) != 1 or min(counts) < 2:
        raise ValueError("It needs photographs with the same number of steps, and at least two.")

    network: Any = detector.model
    photographs = []
    for name, images in dials.items():
        answers = models.logits(network, images, device=detector.device).argmax(dim=1)
        steps = [
            {
                "picture": data_url(image),
                "spectrum": [round(power, 2) for power in spectrum(image[None])],
                "score": score.item(),
                "rank": (id_scores < score).double().mean().item(),
                "answer": network.classes[answer],
            }
            for image, score, answer in zip(images, detector.score(images), answers, strict=True)
        ]
        photographs.append([title(name), steps])
    return _playground("resize", {"photographs": photographs, "threshold": detector.threshold})

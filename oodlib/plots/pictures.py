"""Pictures of inputs: rows of images, and points in the plane."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from torch import Tensor, nn

from oodlib import models
from oodlib.coverage import Coverage
from oodlib.data.samples import Samples, labels_of, to_float
from oodlib.plots import panels
from oodlib.plots.vocabulary import INK, label

REACH = 3.5  # how far from the origin the plane is drawn
RESOLUTION = 240  # points along each side of the plane
NAME_WIDTH = 16  # characters in a line of a row's name
MOONS = ("#0072B2", "#E69F00")
REGIONS = ListedColormap(["#CFE4F2", "#FBE9C2", "#DDDDDD"])


def _draw(axes: Axes, image: Tensor, extent: tuple[float, float, float, float]) -> None:
    if len(image) == 1:
        axes.imshow(image[0].numpy(), "magma", vmin=0, vmax=1, origin="lower", extent=extent)
    else:
        axes.imshow(image.permute(1, 2, 0).numpy(), extent=extent, interpolation="nearest")


def _name_row(axes: Axes, name: str) -> None:
    lines = [textwrap.fill(line, NAME_WIDTH) for line in label(name).split("\n")]
    axes.set_ylabel("\n".join(lines), rotation=0, ha="right", va="center")


def thumbnail(image: Tensor) -> Figure:
    """One image or spectrogram, and nothing else."""
    figure = panels.PaperFigure(figsize=(1.2, 1.2))
    axes = figure.add_axes((0, 0, 1, 1))
    _draw(axes, to_float(image), (0, 1, 0, 1))
    axes.set_axis_off()
    return figure


@panels.styled
def gallery(rows: Mapping[str, Tensor], *, count: int = 10, under: Sequence[str] = ()) -> Figure:
    """A labelled row for each entry, showing its first `count` images or spectrograms.

    `under` gives a word to write below each column.
    """
    if any(x.ndim != 4 for x in rows.values()):
        return panels.nothing("Vectors have no picture.")
    count = min(count, max(map(len, rows.values())))
    height, width = next(iter(rows.values())).shape[2:]
    side = min(1.0, 6 / count)
    rows_height = len(rows) * (side * height / width + 0.06)
    words_height = 0.25 if under else 0
    figure = panels.PaperFigure(
        figsize=(1.4 + side * count, rows_height + words_height), layout="constrained"
    )
    grid = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (name, images) in zip(grid, rows.items(), strict=True):
        for place, image in enumerate(to_float(images[:count]).detach().cpu()):
            _draw(axes, image, (place, place + 0.96, 0, 0.96 * height / width))
        axes.set(xlim=(0, count), xticks=[], yticks=[], frame_on=False)
        _name_row(axes, name)
    figure.middle_column = math.ceil(count / 2)
    words = [label(word)[:12] for word in under[:count]]
    grid[-1].set_xticks([place + 0.48 for place in range(len(words))], words, size=7.5)
    grid[-1].tick_params(length=0)
    return figure


@panels.styled
def contact_sheet(rows: Mapping[str, Mapping[str, Tensor]]) -> Figure:
    """A labelled row for each entry, with a name under each of its images."""
    figure = panels.PaperFigure(figsize=(panels.WIDTH, 1.15 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (name, images) in zip(grid, rows.items(), strict=True):
        for place, image in enumerate(images.values()):
            _draw(axes, to_float(image), (place + 0.1, place + 0.9, 0, 0.8))
        captions = [label(caption) if caption else "" for caption in images]
        axes.set_xticks([place + 0.5 for place in range(len(images))], captions, size=8.5)
        axes.set(xlim=(0, max(map(len, rows.values()))), yticks=[], frame_on=False)
        _name_row(axes, name)
        axes.tick_params(length=0)
    figure.middle_column = math.ceil(max(map(len, rows.values())) / 2)
    return figure


def _dots(axes: Axes, points: Tensor, **style: Any) -> None:
    axes.scatter(points[:, 0].numpy(), points[:, 1].numpy(), **style)


def _plane(axes: Axes, title: str, outliers: Samples | None) -> None:
    if outliers is not None:
        _dots(axes, outliers.inputs, s=8, c=INK, marker="x", lw=0.6, label="Outliers")
    axes.set(title=title, aspect="equal", xlabel="x₁", ylabel="x₂")


def _mark_probes(axes: Axes, network: nn.Module, probes: Tensor, reach: float) -> None:
    """A star at each probe, with the network's confidence there."""
    _dots(axes, probes, s=130, c="#CC3311", marker="*", edgecolors="white", label="Probes")
    confidences = models.logits(network, probes).softmax(1).amax(1)
    backing = {"fc": "white", "ec": "none", "pad": 0.8, "alpha": 0.85}
    for (x, y), confidence in zip(probes.tolist(), confidences, strict=True):
        text_x = min(x, 0.77 * reach)  # inside the panel
        text_y = y + reach * (0.1 if y > 0 else -0.17)  # on the side away from the moons
        axes.text(text_x, text_y, f"{confidence:.0%}", size=8, ha="center", bbox=backing)


@panels.styled
def regions(
    networks: Mapping[str, nn.Module],
    samples: Samples,
    *,
    outliers: Mapping[str, Samples] | None = None,
    probes: Tensor | None = None,
    reach: float = REACH,
) -> Figure:
    """What each network predicts over the plane; grey is the dustbin.

    `outliers` holds, under a network's name, those that it was trained on. Each of the `probes`
    is marked with the network's confidence there.
    """
    figure, grid = panels.grid(len(networks), columns=3, height=3.3 if len(networks) > 1 else 4.2)
    axis = torch.linspace(-reach, reach, RESOLUTION)
    plane = torch.cartesian_prod(axis, axis)
    extent = (-reach, reach, -reach, reach)
    for axes, (name, network) in zip(grid, networks.items(), strict=True):
        classes = models.logits(network, plane).argmax(1).view(RESOLUTION, RESOLUTION)
        axes.imshow(classes.T.numpy(), REGIONS, vmin=0, vmax=2, origin="lower", extent=extent)
        for index, colour in enumerate(MOONS):
            points = samples.inputs[labels_of(samples) == index]
            _dots(axes, points, s=4, c=colour, label=samples.classes[index].capitalize())
        if probes is not None:
            _mark_probes(axes, network, probes, reach)
        _plane(axes, label(name), (outliers or {}).get(name))
    panels.legend(figure, columns=4)
    return figure


@panels.styled
def neighbours(
    samples: Samples, outliers: Mapping[str, Samples], measured: Mapping[str, Coverage]
) -> Figure:
    """For each outlier set in the plane: a line from every outlier to its nearest ID samples."""
    figure, grid = panels.grid(len(outliers), height=3.9)
    for axes, (name, points) in zip(grid, outliers.items(), strict=True):
        coverage = measured[name]
        ends = samples.inputs[coverage.neighbours]
        starts = points.inputs[:, None].expand_as(ends)
        segments = list(torch.stack([starts, ends], dim=2).flatten(0, 1).numpy())
        axes.add_collection(LineCollection(segments, color="0.6", lw=0.3, alpha=0.4, zorder=0))
        covered = samples.inputs[coverage.neighbours.unique()]
        _dots(axes, samples.inputs, s=6, c="#9ECAE1", label="ID samples")
        _dots(axes, covered, s=14, c="#CC3311", label="Covered ID samples")
        numbers = f"SE {coverage.se:.2f}, CR {coverage.cr:.1%}, CD {coverage.cd:.2f}"
        _plane(axes, f"{label(name)}\n{numbers}", points)
        axes.set(xlim=(-2.5, 3.7), ylim=(-2.3, 2.1))
    panels.legend(figure)
    return figure

"""Pictures of inputs: rows of images, and points in the plane."""

from collections.abc import Iterable, Mapping, Sequence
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
from oodlib.plots.palette import BLUE, INK, ORANGE, RED, SKY
from oodlib.plots.vocabulary import title

ROW_WIDTH = 6  # inches: a phone shows a whole row, and its words can still be read
RESOLUTION = 240  # points along each side of the plane
REGIONS = ListedColormap(["#CFE4F2", "#FBE9C2", "#DDDDDD"])


def _image_rows(rows: Mapping[str, Any], words: Mapping[str, Iterable[str]]) -> Figure:
    """Each row of images under its name, and over any words that it has."""
    count = max(map(len, rows.values()))
    _, height, width = next(iter(rows.values()))[0].shape
    side = min(1, ROW_WIDTH / count)  # inches
    room = 0.3 + 0.3 * len(words) / len(rows)  # for a row's name and words
    figure, grid = panels.grid(len(rows), columns=1, height=side * height / width + room)
    figure.set_figwidth(ROW_WIDTH)
    for axes, (name, images) in zip(grid, rows.items(), strict=True):
        for place, image in enumerate(images):
            pixels = to_float(image).detach().cpu().permute(1, 2, 0).numpy()
            origin = "lower" if len(image) == 1 else "upper"  # one channel is a spectrogram
            extent = (place - 0.48, place + 0.48, 0, 0.96 * height / width)
            axes.imshow(pixels, "magma", vmin=0, vmax=1, origin=origin, extent=extent)
        under = [word and panels.wrapped(title(word), 12) for word in words.get(name, ())]
        axes.set_xticks(range(len(under)), under, size=min(9, 13 * side))
        axes.set(xlim=(-0.5, ROW_WIDTH / side - 0.5), yticks=[], frame_on=False)
        axes.set_title(title(name).replace("\n", ": "), loc="left", pad=4, size=12)
        axes.tick_params(length=0)
    return figure


@panels.themed
def gallery(rows: Mapping[str, Tensor], *, count: int = 10, under: Sequence[str] = ()) -> Figure:
    """A named row for each entry, showing its first `count` images or spectrograms.

    `under` gives a word to write below each column.
    """
    if any(x.ndim != 4 for x in rows.values()):
        return panels.nothing("Vectors have no picture.")
    last = list(rows)[-1]
    return _image_rows({name: x[:count] for name, x in rows.items()}, {last: under[:count]})


@panels.themed
def contact_sheet(rows: Mapping[str, Mapping[str, Tensor]]) -> Figure:
    """A named row for each entry, with a name under each of its images."""
    return _image_rows({name: list(images.values()) for name, images in rows.items()}, rows)


def _dots(axes: Axes, points: Tensor, **style: Any) -> None:
    axes.scatter(*points.numpy().T, **style)
    axes.set(aspect="equal", xlabel="x₁", ylabel="x₂")


def _outliers(axes: Axes, outliers: Samples) -> None:
    _dots(axes, outliers.inputs, s=8, c=INK, marker="x", lw=0.6, label="Outliers")


def _probes(axes: Axes, network: nn.Module, probes: Tensor, reach: float) -> None:
    """A star at each probe, with the network's confidence there."""
    _dots(axes, probes, s=130, c=RED, marker="*", edgecolors="white", label="Probes")
    confidences = models.logits(network, probes).softmax(1).amax(1)
    backing = {"fc": "white", "ec": "none", "pad": 0.8, "alpha": 0.85}
    for (x, y), confidence in zip(probes.tolist(), confidences, strict=True):
        # It is written on the side away from the moons, and inside the panel.
        place = min(x, 0.77 * reach), y + reach * (0.1 if y > 0 else -0.17)
        axes.text(*place, f"{confidence:.0%}", size=8, ha="center", bbox=backing)


@panels.themed
def regions(
    networks: Mapping[str, nn.Module],
    samples: Samples,
    *,
    outliers: Mapping[str, Samples] | None = None,
    probes: Tensor | None = None,
    reach: float = 3.5,
) -> Figure:
    """What each network predicts over the plane, up to `reach` from 0. Grey is the dustbin.

    `outliers` holds, under a network's name, those that it was trained on. Each of the `probes`
    is marked with the network's confidence there.
    """
    titles = [[title(name)] for name in networks]
    figure, grid = panels.grid(titles, columns=3, height=3.3)
    axis = torch.linspace(-reach, reach, RESOLUTION)
    plane = torch.cartesian_prod(axis, axis)
    for axes, (name, network) in zip(grid, networks.items(), strict=True):
        classes = models.logits(network, plane).argmax(1).view(RESOLUTION, -1).numpy()
        axes.imshow(classes.T, REGIONS, vmin=0, vmax=2, origin="lower", extent=(-reach, reach) * 2)
        for index, colour in enumerate([BLUE, ORANGE]):
            points = samples.inputs[labels_of(samples) == index]
            _dots(axes, points, s=4, c=colour, label=samples.classes[index].capitalize())
        if probes is not None:
            _probes(axes, network, probes, reach)
        if outliers and name in outliers:
            _outliers(axes, outliers[name])
    panels.legend(figure)
    return figure


@panels.themed
def neighbours(
    samples: Samples, outliers: Mapping[str, Samples], measured: Mapping[str, Coverage]
) -> Figure:
    """For each outlier set in the plane: a line from every outlier to its nearest ID samples."""
    figure, grid = panels.grid(len(outliers))
    for axes, (name, points) in zip(grid, outliers.items(), strict=True):
        coverage = measured[name]
        ends = samples.inputs[coverage.neighbours]
        starts = points.inputs[:, None].expand_as(ends)
        segments = list(torch.stack([starts, ends], dim=2).flatten(0, 1).numpy())
        axes.add_collection(LineCollection(segments, color="0.6", lw=0.3, alpha=0.4, zorder=0))
        _dots(axes, samples.inputs, s=6, c=SKY, label="ID samples")
        _dots(axes, ends.flatten(0, 1), s=14, c=RED, label="Covered ID samples")
        _outliers(axes, points)
        numbers = f"SE {coverage.se:.2f}, CR {coverage.cr:.1%}, CD {coverage.cd:.2f}"
        axes.set(title=f"{title(name)}\n{numbers}", xlim=(-2.5, 3.7), ylim=(-2.3, 2.1))
    panels.legend(figure)
    return figure

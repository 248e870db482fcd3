"""Labelling the points of a scatter plot so that no label covers another, or a point."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225])
GAPS = (3, 12, 24, 40, 58)  # points


def _area(box: Bbox | None) -> float:
    return 0.0 if box is None else box.width * box.height


def label_points(axes: Axes, points: np.ndarray, texts: Sequence[str], areas: np.ndarray) -> None:
    """Put each label at the nearest free place around its point. Lay the figure out first."""
    dots = axes.figure.dpi / 72
    centres, radii = axes.transData.transform(points), np.sqrt(areas) / 2 * dots
    taken = [Bbox([c - r, c + r]) for c, r in zip(centres, radii, strict=True)]
    for point, centre, radius, text in zip(points, centres, radii, texts, strict=True):
        probe = axes.text(0, 0, text, size=8.5)
        half = np.array(probe.get_window_extent().size) / 2
        probe.remove()
        places = []
        for gap, angle in product(GAPS, ANGLES):
            direction = np.array([math.cos(angle), math.sin(angle)])
            middle = centre + direction * (radius + gap * dots) + half * direction.round()
            box = Bbox([middle - half, middle + half])
            outside = _area(box) - _area(Bbox.intersection(box, axes.bbox))
            covered = sum(_area(Bbox.intersection(box, other)) for other in taken)
            places.append((round(outside + covered), gap, middle, box))
        _, gap, middle, box = min(places, key=lambda place: place[:2])
        taken.append(box.padded(dots))
        axes.annotate(
            text,
            tuple(point),
            tuple((middle - centre) / dots),
            textcoords="offset points",
            size=8.5,
            ha="center",
            va="center",
            arrowprops={"arrowstyle": "-", "color": "0.4", "lw": 0.6} if gap > GAPS[0] else None,
        ).set_in_layout(False)

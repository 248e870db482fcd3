"""Labelling the points of a scatter plot so that no label covers another, or a point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225])
GAPS = (3, 12, 24, 40, 58)  # points
TEXT_SIZE = 8.5
LEADER_LINE = {"arrowstyle": "-", "color": "0.4", "lw": 0.6}


@dataclass(frozen=True, eq=False)
class Place:
    """Where a label could go: its gap from its marker in points, and its box in pixels."""

    gap: int
    middle: np.ndarray
    box: Bbox


def _area(box: Bbox | None) -> float:
    return 0.0 if box is None else box.width * box.height


def _places(axes: Axes, text: str, centre: np.ndarray, radius: float) -> list[Place]:
    """The places for a label around one marker, nearest first."""
    pixels_per_point = axes.figure.dpi / 72
    probe = axes.text(0, 0, text, size=TEXT_SIZE)
    half_size = np.array(probe.get_window_extent().size) / 2
    probe.remove()
    places = []
    for gap, angle in product(GAPS, ANGLES):
        direction = np.array([math.cos(angle), math.sin(angle)])
        near_edge = centre + direction * (radius + gap * pixels_per_point)
        middle = near_edge + half_size * direction.round()
        places.append(Place(gap, middle, Bbox([middle - half_size, middle + half_size])))
    return places


def _spoilt_pixels(box: Bbox, axes: Axes, taken: Sequence[Bbox]) -> int:
    """How much of a label would lie outside the panel, or on something else."""
    outside = _area(box) - _area(Bbox.intersection(box, axes.bbox))
    covered = sum(_area(Bbox.intersection(box, other)) for other in taken)
    return round(outside + covered)


def label_points(axes: Axes, points: np.ndarray, texts: Sequence[str], areas: np.ndarray) -> None:
    """Put each label at the nearest free place around its point. Lay the figure out first."""
    pixels_per_point = axes.figure.dpi / 72
    centres = axes.transData.transform(points)
    radii = np.sqrt(areas) / 2 * pixels_per_point
    taken = [
        Bbox([centre - radius, centre + radius])
        for centre, radius in zip(centres, radii, strict=True)
    ]
    for point, centre, radius, text in zip(points, centres, radii, texts, strict=True):
        places = _places(axes, text, centre, radius)
        best = min(places, key=lambda place: _spoilt_pixels(place.box, axes, taken))
        taken.append(best.box.padded(pixels_per_point))
        annotation = axes.annotate(
            text,
            xy=tuple(point),
            xytext=tuple((best.middle - centre) / pixels_per_point),
            textcoords="offset points",
            size=TEXT_SIZE,
            ha="center",
            va="center",
            arrowprops=LEADER_LINE if best.gap > GAPS[0] else None,
        )
        annotation.set_in_layout(False)

"""Labelling the points of a scatter plot so that no label covers another, a point or a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225])
GAPS = (3, 12, 24, 40, 58)  # points
TEXT_SIZE = 8.5
STEP = 3  # pixels between the boxes that stand for a line
LEADER_LINE = {"arrowstyle": "-", "color": "0.4", "lw": 0.6}


@dataclass(frozen=True, eq=False)
class Place:
    """Where a label could go: its gap from its marker in points, and its box in pixels."""

    gap: int
    middle: np.ndarray
    box: Bbox


def _overlap(box: Bbox, others: np.ndarray) -> float:
    """The area that a box shares with others, each of which is given by its two corners."""
    sides = np.minimum(box.max, others[:, 1]) - np.maximum(box.min, others[:, 0])
    return float(sides.clip(min=0).prod(axis=1).sum())


def _along(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The corners of small boxes that cover a line."""
    centres = np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / STEP))
    return np.stack([centres - STEP / 2, centres + STEP / 2], axis=1)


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


def _spoilt_pixels(box: Bbox, axes: Axes, taken: np.ndarray) -> int:
    """How much of a label would lie outside the panel, or on something else."""
    outside = box.width * box.height - _overlap(box, axes.bbox.get_points()[None])
    return round(outside + _overlap(box, taken))


def _crossings(place: Place, centre: np.ndarray, radius: float, taken: np.ndarray) -> int:
    """How many steps of the line from a marker to its label would lie on something else."""
    if place.gap == GAPS[0]:  # so near a label has no line
        return 0
    steps = _along(centre, place.middle).mean(axis=1)
    steps = steps[np.abs(steps - centre).max(axis=1) > radius, None]
    return int(((taken[:, 0] < steps) & (steps < taken[:, 1])).all(axis=2).any(axis=1).sum())


def label_points(
    axes: Axes, points: np.ndarray, texts: Sequence[str], areas: np.ndarray, *, joined: bool = False
) -> None:
    """Put each label at the nearest free place around its point. Lay the figure out first.

    A point with an empty text gets no label. With `joined`, the labels also keep off the line that
    runs through the points.
    """
    pixels_per_point = axes.figure.dpi / 72
    centres = axes.transData.transform(points)
    radii = np.sqrt(areas) / 2 * pixels_per_point
    taken = np.stack([centres - radii[:, None], centres + radii[:, None]], axis=1)
    if joined:
        taken = np.concatenate([taken, *(_along(*ends) for ends in pairwise(centres))])
    for point, centre, radius, text in zip(points, centres, radii, texts, strict=True):
        if not text:
            continue
        places = _places(axes, text, centre, radius)
        best = min(
            places,
            key=lambda place: (
                _spoilt_pixels(place.box, axes, taken),
                _crossings(place, centre, radius, taken),
            ),
        )
        room = best.box.padded(2 * pixels_per_point).get_points()
        taken = np.concatenate([taken, [room], _along(centre, best.middle)])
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

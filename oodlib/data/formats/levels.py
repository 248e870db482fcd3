"""Pixel values that are not 8-bit: one value is white in the whole of a set."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

WHITES = (255, 1023, 4095, 16383, 65535)  # 8, 10, 12, 14 and 16 bits
OVERSHOOT = 0.1  # of the range: a resize or a filter often leaves floats just outside it
NORMALISED = 16  # values that peak above 1 but below this have been normalised


@dataclass
class WhiteLevel:
    """A set's white. It is found when a picture first needs it, so 8-bit sets cost nothing.

    Attributes:
        peaks: The highest value of each picture in every split, as a generator; 0 if it is 8-bit.
        known: The white of the data that a detector or a task was made from, if it had one.
        value: The white in use, once it has been found; 0 if the set has none.
    """

    peaks: Iterable[float]
    known: int | None
    value: int | None = None

    def to_8_bits(self, values: np.ndarray) -> np.ndarray:
        """One picture of the set as uint8. What is brighter than white is clipped."""
        if self.value is None:
            self.value = self._find()
        if not self.value or not values.min() >= -OVERSHOOT * self.value:
            raise ValueError(
                f"it spans [{values.min():.3g}, {values.max():.3g}]. The images of a set must lie "
                "on one scale, from 0 up to 1, 255 or at most 65535. Save them as they were before "
                "any normalising, and on the scale of the ID data."
            )
        return (values / (self.value / 255)).clip(0, 255).round().astype(np.uint8)

    def _find(self) -> int:
        """The lowest white that fits nine pictures in ten, so that one glare darkens no other."""
        peaks = [peak / (1 + OVERSHOOT) for peak in self.peaks if peak > 0]
        dark, bright = np.quantile(peaks or [1], [0.1, 0.9], method="nearest")
        if bright <= 1:
            return 1  # values in [0, 1] have been scaled already, whatever took them
        if self.known == 1 and bright < NORMALISED:
            return 1
        if self.known and self.known > 1:
            return self.known if dark <= 2 * self.known else 0  # or nearly all would be blank
        if dark <= 1 or bright * (1 + OVERSHOOT) < NORMALISED:
            return 0
        return min((white for white in WHITES if bright <= white), default=0)

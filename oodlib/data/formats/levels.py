"""Pixel values that are not 8-bit: which value is white, and when our choice loses content."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

OVERSHOOT = 0.1  # of the range: a resize or a filter often leaves floats just outside it
DARK = 0.25  # of the range, which is as far as 14-bit data gets in a 16-bit file
USUAL_WHITES = (1, 255, 65535)
CAMERA_WHITES = (1023, 4095, 16383)  # 10, 12 and 14 bits


def lowest_white(peak: float, whites: Collection[int], *, is_float: bool) -> int:
    """The lowest of `whites` that values up to `peak` fit under, or else the highest."""
    room = 1 + OVERSHOOT if is_float else 1
    return min((white for white in whites if peak <= room * white), default=max(whites))


def fits(low: float, high: float, white: int) -> bool:
    """Whether values from `low` to `high` lie in [0, white], give or take the overshoot."""
    return low >= -OVERSHOOT * white and high <= (1 + OVERSHOOT) * white


def to_8_bits(values: np.ndarray, white: int) -> np.ndarray:
    """Values from 0 to `white` as uint8. Any outside that range are clipped."""
    return (values / (white / 255)).clip(0, 255).round().astype(np.uint8)


@dataclass
class Survey:
    """What a set's files of more than 8 bits span.

    A file is scaled by itself, so that it gives the same input alone as in any folder. This
    notices when that does the set harm.

    Attributes:
        file_by_white: A file for each scale that was used.
        brightest: The highest value in any of them, as a share of its white.
        clipped: A file that lost values at either end.
    """

    file_by_white: dict[int, str] = field(default_factory=dict)
    brightest: float = 0.0
    clipped: str | None = None

    def add(self, name: str, low: float, high: float, white: int) -> None:
        """Note one file, whose values run from `low` to `high`."""
        if low or high:  # a black picture is the same on every scale
            self.file_by_white.setdefault(white, name)
        self.brightest = max(self.brightest, high / white)
        if not fits(low, high, white):
            self.clipped = f"{name} spans [{low:.4g}, {high:.4g}] and is clipped to [0, {white}]"

    def warn(self) -> None:
        """Warn of whatever has lost content, or has put the files on different scales."""
        problems = [self.clipped] if self.clipped else []
        scales = [f"{white} is white in {name}" for white, name in self.file_by_white.items()]
        if len(scales) > 1:
            problems.append(f"These files are read on different scales: {', and '.join(scales)}")
        elif scales and self.brightest < DARK:
            problems.append(
                f"{scales[0]} and the files like it, but none reaches more than "
                f"{self.brightest:.1%} of that, so they come out too dark"
            )
        for problem in problems:
            advice = "Rescale all your images by one rule, to fill 8 or 16 bits."
            warnings.warn(f"{problem}. {advice}", stacklevel=2)

"""A corruption's function, together with its parameters at each severity."""

from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor

#: For each of a function's parameters, its values at severities 1 to 5.
BySeverity = dict[str, tuple[float, float, float, float, float]]


@dataclass(frozen=True)
class Corruption:
    """One corruption.

    Attributes:
        function: It takes a float batch in [0, 1], a random generator, and the parameters. Its name
            is the corruption's.
        at_32_px: The parameters for images whose shorter side is under 48 px.
        at_64_px: Those of them that differ for larger images.
    """

    function: Callable[..., Tensor]
    at_32_px: BySeverity
    at_64_px: BySeverity = field(default_factory=dict)

    def parameters(self, severity: int, shorter_side: int) -> dict[str, float]:
        """The function's keyword arguments at this severity, for images of this size."""
        by_severity = self.at_32_px if shorter_side < 48 else self.at_32_px | self.at_64_px
        return {name: values[severity - 1] for name, values in by_severity.items()}
